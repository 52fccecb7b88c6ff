"""The speed and memory of `ingest`, against the yardstick on the same cores."""

import gzip
import io
import os
import re
import shutil
import sys
import tarfile
import zipfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import torch
from PIL import Image

from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, seconds, show, timed
from shapebeam.base.device import choose_device, fast_precision
from shapebeam.base.outputs import tar_bytes
from shapebeam.generated import generate
from shapebeam.geometry.raster import portrait
from shapebeam.model.embedding import read_network
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.model.scn.tuned import TunedSCN

_ONLY_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}


def _ingest(bench: Bench, source: object, *options: object) -> float:
    return timed(*SHAPEBEAM, "ingest", source, "--out", bench.fresh("out"), *options)


def _yardstick(bench: Bench, archive: Path, style: str = "tuned", script: Path | None = None) -> float:
    options = "--style", style, "--device", choose_device("auto").type
    return timed(sys.executable, script or bench.shared / "tools/yardstick.py", archive, bench.fresh("out"), *options)


def yardstick(bench: Bench, style: str = "tuned") -> None:
    archive = bench.archive(20_000)
    ours, theirs = _ingest(bench, archive), _yardstick(bench, archive, style)
    show(f"20,000 images: seconds, the {style} yardstick's, ratio", ours, theirs, theirs / ours)


def plain_yardstick(bench: Bench) -> None:
    yardstick(bench, "loop")


def avx2(bench: Bench) -> None:
    """Both sides are held to the instructions of an older processor, and so to float32."""
    archive, script = bench.archive(20_000), bench.work / "yardstick.py"
    # It would still see the processor's bfloat16, and be slowed by emulating it.
    script.write_text((bench.shared / "tools/yardstick.py").read_text().replace('_bf16"', '_withheld"'))
    with mock.patch.dict(os.environ, _ONLY_AVX2):
        ours, theirs = _ingest(bench, archive), _yardstick(bench, archive, script=script)
    show("20,000 images with AVX2 alone: seconds, the tuned yardstick's, ratio", ours, theirs, theirs / ours)


def collection_photos(bench: Bench) -> None:
    """The photos and scans of single objects, repeated until there are 2,000."""
    with zipfile.ZipFile(bench.data("collection_pictures")) as source:
        names = [name for name in source.namelist() if re.fullmatch(r"(?!nuclei)\w+/photos/.+", name)]
        files = [(f"{i}/{name}", source.read(name)) for i, name in enumerate(islice(cycle(names), 2000))]
    (archive := bench.work / "photos.tar").write_bytes(tar_bytes(files))
    ours, masks = _ingest(bench, archive), bench.work / "masks.tar"
    cutting, rest = timed(sys.executable, "-m", "benchmarks.grabcut", archive, masks), _yardstick(bench, masks)
    show("2,000 photos: seconds, GrabCut's, the tuned yardstick's, ratio", ours, cutting, rest, (cutting + rest) / ours)


@torch.inference_mode()
def forward(bench: Bench) -> None:
    torch.set_num_threads(1)
    device, scn = choose_device("auto"), read_network(ModelFiles(GENERAL)).scn
    views = torch.rand(288 if device.type == "cpu" else 18_432, 32, 32, device=device)
    tuned, eager = TunedSCN(scn, device, fast_precision(device)), scn.to(device)

    def run_eager(pieces: int) -> None:
        for some in views.chunk(pieces):
            eager(some[:, None]).cpu()

    steps = views.to(fast_precision(device)).chunk(2 if device.type == "cpu" else 1)
    plain = len(views) / min(seconds(partial(run_eager, pieces), 10) for pieces in (1, 2, 8))
    ours = len(views) / seconds(lambda: [tuned(step).cpu() for step in steps], 30)
    show("SCN views a second: eager float32, tuned, ratio", round(plain), round(ours), ours / plain)


def memory(bench: Bench) -> None:
    for count in (10_000, 100_000):
        if not (packed := bench.work / f"{count}.tar.gz").exists():
            with bench.archive(count).open("rb") as source, gzip.open(packed, "wb", 1) as target:
                shutil.copyfileobj(source, target)
        peak, took = peak_memory([*SHAPEBEAM, "ingest", packed, "--out", bench.fresh("out"), "--workers", 2])
        show(f"One .tar.gz of {count:,} images: peak GB, images a second", peak, count / took)


def workers(bench: Bench) -> None:
    one, two = (_ingest(bench, bench.archive(20_000), "--runner", "dask", "--workers", count) for count in (1, 2))
    show("20,000 images on Dask: 1 worker, 2, ratio", one, two, one / two)


def small(bench: Bench) -> None:
    folder = bench.fresh("ten")
    with tarfile.open(bench.archive(2000)) as tar:
        tar.extractall(folder, islice(tar, 10), filter="data")
    show("10 images, whole process", min(_ingest(bench, folder) for _ in range(3)))
    query = next(folder.rglob("*.png"))
    show("search, from a cold start", min(timed(*SHAPEBEAM, "search", bench.work / "out", query) for _ in range(3)))
    show("--help", min(timed(*SHAPEBEAM, "--help") for _ in range(3)))


def photos(bench: Bench) -> None:
    """12-megapixel JPEGs of an object on a backdrop, with a sensor's noise."""
    folder, rng, count = bench.fresh("photos"), np.random.default_rng(0), 600
    folder.mkdir()
    for i in range(count):
        if i < 6:
            cover = np.pad(portrait(generate(i, 0, 1000), 3000, 400), ((0, 0), (500, 500)))[..., None] > 127
            mottle = cv2.resize(rng.normal(0, 18, (60, 80, 3)), (4000, 3000))
            pixels = np.where(cover, mottle + np.array([160, 90, 50]), 200) + rng.normal(0, 4, mottle.shape)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer := io.BytesIO(), "JPEG", quality=92)
            (folder / f"{i}.jpg").write_bytes(buffer.getvalue())
        else:
            (folder / f"{i}.jpg").hardlink_to(folder / f"{i % 6}.jpg")
    decode = (
        "import glob, sys; from concurrent.futures import ThreadPoolExecutor as T; from PIL import Image; import os;"
        "list(T(os.cpu_count()).map(lambda p: Image.open(p).load() and None, glob.glob(sys.argv[1] + '/*')))"
    )
    ours, theirs = _ingest(bench, folder), timed(sys.executable, "-c", decode, folder)
    show(f"{count} photos of 12 megapixels: ingest, Pillow's decoding alone, ratio", ours, theirs, theirs / ours)


if __name__ == "__main__":
    main(yardstick, plain_yardstick, avx2, collection_photos, forward, memory, workers, small, photos)
