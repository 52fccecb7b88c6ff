"""What deserves a look: doubtful cut-outs, labels that the neighbours contradict, and shapes unlike any other."""

from collections.abc import Iterable
from typing import NamedTuple

import faiss
import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location
from shapebeam.collection.corrections.journal import read_corrections
from shapebeam.collection.filters import Filter
from shapebeam.collection.snapshot import Collection
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.corrections import State
from shapebeam.schemas.tables import DOUBTFUL

REASONS = ("doubtful silhouette", "neighbours have another label", "unlike any other")
_NEIGHBOURS = 10
_REACH = 0.1  # A neighbour that is less alike than the nearest by this much counts a third.
_MOST_KNOWN = 20_000  # Labelled shapes that suggestions are drawn from.


class Concerns(NamedTuple):
    """Arrays with a value for each position."""

    scores: Array
    """From 0, for nothing to see, to 1."""
    reasons: Array
    suggestions: pa.Array


def review(collection: Location, *, k: int | None = None, where: Iterable[str] | str | None = None) -> pa.Table:
    """The shapes that deserve a look, the worst first, each with its `score`, its `reason` and any `suggestion`.

    `k` limits how many are listed.
    """
    if k is not None and k < 1:
        raise UsageError("-k is 1 or more")
    opened, chosen = Collection(collection), Filter.parse(where)
    found = concerns(opened)
    positions = worst_first(found, opened.matching(chosen) if chosen else np.arange(len(opened)))[:k]
    table = opened.table(["id", "source", *PLACE, "label"]).take(positions)
    added = {"score": found.scores[positions].round(3), "reason": pa.array(REASONS).take(found.reasons[positions])}
    return pa.table(
        added
        | {"suggestion": found.suggestions.take(positions)}
        | dict(zip(table.column_names, table.columns, strict=True))
    )


def worst_first(found: Concerns, positions: Array) -> Array:
    positions = positions[found.scores[positions] > 0]
    return positions[np.argsort(-found.scores[positions], kind="stable")]


def concerns(collection: Collection) -> Concerns:
    table = collection.table(["label", "confidence"])
    if not len(table):
        return Concerns(np.zeros(0), np.zeros(0, int), pa.array([], pa.string()))
    labels = table["label"].combine_chunks().dictionary_encode()
    codes, (neighbours, cosines) = labels.indices.fill_null(-1).to_numpy(), collection.neighbours(_NEIGHBOURS)
    of_labels, instead = _contradicted(codes, neighbours, cosines)
    # A label that someone has set or confirmed by hand is not questioned again.
    settled = [
        c.target.id
        for c in read_corrections(collection.store, collection.manifest)
        if c.change.label and c.state == State.APPLIED
    ]
    of_labels[np.isin(collection.ids, settled)] = 0
    confidence = table["confidence"].to_numpy()
    of_cutting = np.where(confidence < DOUBTFUL, 0.9 - 0.8 * confidence, 0)
    scores = np.stack([of_cutting, of_labels, _isolated(cosines[:, 0])])
    reasons = scores.argmax(0)
    suggestions = labels.dictionary.take(pa.array(instead, mask=(reasons != 1) | (instead < 0)))
    return Concerns(scores.max(0), reasons, suggestions)


def _votes(codes: Array, cosines: Array) -> tuple[Array, Array, Array]:
    """For neighbours with these labels: each one's weight, the label that wins, and its share."""
    weights = np.exp((cosines - cosines.max(1, keepdims=True)) / _REACH) * (codes >= 0)
    weights /= weights.sum(1, keepdims=True) + 1e-9
    support = np.stack([(weights * (codes == codes[:, [i]])).sum(1) for i in range(codes.shape[1])], 1)
    return weights, np.take_along_axis(codes, support.argmax(1)[:, None], 1)[:, 0], support.max(1)


def _contradicted(codes: Array, neighbours: Array, cosines: Array) -> tuple[Array, Array]:
    theirs = np.where(neighbours >= 0, codes[neighbours], -1)
    weights, winner, share = _votes(theirs, cosines)
    own = (weights * (theirs == codes[:, None])).sum(1)
    # The only shape of its class has no neighbour that could agree. Far neighbours say little.
    has_fellows = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)
    nearness = np.clip(cosines[:, 0] / np.median(cosines[:, 0]), 0, 1) ** 2
    return np.where(has_fellows, np.clip(share - own, 0, 1) * nearness, 0), winner


def _isolated(nearest: Array) -> Array:
    """By how much further its nearest neighbour is than that of nine shapes in ten."""
    gaps = np.sqrt(np.clip(1 - nearest, 1e-6, None))
    return np.asarray(np.clip(0.6 * (gaps / max(np.quantile(gaps, 0.9), 0.2) - 1.3), 0, 0.6))


def suggestions(collection: Collection, positions: Array, known: Array, labels: Array) -> tuple[Array, Array]:
    """A label for each of these positions and how sure it is, from the `labels` of those that are `known`."""
    chosen = np.random.default_rng(0).permutation(len(known))[:_MOST_KNOWN]
    names, codes = np.unique(labels[chosen], return_inverse=True)
    vectors = collection.vectors(known[chosen])
    cosines, found = faiss.knn(
        collection.vectors(positions), vectors, min(_NEIGHBOURS, len(chosen)), faiss.METRIC_INNER_PRODUCT
    )
    _, winner, share = _votes(codes[found], cosines)
    return names[winner], share * cosines[:, 0].clip(0, 1)
