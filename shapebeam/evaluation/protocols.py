"""Which shapes are learned from and which are tested, and how they lie."""

from dataclasses import replace

import numpy as np
import safetensors.numpy

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape, fitted, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.trace import trace
from shapebeam.learning.data import Labelled, model_in
from shapebeam.matching.methods import VECTORS
from shapebeam.model.classifier import nearest_example
from shapebeam.model.features import Features
from shapebeam.model.files import CLASSIFIER, GENERAL, ModelFiles, has_learned_embedding
from shapebeam.splitting.splits import parse_split, split_groups

MOST_LEFT_OUT = 5000

SAME = 0.9995
"""The cosine of one shape's embeddings, one of them stored in 16 bits."""


def repeated_splits(data: Labelled, split: str, repeats: int, seed: int) -> list[Array]:
    """For each repeat, whether each shape is tested."""
    if len(shares := parse_split(split)) != 2 or repeats < 1:
        raise UsageError("evaluate takes a split of two sides, such as 70/30, and one repeat or more")
    orders = np.random.default_rng(seed).random((repeats, len(data.labels)))
    return _usable(data, [split_groups(data.labels, data.groups, shares, order) == 1 for order in orders])


def leave_one_out(data: Labelled) -> list[Array]:
    if len(groups := np.unique(data.groups)) > MOST_LEFT_OUT:
        raise UsageError(f"--leave-one-out takes up to {MOST_LEFT_OUT} groups; use --split")
    return _usable(data, [data.groups == group for group in groups])


def _usable(data: Labelled, tests: list[Array]) -> list[Array]:
    if not all(test.any() and len(np.unique(data.labels[~test])) > 1 for test in tests):
        raise ShapebeamError("too few labels: once copies and groups are kept together, there are not enough to split")
    return tests


def turned_at_random(data: Labelled, seed: int) -> Labelled:
    """Every shape turned and perhaps mirrored. Those from pictures are drawn and traced again, as a photo would be."""
    rng = np.random.default_rng([seed, 1])

    def turned(shape: Shape, traced: bool) -> Shape:
        shape = transformed(shape, rotation(rng.uniform(0, 360)) @ np.diag([rng.choice([-1, 1]), 1]))
        side = min(int(np.ptp(np.concatenate(shape), axis=0).max()), 1024) + 8
        return (traced and trace((draw(fitted(shape, side, 4), side, side) > 127).view(np.uint8))) or shape

    shapes = Shapes.of(list(map(turned, data.features.shapes, data.traced)))
    return replace(data, features=Features(shapes, data.features.embed))


def was_learned_from(data: Labelled) -> bool:
    """Whether the model that made the vectors has been taught the labels of some of these shapes."""
    if not has_learned_embedding(files := ModelFiles(data.model)):
        return False
    arrays, embedding = safetensors.numpy.load(files.contents[CLASSIFIER]), data.features["embedding"]
    steps = np.array_split(embedding, len(embedding) // 2048 + 1)
    return any((nearest_example(arrays, some) > SAME).any() for some in steps)


def with_general_model(data: Labelled, device: str) -> Labelled:
    descriptors = {name: values for name, values in data.features.known.items() if name not in VECTORS}
    features = Features(data.features.shapes, lambda some: model_in(GENERAL, device).embed(some).vectors(), descriptors)
    return replace(data, features=features, model=GENERAL)
