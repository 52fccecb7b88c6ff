"""LabelMe's JSON, a file for each picture."""

import base64
from collections import defaultdict
from typing import Any

import numpy as np

from shapebeam.annotations.record import Annotation, Annotations, points_of, size_of, text_of
from shapebeam.outlines.imagej import ellipse

_MARKS = ("point", "points", "line", "linestrip")
"""Landmarks and rulers, which are no objects."""
_NO_OBJECT = ("__ignore__", "_background_")


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read_labelme(document: dict[str, Any]) -> Annotations:
    """Shapes with one label and one group id are the pieces of one object."""
    groups: dict[object, list[dict[str, Any]]] = defaultdict(list)
    for place, shape in enumerate(document["shapes"]):
        if shape.get("shape_type") not in _MARKS and shape.get("label") not in _NO_OBJECT:
            groups[place if shape.get("group_id") is None else (shape.get("label"), shape["group_id"])].append(shape)
    objects = [_annotation(number, shapes) for number, shapes in enumerate(groups.values())]
    return Annotations(objects, size_of(document.get("imageWidth"), document.get("imageHeight")))


def _annotation(number: int, shapes: list[dict[str, Any]]) -> Annotation:
    notes = {name: text for name in ("label", "description") if (text := text_of(shapes[0].get(name)))}
    polygons, bitmaps = [], []
    try:
        for shape in shapes:
            kind, points = shape.get("shape_type") or "polygon", points_of(shape["points"])
            if kind == "polygon":
                polygons.append(points)
            elif kind == "circle":
                radius = np.linalg.norm(points[1] - points[0])
                polygons.append(ellipse(*(points[0] - radius), *(points[0] + radius)))
            elif kind == "mask":
                bitmaps.append((base64.b64decode(shape["mask"]), points[0].astype(int)))
    except (LookupError, TypeError, ValueError, OverflowError):
        return Annotation(number, problem="its points are not pairs of numbers")
    if not (polygons or bitmaps):
        return Annotation(number, problem=f"it is a {text_of(kind)[:20]} around an object, not an outline")
    return Annotation(number, notes, polygons, bitmaps=bitmaps)
