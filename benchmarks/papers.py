"""The five papers' results, each by its own protocol."""

import time
from typing import Any

import cv2
import numpy as np

import shapebeam
from benchmarks.common import Bench, main, show
from shapebeam.base.progress import silent
from shapebeam.descriptors.box import box_features
from shapebeam.descriptors.corners import corners
from shapebeam.evaluation.classification import wilks_lambda
from shapebeam.evaluation.protocols import repeated_splits
from shapebeam.evaluation.retrieval import measure_retrieval
from shapebeam.geometry.contour import resample
from shapebeam.geometry.rings import Shape, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.learning.data import read_labelled
from shapebeam.learning.tuning import all_distances, tune_method
from shapebeam.matching.cid import cid
from shapebeam.searching.ranking import Ranking


def _classified(bench: Bench, name: str, **options: Any) -> Any:
    return shapebeam.evaluate(bench.collection(name), task="classification", **options).classification


def _retrieved(bench: Bench, name: str, **options: Any) -> Any:
    return shapebeam.evaluate(bench.collection(name), task="retrieval", **options).retrieval


def _scn(bench: Bench, name: str) -> None:
    started = time.perf_counter()
    found = _classified(bench, name, classifier="scn", from_scratch=True, split="70/30", repeats=3)
    show(f"SCN from scratch, {name}: a view, pooled", found.view_accuracy, found.accuracy)
    show(
        "  precision, recall, F1; minutes a split",
        found.precision,
        found.recall,
        found.f1,
        (time.perf_counter() - started) / 180,
    )


def scn_mpeg7(bench: Bench) -> None:
    _scn(bench, "mpeg7")


def scn_leaves(bench: Bench) -> None:
    _scn(bench, "swedish_leaf_outlines")


def boxes(bench: Bench) -> None:
    data = read_labelled(bench.collection("mpeg7"), ["boxes"])
    show("Wilks' lambda of the box descriptor, MPEG-7", wilks_lambda(data.features["boxes"], data.labels).round(3))
    show("  before scaling", wilks_lambda(box_features(data.features.shapes), data.labels).round(3))
    for tune in (False, True):
        found = _classified(bench, "mpeg7", classifier="svm", tune=tune, repeats=10)
        hits = _retrieved(bench, "mpeg7", method="boxes", split="50/50", tune=tune, repeats=10)
        show(
            f"Box descriptor, tuned={tune}: SVM, top-10 hits, bull's-eye",
            found.accuracy,
            hits.top_10_hits,
            hits.bulls_eye,
        )


def boxes_among_all(bench: Bench) -> None:
    """The paper's tenth hit is right for half of the queries, which ten shapes a class would hardly allow."""
    data = read_labelled(bench.collection("mpeg7"), ["boxes"])
    plain, hits = all_distances("boxes", data.features, {}), []
    for test in repeated_splits(data, "50/50", 10, 0):
        train = data.take(np.flatnonzero(~test))
        tuned = all_distances("boxes", data.features, tune_method("boxes", train.features, train.labels))
        found = (data.labels[distances[test].argsort(1)[:, :10]] for distances in (plain, tuned))
        hits.append([(labels == data.labels[test, None]).sum() for labels in found])
    show("Box descriptor, the test half among all 1,400: top-10 hits untuned, tuned", *np.mean(hits, 0))


def contexts(bench: Bench) -> None:
    for method in ("shape_context", "shape_context=0.7+boxes=0.3"):
        show(f"Kimia-216 top-10 hits, {method}", _retrieved(bench, "kimia216", method=method).top_10_hits)
    # The paper learns the weights. Here they are learned on the MPEG-7 classes that Kimia-216 does not draw on.
    kimia, mpeg7 = (read_labelled(bench.collection(name), []) for name in ("kimia216", "mpeg7"))
    taken = {name.lower()[:4] for name in kimia.classes}
    apart = np.array([label for label, name in enumerate(mpeg7.classes) if name.lower()[:4] not in taken])
    others = mpeg7.take(np.flatnonzero(np.isin(mpeg7.labels, apart[::3])))
    tuning = tune_method(
        method := "shape_context+boxes", others.features, np.unique(others.labels, return_inverse=True)[1]
    )
    found = measure_retrieval(kimia, Ranking(method=method, tuning=tuning), None, False, False, "cpu", silent)
    show(f"Kimia-216 top-10 hits, fused by learned weights {np.round(tuning[method], 2)}", found.top_10_hits)


def inner_distance(bench: Bench) -> None:
    show("MPEG-7 bull's-eye, inner distance", _retrieved(bench, "mpeg7", method="inner_distance").bulls_eye)


def distance_statistics(bench: Bench) -> None:
    for name in ("distance_statistics", "fourier", "zernike", "curvature", "fractal", "css"):
        found = _classified(bench, "kimia216", classifier="lda", features=name, leave_one_out=True)
        show(f"Kimia-216 LDA leave-one-out, {name}", found.accuracy)


def cascade(bench: Bench) -> None:
    show(
        "Kimia-216 cascade leave-one-out",
        _classified(bench, "kimia216", classifier="cascade", leave_one_out=True).accuracy,
    )


def _worn(shape: Shape, corner: complex, rng: np.random.Generator) -> Shape:
    """With one corner smoothed away, then turned, rescaled, and given a pixel of noise."""
    ring = resample(shape[0].astype(np.float64), 256, 0)
    centred = (ring - ring.mean(0)).view(np.complex128)[:, 0]
    ring = np.roll(ring, 128 - np.abs(centred / np.sqrt(np.mean(np.abs(centred) ** 2)) - corner).argmin(), 0)
    blend = np.exp(-(((np.arange(256) - 128) / 12) ** 2))[:, None]
    ring = blend * cv2.GaussianBlur(ring, (1, 0), 1, sigmaY=10) + (1 - blend) * ring
    (ring,) = transformed([ring], rotation(rng.uniform(0, 360)) * rng.uniform(1, 2))
    return [ring + rng.uniform(-1, 1, ring.shape)]


def corner_correlation(bench: Bench) -> None:
    data, rng = read_labelled(bench.collection("kimia216"), []), np.random.default_rng(0)
    data = data.take(np.flatnonzero(np.count_nonzero(corners(data.features.shapes), axis=1) >= 3))
    plain = corners(data.features.shapes)
    worn = [
        _worn(shape, rng.choice(its[its != 0]), rng) for shape, its in zip(data.features.shapes, plain, strict=True)
    ]
    for variant in (1, 2):
        scores = np.array([cid(query, plain, variant)[:, 0] for query in corners(Shapes.of(worn))])
        same, different = np.diag(scores).mean(), scores[data.labels[:, None] != data.labels].mean()
        show(f"CID{variant} on {len(plain)} shapes: same, different, ratio", same, different, different / same)


if __name__ == "__main__":
    main(
        boxes,
        boxes_among_all,
        contexts,
        inner_distance,
        distance_statistics,
        cascade,
        corner_correlation,
        scn_mpeg7,
        scn_leaves,
    )
