"""The ways of finding a silhouette that need no network."""

import cv2
import numpy as np

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.schemas.settings import Method
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.drawing import ink_of
from shapebeam.silhouettes.flat import flat_mask, thresholded, transparency
from shapebeam.silhouettes.pictures import Picture, shrunk
from shapebeam.silhouettes.saliency import saliency


def cut_by_rule(picture: Picture, method: Method, several: bool) -> Cutout | None:
    """None for a photo that is left to the network."""
    if method in (Method.AUTO, Method.ALPHA, Method.DRAWING) and (found := transparency(picture)):
        return found
    if method == Method.ALPHA:
        raise BadInput(Reason.NO_SILHOUETTE, "the image has no transparency")
    if method in (Method.LIGHT, Method.DARK):
        return thresholded(picture, method == Method.LIGHT)
    if method in (Method.AUTO, Method.MASK, Method.DRAWING) and (found := flat_mask(picture)):
        # Flat colours that fill the frame may be a picture of something. Whole numbers are surely labels.
        is_picture = found.labels is not None and picture.pixels.ndim == 3 and found.mask.all()
        if several or not is_picture:
            return found
    if method == Method.MASK:
        return thresholded(picture, None)
    _check_photo(picture, several)
    if method == Method.DRAWING:
        return Cutout(ink_of(picture.pixels), "drawing", 0.9)
    return saliency(picture.pixels) if method == Method.SALIENCY else None


def _check_photo(picture: Picture, several: bool) -> None:
    """From afar, `several` small objects look like a texture too."""
    small = shrunk(picture.pixels, 128)
    if min(picture.pixels.shape[:2]) < 8 or min(small.shape[:2]) < 4:
        raise BadInput(Reason.NO_SILHOUETTE, "the photo is too small or too narrow")
    grain = cv2.meanStdDev(picture.pixels[:: len(picture.pixels) // 8])[1].max()
    if not several and np.ptp(cv2.blur(shrunk(small, 48), (3, 3)), axis=(0, 1)).max() < 0.4 * grain:
        raise BadInput(Reason.NO_SILHOUETTE, "nothing stands out from the texture of the image")
