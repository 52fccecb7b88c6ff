"""Comparing shapes with each other as a search would."""

from typing import Any, NamedTuple

import numpy as np

from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location
from shapebeam.geometry.shapes import Shapes
from shapebeam.inputs.items import Inputs
from shapebeam.library.models import OpenModel, open_model
from shapebeam.library.reading import Reading
from shapebeam.matching.overlay import poses
from shapebeam.searching.ranking import GalleryInMemory, Ranker, Ranking

_STEP = 1024  # Shapes that are matched at once, which bounds the memory.


class Comparison(NamedTuple):
    """Numbers for one pair of shapes. For more, arrays with an axis for each side that has several."""

    score: Any
    """1 for the same shape, and less the more they differ."""
    angle: Any
    """Degrees counter-clockwise by which the first, mirrored first if need be, is turned to lie like the second."""
    mirrored: Any


def compare(
    a: Inputs,
    b: Inputs,
    *,
    rank: str = "match",
    method: str | None = None,
    model: Location | None = None,
    device: str = "auto",
    **options: Any,
) -> Comparison:
    """Each shape of `a` with each shape of `b`: what `search` would give for `a` in a collection of `b`.

    `rank`, `method` and `model` are as for `search`, and the inputs and other options as for `silhouette`.
    """
    if rank == "diffusion":
        raise UsageError("diffusion ranks shapes among their neighbours in a collection; use 'match' or 'vector'")
    first, second = (Reading(side, "raise", device, options) for side in (a, b))
    opened = open_model(model, device)
    how = Ranking(rank, method, tuning=opened.predictor.card.tuning)
    ours, theirs = (Shapes.of([one.shape for one in side.shapes(one_each=True)]) for side in (first, second))
    found = _all_pairs(ours, theirs, opened, how)
    if first.is_single and second.is_single:
        return Comparison(*(matrix.item() for matrix in found))
    chosen = tuple(0 if side.is_single else slice(None) for side in (first, second))
    return Comparison(*(matrix[chosen] for matrix in found))


def _all_pairs(ours: Shapes, theirs: Shapes, opened: OpenModel, how: Ranking) -> Comparison:
    size = len(ours), len(theirs)
    scores, angles, mirrored = np.empty(size), np.empty(size), np.empty(size, bool)
    vectors = opened.vectors(ours)["embedding"]
    for start in range(0, len(theirs), _STEP):
        columns = np.arange(start, min(start + _STEP, len(theirs)))
        some = theirs.take(columns)
        ranker = Ranker(GalleryInMemory(some, opened.vectors(some)["embedding"]), lambda: opened.predictor.model)
        for row, shape in enumerate(ours):
            query = Shapes.of([shape])
            order, ordered = ranker.rank(query, vectors[row], len(some), how)
            scores[row, columns[order]] = ordered
            angles[row, columns], mirrored[row, columns] = poses(query, some)
    return Comparison(scores.clip(max=1).round(4), angles, mirrored)
