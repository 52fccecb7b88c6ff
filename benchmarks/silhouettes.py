"""How well and how fast silhouettes are found, against GrabCut."""

import io
import shutil
import subprocess
import sys
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import pyarrow.parquet as pq
import torch
from PIL import Image

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show
from benchmarks.grabcut import grabcut
from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.arrays import Array
from shapebeam.base.outputs import tar_bytes
from shapebeam.geometry.raster import draw
from shapebeam.schemas.settings import Extraction, Source
from shapebeam.sources.entries import Entry
from shapebeam.stages.batch import Batch
from shapebeam.stages.extract import extract

_BARS = {"staged": "50mm", "amphorae": "500mm"}


def _ours(data: bytes, segmenter: str | None = None) -> Batch:
    source = Source(location="", key="", extraction=Extraction(segmenter=segmenter))
    return extract(Batch("", (Entry(source, "", "", "a.png", data),), sources=(source,)))


def _mask(batch: Batch, like: Array) -> Array:
    return draw(batch.shapes[0], like.shape[1], like.shape[0]) > 127 if len(batch.shapes) else np.zeros_like(like)


def _pairs(bench: Bench, name: str) -> Iterator[tuple[bytes, Array]]:
    with zipfile.ZipFile(bench.data(name)) as archive:
        for member in sorted(member for member in archive.namelist() if not member.startswith("masks/")):
            mask = Image.open(archive.open(f"masks/{member.partition('/')[2][:-3]}png"))
            yield archive.read(member), np.asarray(mask.convert("L")) > 127


def _scored(title: str, pairs: list[tuple[bytes, Array]], cut: Callable[[bytes], Batch | Array]) -> None:
    cut(pairs[0][0])
    started = time.perf_counter()
    results = [cut(data) for data, _ in pairs]
    took = (time.perf_counter() - started) / len(pairs)
    masks = [
        (_mask(r, truth) if isinstance(r, Batch) else r, truth) for r, (_, truth) in zip(results, pairs, strict=True)
    ]
    scores = np.array([(mask & truth).sum() / (mask | truth).sum() for mask, truth in masks])
    # The methods' settings were chosen on the even-numbered photos.
    show(f"{title}: mean IoU, on the unseen half, ms", float(scores.mean()), float(scores[1::2].mean()), 1000 * took)


def photos(bench: Bench) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    keep_freed_memory()
    for name in ("eth80_sample", "ecssd100"):
        for title, cut in (("GrabCut", grabcut), ("default", _ours)):
            _scored(f"{name}, {title}", list(_pairs(bench, name)), cut)


def learned(bench: Bench) -> None:
    _scored("ecssd100, learned", list(_pairs(bench, "ecssd100")), lambda data: _ours(data, "facebook/dinov2-small"))


def collections(bench: Bench) -> None:
    """By the shared scorer, on all of each set and on its unseen half."""
    with zipfile.ZipFile(bench.data("collection_pictures")) as archive:
        archive.extractall(whole := bench.fresh("pictures"))
    shutil.copytree(whole, unseen := bench.fresh("unseen"))
    for folder in sorted(path.parent for path in unseen.glob("*/photos")):
        for photo in sorted((folder / "photos").iterdir())[::2]:
            photo.unlink()
        if (scales := folder / "scales.csv").exists():
            header, *lines = scales.read_text().splitlines()
            scales.write_text(
                "\n".join([header, *(s for s in lines if (folder / "photos" / s.split(",")[0]).exists())])
            )
        options = ["--", "--scale-bar", _BARS[folder.name]] if folder.name in _BARS else []
        scorer = [sys.executable, str(bench.shared / "tools/score_silhouettes.py")]
        subprocess.run([*scorer, str(whole / folder.name), str(folder), *options], check=True)
    shapebeam.ingest(whole / "plates", out := bench.fresh("out"), objects="all")
    show("Rows of the plates", dict(Counter(pq.read_table(out / "features")["member"].to_pylist())))


def memory(bench: Bench) -> None:
    with zipfile.ZipFile(bench.data("ecssd100")) as archive:
        files = [archive.read(name) for name in archive.namelist() if name.startswith("photos/")]
    for count in (1000, 5000, 25_000):
        # Bytes after a JPEG's end make each file new to the collection.
        members = ((f"{i}.jpg", files[i % len(files)] + b"%d" % i) for i in range(count))
        (source := bench.work / "photos.tar").write_bytes(tar_bytes(members))
        peak, took = peak_memory([*SHAPEBEAM, "ingest", source, "--out", bench.fresh("out"), "--runner", "dask"])
        show(f"{count:,} cluttered photos: peak GB, photos a second", peak, count / took)


def polarity(bench: Bench) -> None:
    results: dict[str, list[tuple[bool, bool]]] = {"As stored": [], "Cropped tight": []}
    for name, light in (("mpeg7", True), ("kimia216", False)):
        with zipfile.ZipFile(bench.data(name)) as archive:
            for member in archive.namelist():
                image = Image.open(archive.open(member)).convert("L")
                truth = (np.asarray(image) > 127) == light
                box = Image.fromarray(truth).getbbox()
                image.crop(box).save(cropped := io.BytesIO(), "BMP")
                files = archive.read(member), cropped.getvalue()
                for title, data, mask in zip(
                    results, files, (truth, np.asarray(Image.fromarray(truth).crop(box))), strict=True
                ):
                    batch = _ours(data)
                    right = (_mask(batch, mask) == mask).mean() > 0.5
                    results[title].append((right, not len(batch.table) or batch.table["confidence"][0].as_py() < 0.5))
    for title, found in results.items():
        right, doubtful = np.array(found).T
        show(
            f"{title}: masks, right, wrong but not doubtful, doubtful",
            len(right),
            right.sum(),
            (~right & ~doubtful).sum(),
            doubtful.sum(),
        )


if __name__ == "__main__":
    main(photos, learned, collections, memory, polarity)
