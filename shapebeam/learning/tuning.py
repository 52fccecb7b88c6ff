"""Learning a matcher's settings from labelled shapes."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.threads import in_threads
from shapebeam.learning.optimiser import climb, rank_points
from shapebeam.matching.cid import tolerance
from shapebeam.matching.methods import VECTORS, Tuning, box_terms, euclidean, fused, matcher, parse_method
from shapebeam.model.features import Features
from shapebeam.splitting.splits import sample

_ROWS = 1000
_PAIRWISE_ROWS = 250  # For the matchers that align contours.


def tune_method(method: str, features: Features, labels: Array) -> dict[str, tuple[float, ...]]:
    """The box descriptor's weights, CID's tolerances and the weights of a sum, as far as `method` has them."""
    terms = parse_method(method)
    rows = sample(labels, _ROWS if set(terms) == {"boxes"} else _PAIRWISE_ROWS)
    features, same = features.take(rows), labels[rows, None] == labels[rows]
    tuning: dict[str, tuple[float, ...]] = {}
    if "boxes" in terms:
        parts = box_terms(features["boxes"][:, None], features["boxes"])
        weights = climb(lambda weights: rank_points(parts @ weights.astype(np.float32), same), np.ones(10), 20)
        tuning["boxes"] = tuple(weights / weights.mean())
    distances = {name: all_distances(name, features, tuning) for name in terms}
    for name in terms.keys() & {"cid1", "cid2"}:
        others = ~np.eye(len(rows), dtype=bool)
        tuning[name] = (tolerance(distances[name][same & others], distances[name][~same]),)
    if len(terms) > 1:
        start = np.array(list(terms.values()))
        weights = climb(lambda weights: rank_points(fused(list(distances.values()), list(weights)), same), start, 10)
        tuning["+".join(terms)] = tuple(weights / weights.sum())
    return tuning


def all_distances(name: str, features: Features, tuning: Tuning) -> Array:
    """Between every two shapes. Each pair is matched once, as the matchers are symmetric or very nearly so."""
    chosen = None if name in VECTORS else matcher(name, tuning)
    prepared = chosen.prepare(features.shapes) if chosen else features[name]
    distances = np.zeros((len(prepared), len(prepared)), np.float32)
    measure = chosen.distances if chosen else euclidean
    to_later_rows = in_threads(lambda row: measure(prepared[row], prepared[row + 1 :]), range(len(prepared) - 1))
    for row, values in enumerate(to_later_rows):
        distances[row, row + 1 :] = values
    symmetric: Array = distances + distances.T
    return symmetric
