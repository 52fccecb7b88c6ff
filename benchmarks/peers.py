"""Descriptors against the libraries that have them, and the index against autofaiss."""

import os
import sys
from collections.abc import Callable

import cv2
import faiss
import mahotas
import numpy as np
import pyefd
from skimage import measure

from benchmarks.common import Bench, main, seconds, show, timed
from benchmarks.million import sweep
from shapebeam.collection.reader import Collection
from shapebeam.descriptors import REGISTRY, compute
from shapebeam.generated import generate
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.shapes import Shapes
from shapebeam.scn.canvas import canvases


def descriptors(bench: Bench) -> None:
    """Each peer is handed its input ready made; ours start from the stored polygons."""
    shapes = [generate(species, 0) for species in range(256)]
    closed = [np.r_[shape[0], shape[0][:1]].astype(float) for shape in shapes]
    small, masks = canvases(Shapes.of(shapes)), [(portrait(shape, 256) > 127).astype(int) for shape in shapes]
    wanted = ("solidity", "perimeter", "eccentricity", "extent", "euler_number")
    peers: dict[str, Callable[[], object]] = {
        "hu": lambda: [cv2.HuMoments(cv2.moments(shape[0])) for shape in shapes],
        "zernike": lambda: [mahotas.features.zernike_moments(picture, 32, 12) for picture in small],
        "elliptic_fourier": lambda: [pyefd.elliptic_fourier_descriptors(ring, 10, True) for ring in closed],
        "measures": lambda: [measure.regionprops_table(mask, properties=wanted) for mask in masks],
    }
    packed = Shapes.of(shapes)
    for name in REGISTRY:
        ours = seconds(lambda: compute(name, Shapes(packed.points, packed.ring_starts, packed.shape_starts)))  # noqa: B023
        ratio = [seconds(peers[name], 1) / ours] if name in peers else []
        show(f"{name}: microseconds a shape, times its peer's speed", ours / len(shapes) * 1e6, *ratio)


def autofaiss(bench: Bench) -> None:
    """After `benchmarks.million`, with AUTOFAISS_PYTHON naming an environment that has autofaiss."""
    collection, folder = Collection(bench.work / "million"), bench.work / "autofaiss"
    if not (folder / "index").exists():
        (folder / "vectors").mkdir(parents=True, exist_ok=True)
        np.save(folder / "vectors/all.npy", np.concatenate([page.vectors for page in collection.pages]))
        budget = sum(shard.index.size for shard in collection.manifest.shards)
        build = (
            f"import autofaiss; autofaiss.build_index('{folder}/vectors', '{folder}/index', '{folder}/info.json', "
            f"max_index_memory_usage='{budget}B', current_memory_available='8G', verbose=20)"
        )
        show("autofaiss builds in seconds", timed(os.environ.get("AUTOFAISS_PYTHON", sys.executable), "-c", build))
    sweep(bench, "autofaiss", faiss.read_index(str(folder / "index")), collection.ids)


if __name__ == "__main__":
    main(descriptors, autofaiss)
