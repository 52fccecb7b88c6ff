"""Choosing, for each picture, how to find its silhouette."""

import cv2
import numpy as np

from shapebeam.errors import BadInput
from shapebeam.geometry.rings import signed_area
from shapebeam.geometry.trace import trace
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.settings import Extraction, Method, Objects
from shapebeam.silhouettes.backdrop import backdrop, is_plain
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.decode import Picture, shrunk
from shapebeam.silhouettes.flat import flat_mask, thresholded, transparency
from shapebeam.silhouettes.saliency import saliency

_SIDE = 256
_SHEET_SIDE = 640  # A sheet of finds has many small objects.


def cut_out(picture: Picture, settings: Extraction) -> Cutout | None:
    """None if it is for the learned segmenter, which takes pictures in batches."""
    method = settings.silhouette
    if method in (Method.AUTO, Method.ALPHA, Method.DRAWING) and (found := transparency(picture)):
        return found
    if method == Method.ALPHA:
        raise BadInput(Reason.NO_SILHOUETTE, "the image has no transparency")
    if method in (Method.LIGHT, Method.DARK):
        return thresholded(picture, method == Method.LIGHT)
    if method in (Method.AUTO, Method.MASK, Method.DRAWING) and (found := flat_mask(picture)):
        return found
    if method == Method.MASK:
        return thresholded(picture, None)
    if min(picture.pixels.shape[:2]) < 8 or min(shrunk(picture.pixels, 128).shape[:2]) < 4:
        raise BadInput(Reason.NO_SILHOUETTE, "the photo is too small or too narrow")
    if method == Method.LEARNED:
        return None
    if method in (Method.BACKDROP, Method.DRAWING) or (method == Method.AUTO and is_plain(picture.pixels)):
        return _on_backdrop(picture, _SHEET_SIDE if settings.objects == Objects.ALL else _SIDE)
    if np.ptp(cv2.blur(shrunk(picture.pixels, 48), (3, 3)), axis=(0, 1)).max() < 20:
        raise BadInput(Reason.NO_SILHOUETTE, "nothing stands out from the texture of the image")
    return None if method == Method.AUTO and settings.segmenter else saliency(picture.pixels)


def _on_backdrop(picture: Picture, side: int) -> Cutout:
    """Look again, closer, at a small object, and within what is only a page on a scanner's bed."""
    first = backdrop(picture.pixels, side)
    if not (shape := trace(first.mask)):
        return first
    left, top, width, height = cv2.boundingRect(np.concatenate(shape))
    rows, columns = first.mask.shape
    is_page = signed_area(shape[0]) > max(0.96 * width * height, 0.6 * rows * columns)
    is_small = max(width, height) < 0.35 * max(rows, columns) and max(picture.pixels.shape[:2]) > side
    if not (is_page or is_small):
        return first
    margin = -0.04 * min(width, height) if is_page else 0.3 * max(width, height) + 4
    scale = picture.pixels.shape[1] / columns
    x0, y0, x1, y1 = (
        max(int(edge * scale), 0)
        for edge in (left - margin, top - margin, left + width + margin, top + height + margin)
    )
    crop = np.ascontiguousarray(picture.pixels[y0:y1, x0:x1])
    if is_page and not is_plain(crop):
        return first
    closer = backdrop(crop, side)
    if not closer.mask.any() or closer.confidence < 0.8 * first.confidence:
        return first
    mask = np.zeros(picture.pixels.shape[:2], np.uint8)
    mask[y0:y1, x0:x1] = cv2.resize(closer.mask * np.uint8(255), crop.shape[1::-1]) > 127
    # A card with a picture on it may itself be the object.
    return Cutout(mask, closer.method, min(closer.confidence, 0.45) if is_page else closer.confidence)
