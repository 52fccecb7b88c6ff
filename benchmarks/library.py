"""The functions for shapes in memory beside `ingest`, and `train` on many classes.

Times are of the processor, on one core, so that other work on the machine changes them little.
"""

import io
import os
import resource
import tarfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from threadpoolctl import threadpool_limits

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, show, timed
from shapebeam.base.arrays import Array
from shapebeam.generated import generate
from shapebeam.geometry.raster import portrait

_CLASSES, _MEMBERS, _SIDE = 2000, 5, 128


def _masks(members: range, classes: int = _CLASSES) -> Array:
    shapes = (generate(species, member, 160) for species in range(classes) for member in members)
    return np.stack([portrait(shape, _SIDE, 8) > 127 for shape in shapes])


def _archive(path: Path, masks: Array) -> Path:
    with tarfile.open(path, "w") as tar:
        for number, mask in enumerate(masks):
            Image.fromarray(mask * np.uint8(255)).save(data := io.BytesIO(), "PNG")
            member = tarfile.TarInfo(f"{number // _MEMBERS:04}/{number}.png")
            member.size = data.tell()
            tar.addfile(member, io.BytesIO(data.getvalue()))
    return path


def _cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and those that it has waited for."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    started = used()
    work()
    return used() - started


def _ingest(archive: Path, out: Path) -> float:
    return _cpu_seconds(lambda: timed(*SHAPEBEAM, "ingest", archive, "--out", out, "--workers", 1, "--device", "cpu"))


def embedding(bench: Bench) -> None:
    masks = _masks(range(_MEMBERS))
    start_up = _ingest(_archive(bench.work / "few.tar", masks[:10]), bench.fresh("few"))
    ingest = _ingest(_archive(bench.work / "classes.tar", masks), bench.fresh("classes")) - start_up
    shapebeam.embed(masks[:10], device="cpu")
    embed = _cpu_seconds(lambda: shapebeam.embed(masks, device="cpu"))
    show("ingest of 10,000 masks, less its start-up: masks a second", len(masks) / ingest)
    show("embed of the same in memory: masks a second, and times ingest", len(masks) / embed, ingest / embed)


def one_call(bench: Bench) -> None:
    masks = _masks(range(1), 200)
    calls: dict[str, Callable[[Array], object]] = {
        "silhouette": shapebeam.silhouette,
        "embed": lambda mask: shapebeam.embed(mask, device="cpu"),
        "describe": shapebeam.describe,
        "compare": lambda mask: shapebeam.compare(mask, masks[0], device="cpu"),
    }
    for name, call in calls.items():
        call(masks[0])
        times = [1000 * _cpu_seconds(partial(call, mask)) for mask in masks]
        show(f"a warm {name} of one mask: ms, median and 95th percentile", *np.percentile(times, [50, 95]))


def training(bench: Bench) -> None:
    if not (collection := bench.work / "classes").exists():
        _ingest(_archive(bench.work / "classes.tar", _masks(range(_MEMBERS))), collection)
    model = bench.fresh("classes-model")
    show("train on 2,000 classes of 5: seconds", _cpu_seconds(lambda: shapebeam.train(collection, model)))
    found = shapebeam.classify(model, _masks(range(_MEMBERS, _MEMBERS + 1)), device="cpu")
    right = np.array(found["label"].to_pylist(), int) == np.arange(_CLASSES)
    show("on a new member of each: accuracy, and mean probability", right.mean(), np.mean(found["probability"]).item())


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(embedding, one_call, training)
