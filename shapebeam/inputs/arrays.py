"""What an array holds, judged by its dimensions: a picture, an outline, embeddings, or a stack of these."""

from typing import Any

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError

_CHANNELS = (1, 3, 4)
_LEAST_SIDE = 5  # A shorter axis counts channels or coordinates.
_LEAST_EMBEDDING = 32
_ACCEPTED = "give a picture (height, width) or (height, width, 3 or 4), an outline (points, 2), or a stack of these"


def as_array(value: Any) -> Array:
    """From anything that NumPy converts, or from a PyTorch tensor on any device."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        value = value.numpy()
    try:
        array = np.asarray(value)
    except ValueError:
        raise UsageError("the rows of a list of numbers differ in length") from None
    if array.dtype.kind not in "biuf":
        raise UsageError(f"an array of {array.dtype} holds no picture or outline; it needs real numbers")
    return array.astype(np.float32) if array.dtype == np.float16 else array


def are_embeddings(array: Array) -> bool:
    """Rows of both signs, and of unit length or somewhat less, as a mean of embeddings is. No picture has those."""
    if array.dtype.kind != "f" or array.ndim != 2 or array.shape[1] < _LEAST_EMBEDDING or not len(array):
        return False
    lowest = array.min(1)
    rows = ~np.isnan(lowest)  # `embed` may give NaN for an input without a shape.
    return bool(rows.any() and (lowest[rows] < 0).all() and (np.linalg.norm(array[rows], axis=1) < 1.02).all())


def is_stack(array: Array) -> bool:
    """Whether its first axis counts pictures or outlines."""
    if array.ndim == 4:
        return True
    if array.ndim != 3:
        return False
    count, rows, columns = array.shape
    if columns == 2:
        if min(count, rows) >= _LEAST_SIDE and (array.dtype == bool or max(_changes(array)[:2]) < 0.2):
            raise _unclear(array, "has two channels; give the one that holds the object, as in array[..., 1]")
        return bool(rows != 1)  # OpenCV's contours are (points, 1, 2).
    if columns in _CHANNELS:
        return not count
    if count in (3, 4) and not all(map(_has_two_levels, array)):
        raise _unclear(
            array,
            f"may be one picture with its channels first, or {count} grey pictures; "
            "give np.moveaxis(array, 0, -1) for the one, or list(array) for the other",
        )
    if _LEAST_SIDE <= columns < min(count, rows):
        down, across, through = _changes(array)
        if through > 5 * max(down, across):
            raise _unclear(array, "seems to be stacked along its last axis; give np.moveaxis(array, -1, 0)")
    return True


def unstacked(array: Array) -> Any:
    """A stack's members. A stack of pictures may have its channels first, as PyTorch has them."""
    if array.ndim == 4 and array.shape[3] > 4 and array.shape[1] in _CHANNELS:
        return np.moveaxis(array, 1, -1)
    if array.ndim == 4 and array.shape[3] not in _CHANNELS and array.shape[2:] != (1, 2):
        raise _unclear(array, "has no axis of 1, 3 or 4 channels; reshape it to (pictures, height, width)")
    return array


def points_of(array: Array) -> Array | None:
    """(points, 2), if the array is an outline."""
    if array.shape[1:] not in ((2,), (1, 2)) or array.dtype == bool:
        return None
    return array.reshape(-1, 2).astype(np.float64)


def pixels_of(array: Array) -> Array:
    """The array as one picture, or an error that says why it is none."""
    if are_embeddings(array) or (array.ndim == 1 and are_embeddings(array[None])):
        raise _unclear(array, "looks like embeddings, which only `search` takes")
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] not in _CHANNELS):
        raise _unclear(array, f"is neither a picture nor an outline; {_ACCEPTED}")
    if array.ndim == 2 and len(array) == 2:
        raise _unclear(array, "has its coordinates first; an outline is (points, 2), so give array.T")
    if array.ndim == 2 and array.shape[1] == 3:
        raise _unclear(array, "has three coordinates a point; an outline has x and y, as in array[:, :2]")
    if min(array.shape[:2]) < _LEAST_SIDE:
        raise _unclear(array, f"is too narrow for a picture; {_ACCEPTED}")
    return array[..., 0] if array.shape[2:] == (1,) else array


def _has_two_levels(pixels: Array) -> bool:
    return pixels.dtype == bool or not pixels.size or bool(((pixels == pixels.min()) | (pixels == pixels.max())).all())


def _changes(array: Array) -> list[float]:
    """For each of three axes, the share of neighbours that differ. It is small along a mask's rows and columns."""
    rows = np.linspace(0, len(array) - 2, 16).astype(int)
    some = array[rows]
    differing = some != array[rows + 1], some[:, 1:] != some[:, :-1], some[..., 1:] != some[..., :-1]
    return [float(differ.mean()) for differ in differing]


def _unclear(array: Array, why: str) -> UsageError:
    return UsageError(f"an array of shape {array.shape} {why}")
