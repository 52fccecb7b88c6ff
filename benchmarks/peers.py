"""Descriptors and matchers against the libraries that have them, and the index against autofaiss."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import cv2
import faiss
import mahotas
import numpy as np
import pyefd
from skimage import measure

from benchmarks.common import Bench, main, seconds, show, timed
from benchmarks.million import sweep
from shapebeam.collection.snapshot import Collection
from shapebeam.descriptors import REGISTRY, compute
from shapebeam.generated import generate
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.matcher import Matcher
from shapebeam.matching.methods import matcher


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


_CONTRIB = """
import sys, time, cv2, numpy
cv2.setNumThreads(1)
query, *others = numpy.load(sys.argv[1])[:, :, None]
extractor, started = cv2.createShapeContextDistanceExtractor(12, 5), time.perf_counter()
extractor.setIterations(1)
[extractor.computeDistance(query, other) for other in others]
print((time.perf_counter() - started) / len(others))
"""


def matchers(bench: Bench) -> None:
    """One query against many, from the polygons. OPENCV_CONTRIB_PYTHON names an environment with that wheel."""
    shapes = [generate(species, 0) for species in range(256)]
    np.save(
        points := bench.work / "contours.npy", (100 * Shapes.of(shapes[:64]).contours(100) + 300).astype(np.float32)
    )
    python = os.environ.get("OPENCV_CONTRIB_PYTHON", sys.executable)
    peers = {
        "hu": seconds(lambda: [cv2.matchShapes(shapes[0][0], s[0], cv2.CONTOURS_MATCH_I2, 0) for s in shapes]) / 256,
        "shape_context": float(subprocess.check_output([python, "-c", _CONTRIB, points])),
    }
    packed = Shapes.of(shapes)

    def match(how: Matcher) -> None:
        prepared = how.prepare(Shapes(packed.points, packed.ring_starts, packed.shape_starts))
        how.distances(prepared[0], prepared)

    for name in ("hu", "shape_context", "inner_distance", "boxes", "cid1", "cid2"):
        ours = seconds(partial(match, matcher(name, {}))) / len(shapes)
        show(
            f"{name}: microseconds a pair, times its peer's speed",
            ours * 1e6,
            *[peers.get(name, 0) / ours][: name in peers],
        )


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
    sweep(bench, "autofaiss", faiss.read_index(str(folder / "index")))


if __name__ == "__main__":
    main(descriptors, matchers, autofaiss)
