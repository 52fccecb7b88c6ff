"""Collections, models and data sets each state their format, so that a newer one is refused rather than misread."""

from pydantic import BaseModel

from shapebeam.base.errors import ShapebeamError


class _Header(BaseModel):
    format: int


def check_format(record: bytes, newest: int, location: str) -> None:
    """`record` is JSON. Raises ValueError if it states no format."""
    found = _Header.model_validate_json(record).format
    if found > newest:
        raise ShapebeamError(f"{location} has format {found}, and this shapebeam reads up to {newest}; upgrade it")
