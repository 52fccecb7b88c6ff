"""From a picture's mask to its shapes, in the coordinates of the upright image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from shapebeam.arrays import Array
from shapebeam.errors import BadInput
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.geometry.trace import trace
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.settings import Extraction, Method, Objects
from shapebeam.silhouettes.appearance import appearance
from shapebeam.silhouettes.cutout import Cutout, disc
from shapebeam.silhouettes.decode import Picture
from shapebeam.silhouettes.drawing import filled, is_thin

_LEAST_OBJECT = 16, 0.004  # Pixels, and share of the largest object.
_PHOTOS = ("backdrop", "saliency", "learned", "given", "annotation")


@dataclass(frozen=True)
class Found:
    shape: Shape
    method: str
    confidence: float
    page: int = 0
    number: int = 0
    size: tuple[int, int] | tuple[None, None] = None, None
    notes: dict[str, str] = field(default_factory=dict)
    appearance: bytes | None = None
    scale: float | None = None


def shapes_in(picture: Picture, cutout: Cutout, settings: Extraction, page: int) -> list[Found]:
    if settings.invert:
        cutout = Cutout((cutout.mask == 0).view(np.uint8), cutout.method, cutout.confidence)
    whole = trace(cutout.mask)
    if whole and _is_frame(whole, cutout.mask):
        left, top, width, height = cv2.boundingRect(min(whole, key=signed_area))
        inner, within = (
            np.zeros_like(cutout.mask),
            np.s_[top + 3 : top + height - 3, left + 3 : left + width - 3],
        )
        inner[within] = cutout.mask[within]
        if framed := trace(inner):
            whole, cutout = framed, cutout._replace(mask=inner)
    if not whole:
        raise BadInput(Reason.BLANK, "the image is blank, or has only specks")
    if settings.objects == Objects.ALL:
        if cutout.labels is None and _may_be_drawing(whole, cutout, settings):
            cutout = _filled(cutout, settings)[0]
        found = [(shape, cutout) for shape in _objects(cutout)]
    elif _may_be_drawing(whole, cutout, settings):
        cutout, is_drawing = _filled(cutout, settings)
        found = [(trace(cutout.mask) if is_drawing else whole, cutout)]
    else:
        found = [(whole, cutout)]
    stretch = np.array([picture.width, picture.height], np.float32) / cutout.mask.shape[::-1]
    results = []
    for number, (traced, cut) in enumerate(found):
        shape = traced if (stretch == 1).all() else [(ring * stretch).astype(np.float32) for ring in traced]
        looks = appearance(picture, shape, cut.method) if cut.method in _PHOTOS or picture.alpha is not None else None
        confidence = min(cut.confidence, _plausibility(traced))
        results.append(Found(shape, cut.method, confidence, page, number, (picture.width, picture.height), {}, looks))
    return results


def _may_be_drawing(shape: Shape, cutout: Cutout, settings: Extraction) -> bool:
    automatic = settings.silhouette == Method.AUTO and cutout.method in ("mask", "alpha", "backdrop")
    return settings.silhouette == Method.DRAWING or (automatic and is_thin(shape))


def _filled(cutout: Cutout, settings: Extraction) -> tuple[Cutout, bool]:
    mask = filled(cutout.mask, forced=settings.silhouette == Method.DRAWING)
    return (cutout, False) if mask is None else (Cutout(mask, "drawing", min(cutout.confidence, 0.9)), True)


def _is_frame(shape: Shape, mask: Array) -> bool:
    """Whether the outermost ring is a thin rectangle ruled around the picture."""
    if len(shape) < 3 or (outer := signed_area(shape[0])) < 0.7 * mask.size:
        return False
    hole = min(map(signed_area, shape))
    return outer > 0.98 * math.prod(cv2.boundingRect(shape[0])[2:]) and -hole > 0.85 * outer


def _plausibility(shape: Shape) -> float:
    """Low for a shape of few pixels, one of scattered scraps, and a line that fails to close."""
    areas = np.array([signed_area(ring) for ring in shape])
    if areas[0] < 60 or areas[0] < 0.4 * areas[areas > 0].sum():
        return 0.4
    stringy = areas[0] < 0.08 * cv2.contourArea(cv2.convexHull(shape[0]))
    return 0.4 if stringy else 1.0


def _objects(cutout: Cutout) -> list[Shape]:
    """In reading order."""
    shapes = [[ring + corner for ring in trace(mask)] for mask, corner in _regions(cutout)]
    shapes = [shape for shape in shapes if shape]
    areas = [signed_area(shape[0]) for shape in shapes]
    share = 0 if cutout.labels is not None else _LEAST_OBJECT[1]
    least = min(max(_LEAST_OBJECT[0], share * max(areas)), max(areas))
    boxed = sorted(
        ((cv2.boundingRect(s[0]), s) for s, a in zip(shapes, areas, strict=True) if a >= least),
        key=lambda pair: pair[0][1],
    )
    places, row, bottom = [], 0, -1.0
    for (left, top, _, height), _ in boxed:
        if top > bottom:
            row, bottom = row + 1, top + 0.6 * height
        places.append((row, left))
    return [boxed[i][1] for i in sorted(range(len(boxed)), key=places.__getitem__)]


def _regions(cutout: Cutout) -> Iterator[tuple[Array, Array]]:
    """Each object's mask, cropped, and where its corner lies."""
    from scipy import ndimage

    if cutout.labels is None:
        numbered = cv2.connectedComponents(cutout.mask)[1]
    else:
        inside = cutout.mask > 0
        numbered = np.zeros(inside.shape, np.int32)
        numbered[inside] = np.unique(cutout.labels[inside], return_inverse=True)[1] + 1
    regions = [
        ((numbered[box] == number).view(np.uint8), np.array([box[1].start, box[0].start], np.float32))
        for number, box in enumerate(ndimage.find_objects(numbered), 1)
    ]
    if cutout.labels is None:
        yield from regions
        return
    # Thin values are soft edges or the borders that some data sets draw between objects.
    regions = [region for region in regions if cv2.erode(region[0], disc(1)).sum() > 0.1 * region[0].sum()] or regions
    # A value in a piece or two is one object, partly hidden. Values in many pieces are classes of objects.
    if sum(cv2.connectedComponents(mask)[0] - 1 for mask, _ in regions) < 2 * len(regions):
        yield from regions
        return
    for mask, corner in regions:
        yield from ((piece, corner + offset) for piece, offset in _regions(Cutout(mask, "", 0)))
