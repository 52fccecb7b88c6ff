"""YOLO's text files: a line for each object, with a class and a polygon in shares of the picture's sides."""

import re
from collections.abc import Sequence

import numpy as np

from shapebeam.annotations.record import Annotation, Annotations, points_of, text_of
from shapebeam.base.delimited import decode

_SLACK = 0.25  # Programs let a polygon run a little over the edge.


def read_yolo(data: bytes, classes: Sequence[str]) -> Annotations:
    lines = [cells for line in decode(data).splitlines() if (cells := _cells(line))]
    # Tracking ends each line with a whole number, which no coordinate above 1 can be.
    if all(cells[-1].isdecimal() for cells in lines) and any(cells[-1].lstrip("0") not in ("", "1") for cells in lines):
        lines = [cells[:-1] or cells for cells in lines]
    # Predictions end each line with their confidence.
    has_confidence = all(len(cells) % 2 == 0 for cells in lines)
    objects = [_annotation(number, cells, classes, has_confidence) for number, cells in enumerate(lines)]
    return Annotations(objects, in_shares=True)


def _cells(line: str) -> list[str]:
    """Commas part the numbers where nothing else does, and are decimal marks otherwise."""
    text = line.partition("#")[0].strip()
    cells = re.split(r",?[\s;]+", text) if text else []
    return text.split(",") if len(cells) == 1 else [cell.replace(",", ".") for cell in cells]


def _annotation(number: int, cells: list[str], classes: Sequence[str], has_confidence: bool) -> Annotation:
    if not (found := re.fullmatch(r"(\d{1,9})(\.0*)?", cells[0])):
        return Annotation(number, problem=f"it starts with {cells[0][:20]!r}, where YOLO has the number of a class")
    if len(cells) in (5, 6) or (len(cells) == 7 and cells[-1] == "1" and "." in cells[-2]):
        return Annotation(number, problem="it is a YOLO box, not a polygon; export for segmentation")
    try:
        points = points_of(cells[1:-1] if has_confidence else cells[1:])
    except ValueError:
        return Annotation(number, problem="its points are not pairs of numbers")
    if (np.abs(points - 0.5) > 0.5 + _SLACK).any():
        return Annotation(number, problem="its numbers are not from 0 to 1; they may be pixels or YOLO key points")
    index = int(found[1])
    if classes and index >= len(classes):
        return Annotation(number, problem=f"its class is {index}, but only {len(classes)} classes have names")
    return Annotation(number, {"label": (classes[index] if classes else "") or str(index)}, [points])


def class_names(data: bytes, is_yaml: bool) -> tuple[str, ...]:
    """By their numbers, from a data set's YAML or from a list. Empty if it is some other YAML."""
    if not is_yaml:
        return tuple(map(str.strip, decode(data).strip().splitlines()))
    import yaml

    try:
        # This loader leaves names such as `no` and `007` as they are.
        document = yaml.load(decode(data), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from None
    if isinstance(document, dict) and "kpt_shape" in document:
        raise ValueError("its labels are YOLO's key points, not polygons")
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, dict):
        numbered = {int(key): name for key, name in names.items() if re.fullmatch(r"\d{1,5}", key)}
        names = [numbered.get(number, "") for number in range(max(numbered, default=-1) + 1)]
    is_list = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return tuple(map(text_of, names or ())) if is_list else ()
