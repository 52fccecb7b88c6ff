"""Shapes that shapebeam has made, as they come back from its results, from Arrow and from pandas."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.geometry.rings import signed_area
from shapebeam.geometry.shapes import Shapes
from shapebeam.schemas.tables import SHAPE
from shapebeam.stages.decoded import Rings


def stored_shape(value: Any) -> Rings | None:
    """The rings of a hit, a found shape, a table's row or a cell of its `shape` column. None for anything else."""
    if isinstance(value, Rings):
        return value
    if isinstance(rings := getattr(value, "shape", None), Rings):
        return rings
    if isinstance(value, pa.ListScalar):
        return _rings(value.as_py())
    if _is_row(value):
        return stored_shape(value["shape"]) or _rings(value["shape"])
    return _rings(value) if _is_pandas_cell(value) else None


def stored_shapes(value: Any) -> Iterable[Rings] | None:
    """The shapes of a table that has a `shape` column, or of that column in Arrow. None for anything else."""
    if isinstance(value, pa.Table | pa.RecordBatch) and "shape" in value.column_names:
        value = value["shape"]
    if isinstance(value, pa.Array | pa.ChunkedArray) and value.type == SHAPE:
        value = Shapes.from_arrow(value)
    if isinstance(value, Shapes):
        return map(Rings, value)
    if hasattr(value, "iterrows") and "shape" in value.columns:
        return (stored_shape(cell) or _rings(cell) for cell in value["shape"])
    return None


def may_be_one_shape(members: Sequence[Any]) -> bool:
    """Whether a plain list looks like a stored shape's rings: the largest first, and another a hole within it."""
    rings: list[Array] = []
    for member in members:
        ring = _as_ring(member)
        if ring is None or (rings and abs(signed_area(ring)) >= signed_area(rings[0])):
            return False
        rings.append(ring)
    holes = (ring for ring in rings[1:] if signed_area(ring) < 0)
    return any(all(cv2.pointPolygonTest(rings[0], point, False) > 0 for point in hole.tolist()) for hole in holes)


def _is_row(value: Any) -> bool:
    is_series = hasattr(value, "iloc") and value.ndim == 1
    return (isinstance(value, Mapping) or is_series) and "shape" in value


def _is_pandas_cell(value: Any) -> bool:
    """pandas holds a shape as an array of rings, and each ring as an array of points."""
    for _ in range(2):
        if not (isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1 and len(value)):
            return False
        value = value[0]
    return isinstance(value, np.ndarray) and value.shape == (2,) and value.dtype != object


def _rings(cell: Any) -> Rings:
    try:
        rings = [_as_ring(list(ring)) for ring in cell]
    except TypeError:
        rings = []
    if not rings or any(ring is None for ring in rings):
        raise UsageError("a stored `shape` is a list of rings, each of three or more points (x, y)")
    return Rings(ring for ring in rings if ring is not None)


def _as_ring(points: Any) -> Array | None:
    if not isinstance(points, list | np.ndarray):
        return None
    try:
        if np.shape(points[0]) != (2,):
            return None
        ring = np.array(points, np.float32, order="C")
    except (IndexError, TypeError, ValueError):
        return None
    return ring if len(ring) >= 3 and np.isfinite(ring).all() else None
