"""A prepared data set's record of itself."""

from typing import Literal

from pydantic import Field

from shapebeam.schemas.settings import Frozen

FORMAT = 1
SIDES = {1: ("train",), 2: ("train", "test"), 3: ("train", "validation", "test")}


class ViewSettings(Frozen):
    rotations: int = Field(default=36, ge=1, le=3600)
    size: int = Field(default=64, ge=8, le=1024)
    mirror: bool = False
    format: Literal["parquet", "webdataset", "folders"] = "parquet"
    descriptors: tuple[str, ...] = ()
    view_descriptors: bool = False
    embeddings: bool = False
    photos: bool = False

    @property
    def views(self) -> int:
        return self.rotations * (1 + self.mirror)


class SplitSettings(Frozen):
    """These cannot change once a data set exists, as its shapes stay where they are."""

    split: tuple[float, ...]
    seed: int = Field(default=0, ge=0)
    group: str | None = None
    identical_only: bool = False
    """Whether turned, mirrored and rescaled copies may lie on different sides."""


class Dataset(Frozen):
    format: int
    views: ViewSettings
    splitting: SplitSettings
    classes: tuple[str, ...]
    shapes: dict[str, tuple[int, ...]]
    """For each split, the shapes of each class and lastly those without a label."""
    files: dict[str, int]
    """Shards in each split."""
    too_small: tuple[str, ...]
    """Classes that some split lacks."""
    largest_group: int
    mixed_groups: int
    moved: int = 0
    """Shapes that the last run put into another split, as they would have leaked."""
    left_out: dict[str, int]
    examples: dict[str, tuple[str, ...]]
    """Members of the largest group, of mixed groups, that moved, and left out for each reason."""
