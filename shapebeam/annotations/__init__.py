"""Objects that someone has marked on a picture, from the files of annotation programs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from shapebeam.annotations.coco import by_image, is_coco, read_coco
from shapebeam.annotations.labelme import is_labelme, read_labelme
from shapebeam.annotations.others import refusal_by_content
from shapebeam.annotations.record import Annotations, bad_annotations
from shapebeam.annotations.selections import read_selections
from shapebeam.annotations.yolo import read_yolo
from shapebeam.base import limits
from shapebeam.base.delimited import decode
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason

SUFFIXES = ("json", "txt", "roi", "zip")


def read_annotations(data: bytes, suffix: str, classes: Sequence[str] = ()) -> Annotations:
    """Those of one picture. `classes` are the names of YOLO's."""
    if len(data) > limits.OUTLINE_BYTES:
        raise BadInput(Reason.TOO_LARGE, f"its annotations are larger than {limits.OUTLINE_BYTES >> 20} MiB")
    with _reading("its annotations cannot be used: "):
        if suffix == "json":
            document = _document(data)
            found = read_coco(document) if is_coco(document) else read_labelme(document)
        else:
            found = read_yolo(data, classes) if suffix == "txt" else read_selections(data)
    if len(found.objects) > limits.OBJECTS:
        raise BadInput(Reason.TOO_LARGE, f"it has more than {limits.OBJECTS:,} annotations")
    return found


def split_coco(data: bytes) -> list[tuple[str, bytes | None]]:
    """Each image's path, with annotations that `read_annotations` takes, if it has any."""
    with _reading(""):
        if not is_coco(document := _document(data)):
            raise ValueError(refusal_by_content(data))
        return list(by_image(document))


def _document(data: bytes) -> Any:
    document = json.loads(decode(data))
    if not (is_coco(document) or is_labelme(document)) or b'"segments_info"' in data:
        raise ValueError(refusal_by_content(data))
    return document


@contextmanager
def _reading(prefix: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise bad_annotations(f"{prefix}it is not JSON, or is cut short: {error}") from None
    except KeyError as error:
        raise bad_annotations(f"{prefix}an entry lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise bad_annotations(f"{prefix}{error}") from None
