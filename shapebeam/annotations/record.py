"""What every kind of annotation file is read into."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape


@dataclass(frozen=True)
class Annotation:
    """One object. It covers all that its polygons, run lengths and bitmaps do, unless it has a ready `shape`."""

    number: int
    notes: dict[str, str] = field(default_factory=dict)
    polygons: list[Array] = field(default_factory=list)
    runs: dict[str, Any] | None = None
    """As COCO has them."""
    bitmaps: list[tuple[bytes, Array]] = field(default_factory=list)
    """Each an image file, with the place of its top left corner."""
    shape: Shape | None = None
    name: str | None = None
    position: tuple[int, int, int] | None = None
    """Its channel, slice and frame, if it lies on one page of a stack."""
    problem: str | None = None


@dataclass(frozen=True)
class Annotations:
    objects: list[Annotation]
    size: tuple[int, int] | None = None
    """The width and height of the picture that was annotated."""
    in_shares: bool = False
    """Whether coordinates are shares of the width and height."""


def bad_annotations(reason: str) -> BadInput:
    return BadInput(Reason.BAD_MASK, reason)


def points_of(values: Any) -> Array:
    """From pairs, or from x and y in turn. Raises ValueError or TypeError for anything else."""
    points = np.array(values, float).reshape(-1, 2)
    if not (np.abs(points) < 1e9).all():
        raise ValueError("a coordinate is missing or far too large")
    return points


def size_of(width: Any, height: Any) -> tuple[int, int] | None:
    """Some programs write 0 or nothing where they could not open the picture."""
    size = int(float(width or 0)), int(float(height or 0))
    return size if min(size) > 0 else None


def text_of(value: Any) -> str:
    """JSON can spell half a character, which no table holds."""
    return "" if value is None else str(value).strip().encode(errors="replace").decode()
