"""The shape that an input gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.outputs import png_bytes
from shapebeam.geometry.contour import resample
from shapebeam.geometry.raster import draw
from shapebeam.rendering.sheets import silhouette_image
from shapebeam.stages.decoded import Rings


@dataclass(frozen=True, eq=False)
class FoundShape:
    """One shape of an input, or the `error` that says why there is none. Every function takes it as an input."""

    source: str
    """The path that was given. Empty for what was in memory."""
    member: str
    """The file within that path; or else the input's place in its list, or its key."""
    shape: Rings = field(default_factory=Rings, repr=False)
    """Its parts and holes, each (points, 2), in the picture's coordinates. The largest part comes first."""
    error: str | None = None
    page: int = 0
    object: int = 0
    object_name: str | None = None
    method: str | None = None
    confidence: float = 1.0
    width: int | None = None
    height: int | None = None
    """Of its picture, if it has one."""
    position: int = field(default=0, repr=False)
    """Which of the inputs gave it."""
    origin: dict[str, Any] = field(default_factory=dict, repr=False)
    """The columns by which its file is found again."""

    def outline(self, points: int | None = None) -> Array:
        """The largest part's outline (points, 2): as it was traced, or as so many evenly spaced `points`."""
        if self.error:
            raise UsageError(f"{self.member} has no shape: {self.error}")
        if points is not None and points < 3:
            raise UsageError("an outline has three points or more")
        ring = self.shape[0].astype(np.float64)
        return ring if points is None else resample(ring, points, 0)

    def mask(self) -> Array:
        """A boolean array (height, width) that lies over its picture."""
        if self.width is None or self.height is None:
            raise UsageError(f"{self.member} has no mask: {self.error or 'it is an outline, without a picture'}")
        return draw(self.shape, self.width, self.height) > 127

    def _repr_png_(self) -> bytes | None:
        return png_bytes(silhouette_image(self.shape)) if self.shape else None
