"""Computing a row of numbers for each shape, some shapes at a time."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.inputs.found import FoundShape

_STEP = 512


def rows_of(found: Iterable[FoundShape], compute: Callable[[Shapes], dict[str, Array]]) -> dict[str, Array]:
    """Each of the matrices that `compute` names, for all the shapes. An error gets a row of NaN."""
    steps, rest = [], iter(found)
    while some := list(islice(rest, _STEP)):
        has_shape = np.array([not one.error for one in some])
        columns = compute(Shapes.of([one.shape for one in some if not one.error]))
        steps.append({name: _spread(values, has_shape) for name, values in columns.items()})
    steps = steps or [compute(Shapes.of([]))]
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


def _spread(values: Array, places: Array) -> Array:
    rows = np.full((len(places), *values.shape[1:]), np.nan, np.float32)
    rows[places] = values
    return rows
