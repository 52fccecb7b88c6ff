"""Each labelled shape as a query among the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress
from shapebeam.base.threads import in_threads
from shapebeam.learning.data import Labelled, model_in
from shapebeam.learning.tuning import all_distances, tune_method
from shapebeam.matching.methods import fused, method_weights
from shapebeam.schemas.evaluation import Mistake, Retrieval
from shapebeam.searching.ranking import GalleryInMemory, Ranker, Ranking
from shapebeam.splitting.splits import sample

_ALL_PAIRS = 2500  # Up to this many shapes, a method compares all pairs and owes nothing to the index.
_QUERIES, _MOST_HITS = 2500, 200
MISTAKES = 24


def _rankings(data: Labelled, how: Ranking, device: str) -> Iterator[tuple[int, Array]]:
    """Each query, and all the shapes in the order found. Those that are not rescored follow by vector."""
    features = data.features
    if how.method and how.candidates is None and len(features) <= _ALL_PAIRS:
        terms = method_weights(how.method, how.tuning)
        distances = fused([all_distances(name, features, how.tuning) for name in terms], list(terms.values()))
        # Shapes are stored class by class, so ties must not be left in that order.
        ties = np.broadcast_to(np.random.default_rng(0).random(len(features)), distances.shape)
        yield from enumerate(np.lexsort((ties, distances)))
        return
    gallery = GalleryInMemory(features.shapes, features["embedding"])
    ranker = Ranker(gallery, lambda: model_in(data.model, device))

    def ranked(row: int) -> tuple[int, Array]:
        vector = features["embedding"][row]
        order, _ = gallery.nearest(vector, len(features))
        # As many hits as the bull's-eye score counts.
        wanted = min(2 * int((data.labels == data.labels[row]).sum()), _MOST_HITS)
        depth = how.candidates or how.depth(wanted)
        first, _ = ranker.rank(features.shapes.take(np.array([row])), vector, depth, replace(how, candidates=depth))
        return row, np.r_[first, order[~np.isin(order, first)]]

    yield from in_threads(ranked, sample(np.zeros(len(features), int), _QUERIES).tolist())


def measure_retrieval(
    data: Labelled, how: Ranking, tests: list[Array] | None, tune: bool, apart: bool, device: str, progress: Progress
) -> Retrieval:
    """Within each of the `tests`, or among all the shapes. With `apart`, a query's own group is no hit."""
    runs, mistakes = list[Array](), list[Mistake]()
    for test in tests or [np.ones(len(data.labels), bool)]:
        rows = np.flatnonzero(test)
        if tune and how.method:
            train = data.take(np.flatnonzero(~test))
            how = replace(how, tuning=tune_method(how.method, train.features, train.labels))
        part, scores = data.take(rows) if tests else data, []
        for done, (row, order) in enumerate(_rankings(part, how, device), 1):
            others = order[part.groups[order] != part.groups[row]]
            same = part.labels[others if apart else order] == part.labels[row]
            if same.sum() > (not apart):
                scores.append(_scores(same, part.labels[others] == part.labels[row]))
                if not runs and len(others) and part.labels[others[0]] != part.labels[row]:
                    label, given = (data.classes[part.labels[i]] for i in (row, others[0]))
                    mistakes.append(
                        Mistake(
                            member=part.members[row],
                            label=label,
                            given=given,
                            score=scores[-1][2],
                            row=rows[row],
                            other_row=rows[others[0]],
                        )
                    )
            progress("Searching", done, min(len(rows), _QUERIES))
        if not scores:
            raise ShapebeamError("too few labels: no shape has another of its class to find")
        runs.append(np.r_[len(scores), np.sum(scores, axis=0)])
    queries, bulls_eye, hits, precision, *curve = np.mean(runs, axis=0)
    return Retrieval(
        method=how.method or f"rank {how.rank}",
        queries=round(queries),
        bulls_eye=100 * bulls_eye / queries,
        top_10_hits=hits,
        mean_average_precision=100 * precision / queries,
        precision_by_recall=tuple(100 * value / queries for value in curve),
        mistakes=tuple(sorted(mistakes, key=lambda mistake: mistake.score)[:MISTAKES]),
    )


def _scores(same: Array, same_among_others: Array) -> list[float]:
    """The bull's-eye and the top 10 count the query itself, as the papers do. Precision never does."""
    ranks = np.flatnonzero(same_among_others) + 1
    precisions = np.arange(1, len(ranks) + 1) / ranks if len(ranks) else np.ones(1)
    curve = precisions[np.ceil(np.arange(1, 11) * len(precisions) / 10).astype(int) - 1]
    return [same[: 2 * same.sum()].sum() / same.sum(), same[:10].sum(), precisions.mean(), *curve]
