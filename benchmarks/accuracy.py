"""The accuracy of the shipped model, with default settings, on shapes as stored and turned at random."""

import io
import zipfile
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

import shapebeam
from benchmarks.common import Bench, main, show
from shapebeam.base.progress import silent
from shapebeam.evaluation.protocols import turned_at_random
from shapebeam.evaluation.retrieval import measure_retrieval
from shapebeam.learning.data import Labelled, read_labelled
from shapebeam.model.embedding import Model, read_network
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.searching.ranking import Ranking


def _both(bench: Bench, name: str, task: str, figure: str, **options: Any) -> None:
    results = (
        shapebeam.evaluate(bench.collection(name), task=task, turned=turned, **options) for turned in (False, True)
    )
    show(
        f"{name} {figure} {' '.join(map(str, options.values()))}",
        *(getattr(getattr(result, task), figure) for result in results),
    )


def _bulls_eye(data: Labelled, vectors: np.ndarray) -> float:
    features = replace(data.features, known={"embedding": vectors / np.linalg.norm(vectors, axis=1, keepdims=True)})
    return measure_retrieval(
        replace(data, features=features), Ranking("vector"), None, False, False, "cpu", silent
    ).bulls_eye


def search(bench: Bench) -> None:
    for name, figure in (("mpeg7", "bulls_eye"), ("kimia216", "top_10_hits"), ("flavia_outlines", "bulls_eye")):
        for method in ("scn", "contour"):
            _both(bench, name, "retrieval", figure, method=method)
        for rank in ("vector", "match", "diffusion")[: 3 if name == "mpeg7" else 2]:
            _both(bench, name, "retrieval", figure, rank=rank)


def classification(bench: Bench) -> None:
    for name, split in (("mpeg7", "50/50"), ("swedish_leaf_outlines", "25/50")):
        for features in ("scn", "contour,signatures", None):
            _both(bench, name, "classification", "accuracy", split=split, repeats=10, features=features)


def dinov2(bench: Bench) -> None:
    from training.teacher import dinov2

    data = turned_at_random(read_labelled(bench.collection("flavia_outlines"), []), 0)
    features = dinov2(list(data.features.shapes), 224, torch.bfloat16)
    readings = [features[:, :384], features, features - features.mean(0)]
    show(
        "Flavia turned: DINOv2-small class token, with patches, centred", *(_bulls_eye(data, each) for each in readings)
    )
    show("Flavia turned: embedding", _bulls_eye(data, data.features["embedding"]))


def agreement(bench: Bench) -> None:
    """Of the tuned path with the published network in float32."""
    data, network = read_labelled(bench.collection("mpeg7"), []), read_network(ModelFiles(GENERAL))
    tuned = Model(network).embed(data.features.shapes)
    plain = Model(network, "cpu", torch.float32)
    plain.scn = lambda views: network.scn(views[:, None])
    exact = plain.embed(data.features.shapes)
    centre = exact.scn.mean(0)
    for name, a, b in (
        ("centred SCN output", tuned.scn - centre, exact.scn - centre),
        ("embedding", tuned.embedding, exact.embedding),
    ):
        cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        show(f"First percentile of the cosine, {name}", f"{np.percentile(cosines, 1):.5f}")
    show("Bull's-eye: tuned, float32", _bulls_eye(data, tuned.embedding), _bulls_eye(data, exact.embedding))


def finds_itself(bench: Bench) -> None:
    """Each MPEG-7 picture, turned, mirrored and rescaled by 0.5 to 2, as a query."""
    rng, queries = np.random.default_rng(0), bench.work / "turned.zip"
    with zipfile.ZipFile(bench.data("mpeg7")) as source, zipfile.ZipFile(queries, "w") as target:
        for name in source.namelist():
            mask, scale = np.asarray(Image.open(source.open(name)).convert("L"))[:, ::-1], 2 ** rng.uniform(-1, 1)
            side = int(np.hypot(*mask.shape) * scale) + 8
            matrix = cv2.getRotationMatrix2D((mask.shape[1] / 2, mask.shape[0] / 2), rng.uniform(0, 360), scale)
            matrix[:, 2] += side / 2 - np.array(mask.shape[::-1]) / 2
            Image.fromarray(cv2.warpAffine(mask, matrix, (side, side)) > 127).save(buffer := io.BytesIO(), "PNG")
            target.writestr(name, buffer.getvalue())
    for rank in ("vector", "match"):
        answers = shapebeam.search(bench.collection("mpeg7"), queries, k=3, rank=rank)
        found = [answer.member in [hit.member for hit in answer.hits] for answer in answers]
        show(f"The original is in the first 3 hits, {rank}", 100 * float(np.mean(found)))


if __name__ == "__main__":
    main(search, classification, dinov2, agreement, finds_itself)
