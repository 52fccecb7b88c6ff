"""COCO files, as the data set has them and as Label Studio, CVAT and Roboflow write them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from shapebeam.annotations.record import Annotation, Annotations, points_of, size_of, text_of

_CVAT_ATTRIBUTES = ("occluded", "rotation", "track_id", "keyframe")


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and all(isinstance(document.get(key), list) for key in ("images", "annotations"))


def by_image(document: dict[str, Any]) -> Iterator[tuple[str, bytes | None]]:
    """Each image's path, and a COCO file of that image alone. None if it has no objects."""
    categories = {str(category["id"]): category for category in document.get("categories") or []}
    notes = defaultdict(list)
    for note in document["annotations"]:
        notes[str(note["image_id"])].append(note)
    if len({str(image["id"]) for image in document["images"]}) < len(document["images"]):
        raise ValueError("two of its images have one id")
    for image in document["images"]:
        own = notes[str(image["id"])]
        used = dict.fromkeys(str(note.get("category_id")) for note in own)
        # Without the ids, a new export of the same work reads no photo again.
        alone = {
            "images": [{key: image.get(key) for key in ("width", "height")}],
            "categories": [categories[key] for key in used if key in categories],
            "annotations": [{key: note[key] for key in note if key not in ("id", "image_id")} for note in own],
        }
        yield _path(image["file_name"]), None if all(map(_is_crowd, own)) else json.dumps(alone).encode()


def _path(name: str) -> str:
    """Label Studio writes the address under which it served a file."""
    if "?d=" in name or "://" in name:
        name = unquote(name.rpartition("?d=")[2].partition("?")[0])
    return name.replace("\\", "/")


def _is_crowd(note: dict[str, Any]) -> bool:
    """CVAT also marks as a crowd each single object that was drawn with its brush."""
    from_cvat = "occluded" in (note.get("attributes") or ())
    return note.get("iscrowd") in (1, "1") and not (from_cvat and isinstance(note.get("segmentation"), dict))


def read_coco(document: dict[str, Any]) -> Annotations:
    """Of a file that is about one image."""
    if len(document["images"]) != 1:
        raise ValueError(f"it is a COCO file of {len(document['images'])} images; give --masks its name alone")
    (image,) = document["images"]
    labels = {str(category["id"]): text_of(category["name"]) for category in document.get("categories") or []}
    notes = enumerate(document["annotations"])
    objects = [_annotation(number, note, labels) for number, note in notes if not _is_crowd(note)]
    return Annotations(objects, size_of(image.get("width"), image.get("height")))


def _annotation(number: int, note: dict[str, Any], labels: dict[str, str]) -> Annotation:
    attributes = note["attributes"] if isinstance(note.get("attributes"), dict) else {}
    notes = {text_of(key): text_of(value) for key, value in attributes.items() if key not in _CVAT_ATTRIBUTES}
    if label := labels.get(str(note.get("category_id"))):
        notes["label"] = label
    segmentation = note.get("segmentation")
    if isinstance(segmentation, dict):
        return Annotation(number, notes, runs=segmentation)
    if not segmentation:
        return Annotation(number, problem="it has no segmentation" + (", only a box" if note.get("bbox") else ""))
    try:
        # One polygon may stand without a list around it, as numbers or as pairs.
        is_bare = not isinstance(segmentation[0], list) or {len(ring) for ring in segmentation} == {2}
        return Annotation(number, notes, list(map(points_of, [segmentation] if is_bare else segmentation)))
    except (TypeError, ValueError, OverflowError):
        return Annotation(number, problem="its segmentation is not pairs of numbers")
