"""Frozen settings. A collection records them for each source, so that `reindex` reads it the same way."""

from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import xxhash
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from shapebeam.schemas.units import UNNAMED, parse_length

UNREAD = "unread"
"""The stamp of catalogues that are out of reach. Rows keep the labels that they have."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def fingerprint(self) -> str:
        # Leaving defaults out lets a later release add a setting without making everything look changed.
        return xxhash.xxh3_128_hexdigest(self.model_dump_json(exclude_defaults=True).encode())

    def replaced(self, **changes: object) -> Self:
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | changes)


class Method(StrEnum):
    """How a silhouette is told from its background."""

    AUTO = "auto"
    ALPHA = "alpha"
    MASK = "mask"
    LIGHT = "light"
    DARK = "dark"
    DRAWING = "drawing"
    BACKDROP = "backdrop"
    SALIENCY = "saliency"
    LEARNED = "learned"


class Objects(StrEnum):
    ONE = "one"
    ALL = "all"


class Selection(Frozen):
    """Which files of a source are read."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    masks: str | None = None
    """A template for each photo's mask, or the location of a COCO file."""


class Extraction(Frozen):
    """How the bytes of a file become shapes."""

    silhouette: Method = Method.AUTO
    invert: bool = False
    segmenter: str | None = None
    objects: Objects = Objects.ONE
    y_up: bool | None = None
    scale: float | str | None = None
    """The length of a pixel, as a number or with its unit; or `file`, for the resolution that each file states."""
    scale_bar: str | None = None
    """The length of the bar or ruler in each picture."""

    @field_validator("scale", "scale_bar", mode="before")
    @classmethod
    def _tidied_length(cls, value: object, info: ValidationInfo) -> object:
        """One length has one spelling, so that typing it another way reads no file again."""
        if value is None or not isinstance(value, str | float | int):
            return value
        if info.field_name == "scale" and str(value).strip().lower() == "file":
            return "file"
        amount, unit = parse_length(value)
        if unit == UNNAMED and info.field_name == "scale_bar":
            raise ValueError("give its unit too, as in 50mm")
        return amount if unit == UNNAMED else f"{amount:.12g}{unit}"


class Labelling(Frozen):
    """Where labels and fields come from."""

    pattern: str | None = None
    labels: tuple[str, ...] = ()
    """The locations of catalogues."""
    join: str | None = None
    label_column: str | None = None
    scale_column: str | None = None
    """The field that holds each picture's scale."""


class Source(Frozen):
    """Change one with `replaced`: pydantic's own copies would keep what is cached here."""

    location: str
    key: str
    """The first location. Ids are made from it, so they survive a move."""
    selection: Selection = Selection()
    extraction: Extraction = Extraction()
    labelling: Labelling = Labelling()
    is_folder: bool = False
    folder_label: str | None = None
    """The label of images that lie directly in the source."""
    masks_stamp: str = ""
    catalogues_stamp: str = ""
    """A digest of the catalogues that its rows were labelled by, or `UNREAD`."""
    catalogue_copies: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    """Where workers on other machines find the catalogues during one run."""

    @cached_property
    def extracting(self) -> str:
        return self.extraction.fingerprint()

    @cached_property
    def reading(self) -> str:
        """Changes when the same files would give other shapes."""
        return xxhash.xxh3_64_hexdigest(f"{self.selection.fingerprint()}{self.extracting}{self.masks_stamp}".encode())

    @property
    def options(self) -> dict[str, Any]:
        """Those that are not the defaults."""
        groups = self.selection, self.extraction, self.labelling
        return {name: value for group in groups for name, value in group.model_dump(exclude_defaults=True).items()}

    @property
    def naming(self) -> tuple[object, ...]:
        """Changes when the same rows would get another source, label or fields."""
        return self.location, self.labelling, self.folder_label, self.catalogues_stamp
