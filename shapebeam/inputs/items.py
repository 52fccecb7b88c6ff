"""Taking lists, stacks and tables apart into single inputs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from shapebeam.base.errors import UsageError
from shapebeam.inputs.arrays import as_array, is_stack, points_of, unstacked
from shapebeam.inputs.stored import may_be_one_shape, stored_shape, stored_shapes
from shapebeam.outlines.outline import Outline
from shapebeam.stages.decoded import Rings

Inputs = Any
"""A path, bytes, a Pillow image, an array, an outline or a stored shape; or a list, stack or dict of these."""


class Item(NamedTuple):
    name: str
    """Its place in its list, or its key."""
    value: Any


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def split(inputs: Inputs) -> tuple[Iterator[Item], bool]:
    """The single inputs, one at a time, and whether they came as a list of any kind."""
    if isinstance(inputs, Mapping) and "shape" not in inputs:
        return (Item(str(key), value) for key, value in inputs.items()), True
    members = _members(inputs)
    if members is None:
        return iter([Item("0", inputs)]), False
    return (Item(str(place), value) for place, value in enumerate(members)), True


def single(value: Any) -> Any:
    """One input in its plain form: bytes, a Pillow image, an array, `Rings` or an `Outline`. Others come back."""
    if is_path(value) or isinstance(value, Image.Image | Rings):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if hasattr(value, "read"):
        data = value.read()
        return data.encode() if isinstance(data, str) else data
    if (stored := stored_shape(value)) is not None:
        return stored
    if isinstance(value, list | tuple) and value and not _holds_numbers(value):
        return _of_rings(value)
    if not (hasattr(value, "__array__") or _holds_numbers(value)):
        return value
    array = as_array(value)
    if not is_stack(array):
        return array
    if array.shape[-1] == 2:
        return _of_rings(list(array))
    if len(array) == 1:
        return unstacked(array)[0]
    raise UsageError(f"a list holds a stack of shape {array.shape}; give one stack, or a list of single pictures")


def _members(inputs: Inputs) -> Iterable[Any] | None:
    """None for a single input."""
    if is_path(inputs) or isinstance(inputs, bytes | bytearray | memoryview | Image.Image) or hasattr(inputs, "read"):
        return None
    if stored_shape(inputs) is not None or _holds_numbers(inputs):
        return None
    if (stored := stored_shapes(inputs)) is not None:
        return stored
    if hasattr(inputs, "__array__"):
        return _members_of_array(inputs)
    if isinstance(inputs, list | tuple) and may_be_one_shape(inputs):
        raise UsageError(
            "these outlines may be one shape with its holes, or several shapes; "
            "give [rings] for the one, or [[ring] for ring in rings] for the other"
        )
    return inputs if isinstance(inputs, Iterable) else None


def _members_of_array(inputs: Any) -> Iterable[Any] | None:
    """An array of paths or of other objects is a list. So is a table's one column, as scikit-learn hands it on."""
    if not hasattr(inputs, "detach") and (objects := np.asarray(inputs)).dtype.kind in "OUS":
        if objects.ndim == 1 or objects.shape[1:] == (1,):
            return list(objects.ravel())
        raise UsageError("a table needs a column named `shape`; or give only the column that holds the pictures")
    array = as_array(inputs)
    return unstacked(array) if is_stack(array) else None


def _holds_numbers(value: object) -> bool:
    """Whether it is one array written as lists, such as [(0, 0), (4, 0), (0, 3)]. Whole numbers alone are ids."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first = value[0]
    if isinstance(first, np.ndarray):
        return bool(first.shape == (2,) and first.dtype != object)
    if isinstance(first, list | tuple):
        return bool(first) and isinstance(first[0], Real)
    return isinstance(first, float | np.floating)


def _of_rings(rings: Sequence[Any]) -> Outline:
    found = [points_of(as_array(ring)) for ring in rings if hasattr(ring, "__array__") or _holds_numbers(ring)]
    outlines = [ring for ring in found if ring is not None]
    if len(outlines) < len(rings):
        raise UsageError("a list within a list must be one shape's rings, each (points, 2); flatten any other")
    return Outline(outlines)
