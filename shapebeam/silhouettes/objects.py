"""From a picture's mask to its shapes, in the coordinates of the upright image."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.geometry.trace import trace
from shapebeam.schemas.units import PIXEL, Scale
from shapebeam.silhouettes.cutout import Cutout, Region
from shapebeam.silhouettes.label_images import objects_of
from shapebeam.silhouettes.order import reading_order
from shapebeam.silhouettes.pictures import Picture

_LEAST_PIXELS = 16
_LEAST_SHARE = 0.004  # Of the largest object.


@dataclass(frozen=True)
class Silhouette:
    shape: Shape
    method: str
    confidence: float
    page: int = 0
    number: int = 0
    size: tuple[int, int] | tuple[None, None] = None, None
    notes: dict[str, str] = field(default_factory=dict)
    appearance: bytes | None = None
    scale: Scale | None = PIXEL
    """None if the picture should have one and does not."""
    name: str | None = None
    """What its file calls it."""


def blank() -> BadInput:
    return BadInput(Reason.BLANK, "the image is blank, or has only specks")


def placed(picture: Picture, cutout: Cutout, shape: Shape, confidence: float = 1.0, number: int = 0) -> Silhouette:
    """`shape` is in the pixels of the cut-out's mask."""
    if not shape:
        raise blank()
    size, window = (picture.width, picture.height), cutout.window
    corner = np.multiply(window[:2], size)
    stretch = (np.multiply(window[2:], size) - corner) / cutout.mask.shape[::-1]
    if corner.any() or (stretch != 1).any():
        shape = [(ring * stretch + corner).astype(np.float32) for ring in shape]
    confidence = min(confidence, cutout.confidence)
    return Silhouette(shape, cutout.method, confidence, number=number, size=size)


def plausibility(shape: Shape) -> float:
    """A mask's confidence: low for a shape of few pixels, for scattered scraps, and for a line that is not closed."""
    areas = np.array([signed_area(ring) for ring in shape])
    if not shape or areas[0] < 60 or areas[0] < 0.4 * areas[areas > 0].sum():
        return 0.4
    stringy = areas[0] < 0.08 * cv2.contourArea(cv2.convexHull(shape[0]))
    return 0.4 if stringy else 1.0


def each_object(picture: Picture, cutout: Cutout, regions: Iterable[Region] | None = None) -> list[Silhouette]:
    """In reading order. `regions` are the objects with their confidences, if the network has told them apart."""
    found = []
    for region in objects_of(cutout) if regions is None else regions:
        if shape := [ring + np.array(region.corner, np.float32) for ring in trace(region.mask)]:
            found.append((shape, plausibility(shape) if regions is None else region.confidence))
    if not found:
        raise blank()
    areas = [signed_area(shape[0]) for shape, _ in found]
    share = 0 if cutout.labels is not None else _LEAST_SHARE
    least = min(max(_LEAST_PIXELS, share * max(areas)), max(areas))
    found = [item for item, area in zip(found, areas, strict=True) if area >= least]
    order = reading_order(np.array([cv2.boundingRect(shape[0]) for shape, _ in found]))
    return [placed(picture, cutout, *found[place], number) for number, place in enumerate(order)]
