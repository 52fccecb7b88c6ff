"""The copies that people have of their pictures."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.common import Bench

KINDS = ("jpeg30", "jpeg75", "jpeg95", "half", "double", "turned", "turned-cut", "mirrored", "padded", "cropped")
_SEED = 1  # Settings were chosen on other copies than these.
_OWN_ZIPS = {"eth80": "eth80_sample", "ecssd": "ecssd100", "mpeg7": "mpeg7"}
SETS = ("eth80", "coffee_leaves", "ecssd", "otoliths", "staged", "herbarium", "butterflies", "amphorae", "mpeg7")


def pictures(bench: Bench, name: str) -> Iterator[Image.Image]:
    """MPEG-7 has copies of its own, so only two shapes of each class are taken, from either end."""
    with zipfile.ZipFile(bench.data(_OWN_ZIPS.get(name, "collection_pictures"))) as archive:
        start = "" if name == "mpeg7" else "photos/" if name in _OWN_ZIPS else f"{name}/photos/"
        members = sorted(m for m in archive.namelist() if m.startswith(start) and m.endswith(("jpg", "png", "gif")))
        for member in [m for m in members if m.endswith(("-1.gif", "-12.gif", "-01.gif"))] if not start else members:
            yield Image.open(io.BytesIO(archive.read(member))).convert("L" if name == "mpeg7" else "RGB")


def _copy(image: Image.Image, kind: str, rng: np.random.Generator) -> Image.Image:
    is_mask, (width, height) = image.mode == "L", image.size
    method = Image.Resampling(rng.choice([0, 2, 3] if is_mask else [2, 3]))
    fill = "black" if is_mask else str(rng.choice(["black", "white"]))
    if kind in ("half", "double"):
        factor = 2 if kind == "double" else 0.5
        return image.resize((round(width * factor), round(height * factor)), method)
    if kind.startswith("turned"):  # A mask's corners cannot be cut without cutting its shape.
        return image.rotate(rng.uniform(0, 360), method, expand=is_mask or kind == "turned", fillcolor=fill)
    left, top, right, bottom = (rng.uniform(0.3, 1, 4) * np.array([width, height] * 2)).tolist()
    if kind == "padded":
        return ImageOps.expand(image, (int(left / 5), int(top / 5), int(right / 5), int(bottom / 5)), fill)
    if kind == "cropped":
        return image.crop(
            image.getbbox() if is_mask else (left / 20, top / 20, width - right / 20, height - bottom / 20)
        )
    return ImageOps.mirror(image) if kind == "mirrored" else image


def with_copies(bench: Bench, name: str) -> Path:
    """A folder for each picture of a set, with its lossless master and its copies. Half of the edited ones are JPEG."""
    if (folder := bench.work / "copies" / name).exists():
        return folder
    unfinished = bench.fresh("copies/unfinished")
    for number, image in enumerate(pictures(bench, name)):
        rng, own = np.random.default_rng([_SEED, number]), unfinished / f"{number:03}"
        own.mkdir(parents=True)
        image.save(own / "master.png", compress_level=1)
        for kind in KINDS:
            copy = _copy(image, kind, rng)
            if kind.startswith("jpeg") or rng.random() < 0.5:
                copy.save(own / f"{kind}.jpg", quality=int(kind[4:]) if kind.startswith("jpeg") else 85)
            else:
                copy.save(own / f"{kind}.png", compress_level=1)
    return unfinished.rename(folder)
