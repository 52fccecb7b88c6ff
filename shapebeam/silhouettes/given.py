"""Silhouettes that come with the photo: a mask image, or COCO annotations."""

import json
import warnings
from typing import Any

import numpy as np
from pycocotools import mask as coco

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.trace import trace
from shapebeam.silhouettes.appearance import appearance
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.decode import ImageFile, Picture
from shapebeam.silhouettes.flat import flat_mask, thresholded, transparency
from shapebeam.silhouettes.objects import Silhouette

warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")


def given_mask(data: bytes, photo: Picture, page: int) -> Cutout:
    try:
        file = ImageFile(data)
        mask = file.picture(page if len(file.pages()) > 1 else 0)
    except BadInput as error:
        raise BadInput(Reason.BAD_MASK, f"its mask cannot be read: {error}") from None
    if abs(mask.width * photo.height / (mask.height * photo.width) - 1) > 0.02:
        sizes = f"{mask.width} x {mask.height}, but the upright photo is {photo.width} x {photo.height}"
        raise BadInput(Reason.BAD_MASK, f"its mask is {sizes}")
    cutout = transparency(mask) or flat_mask(mask, light=True) or thresholded(mask, True)
    if not cutout.mask.any():
        raise BadInput(Reason.BAD_MASK, "its mask is blank")
    return cutout._replace(method="given")


def annotated(data: bytes, photo: Picture) -> list[Silhouette | BadInput]:
    image, size = json.loads(data), (photo.width, photo.height)
    if None not in image["size"] and tuple(image["size"]) != size:
        sizes = "{} x {}, but the upright photo is {} x {}".format(*image["size"], *size)
        raise BadInput(Reason.BAD_MASK, f"it was annotated at {sizes}")
    results: list[Silhouette | BadInput] = []
    for number, note in enumerate(image["objects"]):
        if shape := _segmentation(note["segmentation"], *size):
            notes = {"label": note["label"]} if note["label"] else {}
            results.append(
                Silhouette(shape, "annotation", 1.0, 0, number, size, notes, appearance(photo, shape, "annotation"))
            )
        else:
            results.append(BadInput(Reason.BAD_MASK, f"annotation {number + 1} has no usable segmentation"))
    return results


def _segmentation(segmentation: Any, width: int, height: int) -> Shape:
    try:
        if isinstance(segmentation, list):
            limit = 2 * max(width, height)  # The library allocates by the length of the edges.
            polygons = [np.clip(ring, -limit, limit).tolist() for ring in segmentation if len(ring) >= 6]
            runs = coco.merge(coco.frPyObjects(polygons, height, width))
        elif segmentation["size"] != [height, width]:
            return []
        else:
            plain = isinstance(segmentation["counts"], list)
            runs = coco.frPyObjects(segmentation, height, width) if plain else segmentation
        return trace(np.ascontiguousarray(coco.decode(runs)))
    except (TypeError, KeyError, IndexError, ValueError, OverflowError):
        return []
