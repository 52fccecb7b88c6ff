"""The columns of sizes, from shapes and their scales."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import pyarrow as pa

from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.schemas.tables import ROWS
from shapebeam.schemas.units import Scale

SIZES = ("shape_length", "shape_width", "shape_area", "scale", "unit")
Sizes = tuple[float, float, float, float, str] | tuple[None, None, None, None, None]


def sizes_of(shape: Shape, scale: Scale | None) -> Sizes:
    """The values of the columns `SIZES`. Without a scale they are null, so that pixels never pass for millimetres."""
    if scale is None:
        return None, None, None, None, None
    points = np.concatenate(shape) if len(shape) > 1 else shape[0]
    low = points.min(0)
    # OpenCV's tolerances suit pixels, and outlines may be in metres.
    step = float((points.max(0) - low).max()) / 1000
    width, length = sorted(side * step * scale.amount for side in cv2.minAreaRect((points - low) / np.float32(step))[1])
    return length, width, sum(map(signed_area, shape)) * scale.amount**2, *scale


def size_columns(shapes: Iterable[Shape], scales: Sequence[Scale | None]) -> dict[str, pa.Array]:
    rows = list(map(sizes_of, shapes, scales))
    return {name: pa.array([row[i] for row in rows], ROWS.field(name).type) for i, name in enumerate(SIZES)}
