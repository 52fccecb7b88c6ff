"""The matchers that `--method` names, alone or in a weighted sum."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from shapebeam import descriptors
from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.descriptors.corners import corners
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.cid import cid
from shapebeam.matching.contexts import context_distances
from shapebeam.matching.matcher import Matcher

VECTORS = ("embedding", "scn", "contour")
"""The embedding, and the parts of it that come from SCN and from the contour."""
Tuning = Mapping[str, Sequence[float]]
"""Learned weights for `boxes` or for a sum such as `fourier+boxes`, and tolerances for `cid1` and `cid2`."""


def parse_method(method: str) -> dict[str, float]:
    """`shape_context=0.7+boxes=0.3` to each name's share."""
    weights = {}
    for term in method.lower().split("+"):
        name, _, weight = (part.strip() for part in term.partition("="))
        column, colon, setting = name.partition(":")
        name = column.replace("-", "_") + colon + setting
        if name not in (*VECTORS, "cid1", "cid2") and descriptors.column_of(name) not in descriptors.REGISTRY:
            names = ", ".join([*VECTORS, *descriptors.REGISTRY, "cid1", "cid2", "cascade"])
            raise UsageError(f"there is no method {name!r}; choose from {names}")
        try:
            weights[name] = float(weight or 1)
        except ValueError:
            weights[name] = 0
        if not 0 < weights[name] < np.inf:
            raise UsageError(f"the weight of {name} must be a positive number")
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def method_weights(method: str, tuning: Tuning) -> dict[str, float]:
    """Learned weights, where they are for the same sum and the method gives none of its own."""
    terms = parse_method(method)
    learned = tuning.get("+".join(terms)) if len(terms) > 1 and "=" not in method else None
    return dict(zip(terms, learned, strict=True)) if learned else terms


def matcher(name: str, tuning: Tuning) -> Matcher:
    """Any name but those in VECTORS, which need a model."""
    if name in ("cid1", "cid2"):
        return Matcher("corner points", corners, lambda query, others: cid(query, others, int(name[-1]))[:, 0])
    if name in ("shape_context", "inner_distance"):
        return Matcher(name, partial(descriptors.compute, name), context_distances)
    if name == "boxes":
        weights = np.array(tuning.get("boxes", [1] * 10))
        return Matcher(
            name, partial(descriptors.compute, name), lambda query, others: box_terms(query, others) @ weights
        )
    if name == "corners":
        return matcher("cid1", tuning)
    descriptors.choose_descriptors(name)
    return Matcher(name, partial(comparable, name), euclidean)


def comparable(spec: str, shapes: Shapes) -> Array:
    return descriptors.REGISTRY[descriptors.column_of(spec)].comparable(descriptors.compute(spec, shapes))


def euclidean(query: Array, candidates: Array) -> Array:
    distances: Array = np.linalg.norm(candidates - query, axis=1)
    return distances


def box_terms(a: Array, b: Array) -> Array:
    """Each feature's part in the box dissimilarity, before it is weighed."""
    terms: Array = np.abs(a - b) / (a + b) / a.shape[-1]
    return terms


def fused(distances: Sequence[Array], weights: Sequence[float]) -> Array:
    """Methods have scales of their own, so in a sum each is first divided by its mean over the candidates."""
    if len(distances) == 1:
        return distances[0]
    scaled = [weight * d / (d.mean(-1, keepdims=True) + 1e-12) for d, weight in zip(distances, weights, strict=True)]
    total: Array = np.sum(scaled, axis=0)
    return total
