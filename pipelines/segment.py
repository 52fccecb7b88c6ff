"""Writing each image's silhouette as a mask."""

import heapq
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from shapebeam.base.outputs import csv_bytes, png_bytes, safe_path
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Folder, Location
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.shapes import Shapes
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.scratch import Scratch, scratch_run
from shapebeam.rendering import originals
from shapebeam.rendering.masks import mask_image
from shapebeam.rendering.sheets import Tile, contact_sheet, numbered_image, silhouette_image
from shapebeam.schemas.captions import caption
from shapebeam.schemas.manifest import Part, Receipt
from shapebeam.schemas.options import Locations
from shapebeam.schemas.tables import DOUBTFUL, Failure
from shapebeam.sources.masks.companions import MASK_LIST

SHEET = "_sheet.png"
_LISTED = ["source", "member", "mask", "method", "confidence", "error", "page"]
_SHEET_COLUMNS, _SHEET_TILES = 10, 200
_OUTLINE_SIDE = 512  # An outline has no size in pixels.
_Image = tuple[str, str, int, int, int]
"""Source, member, repeat, page and, for an outline, its number."""


@dataclass(frozen=True)
class Segmented:
    masks: int
    doubtful: int
    failures: list[Failure]


@dataclass(frozen=True)
class _Drawing:
    part: Part
    paths: dict[_Image, str]
    seconds: float
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, store: Store, folder: Folder) -> None:
        for image, (row, shapes) in _images(store.table(self.part)).items():
            if row["width"]:
                mask = mask_image(list(shapes.values()), row["width"], row["height"])
            else:
                mask = Image.fromarray((portrait(shapes[row["object"]], _OUTLINE_SIDE) > 127) * np.uint8(255))
            folder.write(self.paths[image], png_bytes(mask), durable=False)
        Receipts(store).leave(self.name, Receipt())


def segment(sources: Locations, out: Location, *, progress: Progress = silent, **options: Any) -> Segmented:
    """Write a PNG mask for each image into the folder `out`, with a list of them and a contact sheet."""
    folder = own_folder(out, "segment")
    with scratch_run(sources, options, [folder.location], lambda *place: Chains(*place).segment, progress) as run:
        rows = {part: {image: row for image, (row, _) in _images(run.store.table(part)).items()} for part in run.parts}
        paths = _paths([image for images in rows.values() for image in images])
        for path in (*paths.values(), SHEET):
            own_file(folder / path)
        mark_folder(folder, "segment")
        tasks = [
            _Drawing(
                part,
                {image: paths[image] for image in images},
                1e-8 * sum((r["width"] or 0) ** 2 for r in images.values()),
            )
            for part, images in rows.items()
        ]
        run.runner.run_all("Drawing", tasks, lambda some: _draw(some, run.store, folder), Receipts(run.store), progress)
        folder.write(SHEET, png_bytes(_sheet(run, rows)))
    found = [
        (*image[:2], paths[image], row["method"], round(row["confidence"], 2), "", image[3])
        for images in rows.values()
        for image, row in images.items()
    ]
    failed = [(failure.source, failure.member, "", "", "", failure.reason, "") for failure in run.failures]
    folder.write(MASK_LIST, csv_bytes(_LISTED, [*found, *failed]))
    return Segmented(len(found), sum(row[4] < DOUBTFUL for row in found), run.failures)


def _draw(tasks: Any, store: Store, folder: Folder) -> Any:
    import apache_beam as beam

    return tasks | "DrawMasks" >> beam.Map(_Drawing.run, store, folder)


def _images(table: pa.Table) -> dict[_Image, tuple[dict[str, Any], dict[int, Shape]]]:
    """Each image's first row and all its shapes by their numbers."""
    images: dict[_Image, tuple[dict[str, Any], dict[int, Shape]]] = {}
    rows = table.select([*originals.COLUMNS, "object", "object_name", "width", "height", "confidence"]).to_pylist()
    for row, shape in zip(rows, Shapes.from_arrow(table["shape"]), strict=True):
        image = (
            row["source"],
            row["member"],
            row["repeat"],
            row["page"],
            row["object"] if row["method"] == "outline" else 0,
        )
        images.setdefault(image, (row, {}))[1][row["object"]] = shape
    return images


def _paths(images: list[_Image]) -> dict[_Image, str]:
    """The member's path with .png for its extension. Names that would clash keep more, and then get numbers."""

    def name(image: _Image, detail: int) -> str:
        source, member, _, page, number = image
        stem = member if detail else member.rpartition(".")[0] or member
        stem += (f"-page{page}" if page else "") + (f"-object{number}" if number else "")
        return safe_path(f"{source.rpartition('/')[2]}/{stem}" if detail > 1 else stem)

    details = dict.fromkeys(images, 0)
    for _ in range(2):
        counts = Counter(name(*item).casefold() for item in details.items())
        details = {image: detail + (counts[name(image, detail).casefold()] > 1) for image, detail in details.items()}
    paths, used = {}, defaultdict(int, {SHEET.removesuffix(".png"): 1})
    for image, detail in details.items():
        stem = name(image, detail)
        used[stem.casefold()] = count = used[stem.casefold()] + 1
        paths[image] = f"{stem}~{count}.png" if count > 1 else f"{stem}.png"
    return paths


def _sheet(run: Scratch, rows: dict[Part, dict[_Image, dict[str, Any]]]) -> Image.Image:
    """The least confident come first, as they are the ones to check."""
    ranked = ((row["confidence"], image, part.path) for part, images in rows.items() for image, row in images.items())
    chosen = heapq.nsmallest(_SHEET_TILES, ranked)
    tiles = {}
    for part in (part for part in rows if any(part.path == path for *_, path in chosen)):
        images = _images(run.store.table(part))
        for image in (image for _, image, path in chosen if path == part.path):
            row, shapes = images[image]
            picture = originals.original_picture(row)
            drawn = (
                numbered_image(picture, shapes)
                if picture
                else silhouette_image([ring for shape in shapes.values() for ring in shape])
            )
            name = caption(row if row["method"] == "outline" else row | {"object": 0, "object_name": None})
            tiles[image] = Tile(drawn, f"{name}\n{row['method']} {row['confidence']:.2f}")
    ordered = [tiles[image] for _, image, _ in chosen]
    return contact_sheet([ordered[i : i + _SHEET_COLUMNS] for i in range(0, len(ordered), _SHEET_COLUMNS)])
