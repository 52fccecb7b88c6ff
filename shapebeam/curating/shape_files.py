"""Shapes in the formats of other programs. shapebeam reads each of them back."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.outputs import csv_bytes
from shapebeam.base.ownership import MARK
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.schemas.captions import PLACE, caption


def _each(collection: Collection, positions: Array, columns: Sequence[str]) -> Iterator[tuple[dict[str, Any], Shape]]:
    if len(positions):
        for some in np.array_split(positions, len(positions) // 1024 + 1):
            rows = collection.rows(some, ["id", "source", *PLACE, "label", *columns])
            yield from zip(rows, collection.shapes(some), strict=True)


def coco(collection: Collection, positions: Array) -> bytes:
    images, categories, notes = dict[tuple[object, ...], dict[str, Any]](), dict[str, int](), list[dict[str, Any]]()
    for row, shape in _each(collection, positions, ["width", "height", "box"]):
        if row["width"] is None:
            raise UsageError("outlines have no picture for COCO; choose .tps, or add --where 'method!=outline'")
        image = {"id": len(images) + 1, "file_name": row["member"], "width": row["width"], "height": row["height"]}
        image = images.setdefault((row["source"], row["member"], row["page"]), image | {"page": row["page"]})
        note = {"id": len(notes) + 1, "image_id": image["id"], "iscrowd": 0, "shape_id": str(row["id"])}
        note["category_id"] = categories.setdefault(row["label"] or "unlabelled", len(categories) + 1)
        note |= {"bbox": [round(side, 2) for side in row["box"]], "area": round(sum(map(signed_area, shape)), 2)}
        notes.append(note | {"segmentation": _segmentation(shape, row["width"], row["height"])})
    named = [{"id": number, "name": name} for name, number in categories.items()]
    document = {"info": {"description": MARK}, "images": [*images.values()], "categories": named, "annotations": notes}
    return json.dumps(document).encode()


def _segmentation(shape: Shape, width: int, height: int) -> Any:
    """COCO's polygons cannot have holes, so a shape with one gets run lengths."""
    if min(map(signed_area, shape)) >= 0:
        return [ring.astype(float).round(2).ravel().tolist() for ring in shape]
    from pycocotools import mask

    runs = mask.encode(np.asfortranarray(draw(shape, width, height) > 127).view(np.uint8))
    return {"size": [height, width], "counts": runs["counts"].decode()}


def tps(collection: Collection, positions: Array) -> bytes:
    """With y up from the foot of the picture, as tpsDig has it."""
    units = set(collection.table(["unit"])["unit"].take(positions).unique().to_pylist()) - {None, "px", "coordinates"}
    if len(units) > 1:
        named = " and ".join(sorted(units))
        raise UsageError(f"TPS has no units, and these shapes are in {named}; add --where size_unit={min(units)}")
    lines = []
    for row, shape in _each(collection, positions, ["height", "scale", "unit"]):
        lines += ["LM=0", f"OUTLINES={len(shape)}"]
        for ring in shape:
            lines += [f"POINTS={len(ring)}", *(f"{x:.7g} {(row['height'] or 0) - y:.7g}" for x, y in ring.tolist())]
        keys = {"IMAGE": row["member"], "ID": row["object_name"] or caption(row), "COMMENT": row["label"]}
        if row["unit"] not in (None, "px", "coordinates"):
            keys["SCALE"] = f"{row['scale']:.9g}"
        lines += [f"{name}={' '.join(value.replace('=', ' ').split())}" for name, value in keys.items() if value]
    return "\r\n".join([*lines, ""]).encode()


def points(collection: Collection, positions: Array) -> bytes:
    """The outer outline of each shape's largest part, in the unit of its sizes."""

    def lines() -> Iterator[tuple[object, ...]]:
        for row, shape in _each(collection, positions, ["scale", "unit"]):
            outline = shape[0].astype(float) * (row["scale"] or 1)
            for number, point in enumerate(outline.tolist(), 1):
                x, y = (float(f"{value:.7g}") for value in point)
                yield f"#{row['id']}", caption(row), row["label"], number, x, y, row["unit"]

    return csv_bytes(["id", "caption", "label", "point", "x", "y", "unit"], lines())


SHAPE_WRITERS: dict[str, Callable[[Collection, Array], bytes]] = {"coco": coco, "tps": tps, "points": points}
