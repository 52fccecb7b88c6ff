"""Each format that labs and annotators export, at a usual size and at ten times that."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import roifile
import tifffile
from PIL import Image

from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show, timed
from shapebeam.base.arrays import Array
from shapebeam.geometry.raster import draw

Options = list[object]


def _outline(number: int, middle: tuple[float, float] = (100, 100), radius: float = 70) -> Array:
    rng, angles = np.random.default_rng(number), np.linspace(0, 2 * np.pi, 100, endpoint=False)
    reach = radius * (1 + sum(rng.normal(0, 0.06) * np.cos(k * angles + rng.uniform(0, 6)) for k in range(2, 7)))
    return np.asarray(middle + np.c_[reach * np.cos(angles), reach * np.sin(angles)]).round(2)


def _mask(number: int) -> Array:
    return draw([_outline(number).astype(np.float32)], 200, 200)


def _cells(count: int, folder: Path) -> tuple[list[Array], int]:
    """Outlines in a grid, and the side of the photo that is written for them."""
    across = int(np.ceil(count**0.5))
    Image.new("L", (40 * across,) * 2, 128).save(folder / "a.jpg")
    return [_outline(i, (20 + 40 * (i % across), 20 + 40 * (i // across)), 12) for i in range(count)], 40 * across


def _tps(count: int, folder: Path) -> Options:
    blocks = ("LM=100\n" + "".join(f"{x} {y}\n" for x, y in _outline(i).tolist()) + f"ID={i}\n" for i in range(count))
    (folder / "a.tps").write_text("".join(blocks))
    return []


def _long_table(count: int, folder: Path) -> Options:
    lines = (f"leaf{i},kind{i % 9},{x},{y}\n" for i in range(count) for x, y in _outline(i).tolist())
    (folder / "a.csv").write_text("id,label,x,y\n" + "".join(lines))
    return []


def _imagej(count: int, folder: Path) -> Options:
    roifile.roiwrite(folder / "a.zip", [roifile.ImagejRoi.frompoints(_outline(i), name=str(i)) for i in range(count)])
    return []


def _coco(count: int, folder: Path) -> Options:
    cells, side = _cells(count, folder)
    notes = [{"image_id": 0, "segmentation": [points.ravel().tolist()]} for points in cells]
    images = [{"id": 0, "file_name": "a.jpg", "width": side, "height": side}]
    (folder / "a.json").write_text(json.dumps({"images": images, "annotations": notes}))
    return ["--masks", folder / "a.json"]


def _labelme(count: int, folder: Path) -> Options:
    shapes = [{"label": "cell", "points": points.tolist()} for points in _cells(count, folder)[0]]
    (folder / "a.json").write_text(json.dumps({"shapes": shapes}))
    return ["--masks", "{stem}.json"]


def _yolo(count: int, folder: Path) -> Options:
    cells, side = _cells(count, folder)
    (folder / "a.txt").write_text("".join(f"0 {' '.join(map(str, (p / side).round(6).ravel()))}\n" for p in cells))
    return ["--masks", "{stem}.txt"]


def _label_image(count: int, folder: Path) -> Options:
    cells, side = _cells(count, folder)
    (folder / "a.jpg").unlink()
    inside = draw([points.astype(np.float32) for points in cells], side, side) > 127
    numbers = np.arange(1, (side // 40) ** 2 + 1).reshape(side // 40, -1).repeat(40, 0).repeat(40, 1)
    tifffile.imwrite(folder / "a.tif", numbers * inside, compression="zlib")
    return ["--objects", "all"]


def _stack(count: int, folder: Path) -> Options:
    pages = (_mask(i).astype("i8") for i in range(count // 2))
    tifffile.imwrite(folder / "a.tif", pages, shape=(count // 2, 200, 200), dtype="i8", compression="zlib")
    return []


def _pdf(count: int, folder: Path) -> Options:
    first, *others = (Image.fromarray(255 - _mask(i)).resize((1600, 1600)) for i in range(count // 50))
    first.save(folder / "a.pdf", save_all=True, append_images=others, resolution=200)
    return ["--objects", "all"]


def _workbook(count: int, folder: Path) -> Options:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [["file", "label", "depth"], *([f"{i}.png", f"kind{i % 9}", i / 7] for i in range(20 * count))]:
        sheet.append(row)
    book.save(folder / "a.xlsx")
    Image.fromarray(_mask(0)).save(folder / "0.png")
    return ["--labels", folder / "a.xlsx"]


_FORMATS: dict[str, Callable[[int, Path], Options]] = {
    "TPS, 2,000 specimens": _tps,
    "Long table, 2,000 outlines": _long_table,
    "ImageJ's zip, 2,000 selections": _imagej,
    "COCO, 2,000 objects on one photo": _coco,
    "LabelMe, the same": _labelme,
    "YOLO, the same": _yolo,
    "Label image, 2,000 cells": _label_image,
    "64-bit TIFF, 1,000 pages": _stack,
    "PDF, 40 scanned pages": _pdf,
    "Workbook, 40,000 lines": _workbook,
}


def _ingest(bench: Bench, make: Callable[[int, Path], Options], count: int) -> list[object]:
    (folder := bench.fresh("format")).mkdir()
    return [*SHAPEBEAM, "ingest", folder, "--out", bench.fresh("out"), *make(count, folder)]


def sizes(bench: Bench) -> None:
    for name, make in _FORMATS.items():
        usual, large = (peak_memory(_ingest(bench, make, count)) for count in (2000, 20_000))
        show(f"{name}: seconds, and at ten times; GB", usual[1], large[1], usual[0], large[0])


def sharing(bench: Bench) -> None:
    for name, make in list(_FORMATS.items())[:2]:
        one, two = (timed(*_ingest(bench, make, 20_000), "--runner", "dask", "--workers", n) for n in (1, 2))
        show(f"{name}, ten times: one worker, two, ratio", one, two, one / two)


if __name__ == "__main__":
    main(sizes, sharing)
