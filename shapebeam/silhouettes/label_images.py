"""Label images: a flat value for each object, or for each class of objects."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import Cutout, Region, border_of, disc, numbered_regions
from shapebeam.silhouettes.pictures import Picture

_VOC_VOID = int(np.array([224, 224, 192, 255], np.uint8).view(np.int32)[0])
_WHITE, _BLACK = -1, int(np.array([0, 0, 0, 255], np.uint8).view(np.int32)[0])
_LEAST_TILES = 12  # Flat colours without a background. Fewer are more likely a picture's sky, ground and subject.


def labelled(picture: Picture, channels: list[Array], is_given: bool) -> Cutout | None:
    """Several exactly flat values, on a flat background or on none. One that `is_given` is surely a mask."""
    if is_colour := len(channels) == 3:
        values = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2RGBA).view(np.int32)[..., 0]
    else:
        values = channels[0] if picture.values is None else picture.values
    background, is_sure = _background(values, is_colour, is_given)
    mask = np.ones(values.shape, np.uint8) if background is None else (values != background).view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    step = max(1, max(width, height) // 1500)
    window = np.s_[top : top + height : step, left : left + width : step]
    labels = _flat_labels(values[window], mask[window] > 0)
    if labels is None or (background is None and not _are_tiles(labels, values[window], is_colour)):
        return None
    if (void := _void(labels, values, mask, background, is_colour)) is not None:
        mask &= values != void
    return Cutout(mask, "labels", 1.0 if is_sure else 0.7, values)


def _background(values: Array, is_colour: bool, is_given: bool) -> tuple[float | None, bool]:
    """Its value, if there is one, and whether it fills the picture's edge."""
    kinds, counts = np.unique(border_of(values), return_counts=True)
    share, nothing = counts.max() / counts.sum(), _BLACK if is_colour else 0
    if not is_colour and set(kinds.tolist()) <= {1, 2, 3} and _is_trimap(values):
        return 2, True
    if share >= 0.9:
        return kinds[counts.argmax()], True
    if nothing in kinds and (is_given or not is_colour or _VOC_VOID in kinds):
        return nothing, False  # Objects crowd the edge, as cells do.
    if share >= 0.5:
        return kinds[counts.argmax()], False
    return nothing if (values == nothing).any() else None, False


def _is_trimap(values: Array) -> bool:
    """Whether 3 is a band that parts an object of 1 from a background of 2 nearly everywhere."""
    around = values[cv2.dilate((values == 1).view(np.uint8), disc(1)) > 0]
    return bool((values.min(), values.max()) == (1, 3) and np.sum(around == 3) > 10 * np.sum(around == 2))


def _flat_labels(values: Array, inside: Array) -> Array | None:
    """The different values, if there are several and they are flat."""
    middle = values[1:-1, 1:-1]
    flat = (middle == values[:-2, 1:-1]) & (middle == values[2:, 1:-1]) & (middle == values[1:-1, :-2])
    flat &= (middle == values[1:-1, 2:]) & inside[1:-1, 1:-1]
    if np.count_nonzero(flat) < 0.5 * np.count_nonzero(inside):
        return None
    # Soft edges and the echoes of a JPEG have values that are nowhere flat, or mostly not.
    labels, areas = np.unique(values[inside], return_counts=True)
    solid = np.bincount(np.searchsorted(labels, middle[flat]), minlength=len(labels)) >= 0.2 * areas
    if solid.sum() < 2 or areas[~solid & (areas < 0.03 * areas.sum())].sum() > 0.004 * areas.sum():
        return None
    return labels


def _are_tiles(labels: Array, values: Array, is_colour: bool) -> bool:
    """Whether they are objects that leave no room, as cells do. The steps of a smooth shade are long and thin."""
    if len(labels) < _LEAST_TILES and (is_colour or labels[0] != 1):
        return False
    edges = np.count_nonzero(values[1:] != values[:-1]) + np.count_nonzero(values[:, 1:] != values[:, :-1])
    return bool(edges < 3.5 * np.sqrt(len(labels) * values.size))  # Squares would give 2.


def _void(labels: Array, values: Array, mask: Array, background: float | None, is_colour: bool) -> float | None:
    """The value by which data sets mark the band around objects where they would not decide."""
    if is_colour and background == _BLACK and _VOC_VOID in labels:
        return _VOC_VOID
    if is_colour:
        void = _WHITE if background == _BLACK else None
    elif len(labels) == 2 and np.abs(labels).max() <= 3:
        # A cell's body lies around its nucleus too, but is broader.
        broadest = 3 if background == 2 else 0.4
        return labels[1] if _is_band(values == labels[1], mask, broadest) else None
    else:
        void = next((label for label in labels[[-1, 0]] if label in (255, 65535, -1, -100)), None)
        if len(labels) == 2 and labels[0] in (127, 128):
            void = labels[0]
    return void if void is not None and background is not None and _is_band(values == void, mask) else None


def _is_band(band: Array, mask: Array, broadest: float = 0.9) -> bool:
    """Whether it runs around the other objects, with at most `broadest` times their area."""
    objects = (mask > 0) & ~band
    around = (cv2.dilate(objects.view(np.uint8), disc(1)) > 0) & ~objects
    return bool((around & band).sum() > 0.7 * around.sum() and band.sum() < broadest * objects.sum())


def objects_of(cutout: Cutout) -> list[Region]:
    """The connected regions of a plain mask, or the objects of a label image."""
    if cutout.labels is None:
        return _connected(Region(cutout.mask, (0, 0)))
    inside = cutout.mask > 0
    numbered = np.zeros(inside.shape, np.int32)
    numbered[inside] = np.unique(cutout.labels[inside], return_inverse=True)[1] + 1
    values = list(numbered_regions(numbered).values())
    # Thin values are soft edges or the borders that some data sets draw between objects.
    values = [value for value in values if cv2.erode(value.mask, disc(1)).sum() > 0.1 * value.mask.sum()] or values
    parts = list(map(_connected, values))
    split = [own for own in parts if len(own) > 1]
    if not split:
        return values
    clumps = cv2.connectedComponents(cutout.mask)[1]
    are_classes = sum(map(len, parts)) >= 2 * len(values) and any(len(own) > 2 for own in split)
    objects = []
    for value, own in zip(values, parts, strict=True):
        objects += own if are_classes or _are_apart(own, clumps) else [value]
    return objects


def _are_apart(parts: list[Region], clumps: Array) -> bool:
    """Whether the parts of one value are objects of a class, and not one object that something hides in part."""
    if len(parts) < 2:
        return False
    first, second = sorted(parts, key=lambda part: -cv2.countNonZero(part.mask))[:2]
    edge, other = _edge(first), _edge(second)
    is_scrap = cv2.countNonZero(second.mask) < 0.05 * cv2.countNonZero(first.mask)
    if is_scrap or clumps[edge[0, 1], edge[0, 0]] == clumps[other[0, 1], other[0, 0]]:
        return False
    from scipy.spatial import KDTree

    return bool(KDTree(edge).query(other)[0].min() > 0.15 * max(first.mask.shape))


def _edge(region: Region) -> Array:
    (edge,), _ = cv2.findContours(region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=region.corner)
    return edge[:, 0]


def _connected(region: Region) -> list[Region]:
    left, top = region.corner
    inner = numbered_regions(cv2.connectedComponents(region.mask)[1]).values()
    return [Region(mask, (left + x, top + y)) for mask, (x, y), _ in inner]
