"""From a piece to the shapes that it may be part of, in three steps that each look closer at fewer places."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapebeam.base.arrays import Array, compiled, one_blas_thread
from shapebeam.collection.snapshot import Collection
from shapebeam.fragments import arcs, fitting
from shapebeam.fragments.index import UNRELATED, ArcIndex, Pairs, every_pair, outlines
from shapebeam.fragments.piece import Piece
from shapebeam.geometry.contour import resample

_PLACES = 2400  # How many are tried roughly, unless the user says.
_FEW = 3000  # No more shapes than this are all compared.
_PLACES_A_SHAPE, _CLOSE_LOOKS = 6, 100
_FINE_POINTS, _STEP = 384, 8  # A close look takes so many points of a shape, and every eighth of the piece.
# For the rough and the close look: the reach of each step, the stiffness, and the noise.
_ROUGH = np.array([0.08, 0.05, 0.03, 0.02]), 60.0, 0.01
_CLOSE = np.array([0.04, 0.025, 0.015, 0.01, 0.007, 0.007]), 15.0, 0.004
_KINSHIP = 0.2  # The most that a shape loses for being unlike those that the piece fits best.
_AS_GOOD = 0.02  # A shape whose score is lower by this much counts a third as much among those.


class Placement(NamedTuple):
    position: int
    score: float
    fitting: float
    """The share of the piece's edge that lies on the shape's outline."""
    angle: float
    mirrored: bool
    points: Array
    """The piece's edge in the shape's coordinates."""


class FragmentFinder:
    def __init__(self, collection: Collection, few: int = _FEW) -> None:
        self._collection, self._few, self._index = collection, few, ArcIndex(collection)

    def find(self, piece: Piece, k: int, allowed: Array | None = None, places: int | None = None) -> list[Placement]:
        """The best `k`, each in its best place. `allowed` are the positions to choose from, in rising order."""
        if not len(self._collection if allowed is None else allowed):
            return []
        lines, is_mirrored = piece.ways()
        smooth, spans = piece.smoothed(lines), arcs.spans_of_piece(piece.is_open)
        with one_blas_thread():
            pairs = self._pairs(arcs.describe(smooth, spans), allowed, piece.is_open)
        chosen = _likeliest(pairs, spans, max(places or _PLACES, _PLACES_A_SHAPE * k))
        positions, (ways, our_arcs) = pairs.positions[chosen], np.divmod(pairs.asked[chosen], len(spans))

        shapes, wholes = np.unique(positions, return_inverse=True)
        theirs = self._outlines(shapes)
        poses = _first_poses(smooth, ways, spans[our_arcs], theirs, wholes, arcs.SPANS[pairs.stored[chosen]])
        scores, _ = _fit(smooth, 4, ways, theirs, wholes, poses, piece.is_open, *_ROUGH)

        order = np.argsort(-scores, kind="stable")
        kept = np.union1d(order[:_CLOSE_LOOKS], _firsts(order, positions)[:k])
        positions, ways, poses = positions[kept], ways[kept], poses[kept]
        shapes, wholes = np.unique(positions, return_inverse=True)
        theirs, middles, radii = self._fine_outlines(shapes)
        scores, shares = _fit(lines, _STEP, ways, theirs, wholes, poses, piece.is_open, *_CLOSE)

        scores -= _KINSHIP * _strangeness(self._collection.vectors(positions), scores)

        found = []
        for i in _firsts(np.argsort(-scores, kind="stable"), positions)[:k].tolist():
            points = middles[wholes[i]] + radii[wholes[i]] * fitting.moved(lines[ways[i], ::4], poses[i])
            angle = round(-float(np.degrees(np.angle(poses[i, 0]))), 1) % 360
            pose = angle, bool(is_mirrored[ways[i]]), np.c_[points.real, points.imag].astype(np.float32)
            found.append(Placement(int(positions[i]), max(float(scores[i]), 0.0), float(shares[i]), *pose))
        return found

    def _pairs(self, vectors: Array, allowed: Array | None, is_open: bool) -> Pairs:
        if len(self._collection) <= self._few:
            positions = np.arange(len(self._collection)) if allowed is None else allowed
        elif allowed is not None and len(allowed) <= self._few:
            positions = allowed
        else:
            return self._index.near_pairs(vectors, allowed)
        return every_pair(vectors, positions, self._outlines(positions), len(arcs.SPANS) if is_open else arcs.LONG)

    def _outlines(self, positions: Array) -> Array:
        return self._all_outlines[positions] if len(self._collection) <= self._few else self._read(positions)

    @cached_property
    def _all_outlines(self) -> Array:
        return self._read(np.arange(len(self._collection)))

    def _read(self, positions: Array) -> Array:
        return np.concatenate([outlines(page, rows) for page, rows in self._collection.by_page(positions)])

    def _fine_outlines(self, positions: Array) -> tuple[Array, Array, Array]:
        """With a radius of 1, and the middles and radii that they had."""
        rings = [resample(shape[0].astype(np.float64), _FINE_POINTS, 0) for shape in self._collection.shapes(positions)]
        lines = np.stack(rings).view(np.complex128)[..., 0]
        middles, radii = lines.mean(1), lines.std(1) + 1e-30
        return (lines - middles[:, None]) / radii[:, None], middles, radii


def _likeliest(pairs: Pairs, spans: Array, count: int) -> Array:
    """Long arcs that are unusually alike, of shapes that have several such. Each shape comes a few times at most."""
    usual = np.sqrt(pairs.usual * UNRELATED)
    evidence = np.log((usual + 0.01) / (pairs.distances + 0.01)) * np.sqrt(spans[pairs.asked % len(spans), 1])
    order = _firsts(np.argsort(-evidence), pairs.positions * len(arcs.SPANS) + pairs.stored)
    shapes = pairs.positions[order]
    of_shape = np.bincount(shapes, evidence[order].clip(0))[shapes]
    order = order[np.argsort(-(evidence[order] + of_shape * pairs.backing))]

    shapes = pairs.positions[order]
    by_shape = np.argsort(shapes, kind="stable")
    rank_in_shape = np.arange(len(order)) - np.searchsorted(shapes[by_shape], shapes[by_shape])
    return np.asarray(order[np.sort(by_shape[rank_in_shape < _PLACES_A_SHAPE])[:count]])


def _strangeness(embeddings: Array, scores: Array) -> Array:
    """How unlike each shape is to those that the piece fits best. A chance fit is seldom of their kind."""
    kind = np.exp((scores - scores.max()) / _AS_GOOD) @ embeddings
    return np.asarray(1 - embeddings @ kind / (np.linalg.norm(kind) + 1e-30)).clip(0)


def _firsts(order: Array, keys: Array) -> Array:
    """`order` without the places whose key has come before."""
    return np.asarray(order[np.sort(np.unique(keys[order], return_index=True)[1])])


@compiled
def _first_poses(ours: Array, ways: Array, spans: Array, theirs: Array, wholes: Array, their_spans: Array) -> Array:
    poses = np.zeros((len(ways), 3), np.complex128)
    for i in range(len(ways)):
        poses[i, 0], poses[i, 2] = arcs.laying(ours[ways[i]], spans[i], theirs[wholes[i]], their_spans[i])
    return poses


@compiled
def _fit(
    ours: Array,
    step: int,
    ways: Array,
    theirs: Array,
    wholes: Array,
    poses: Array,
    is_open: bool,
    reaches: Array,
    stiffness: float,
    noise: float,
) -> tuple[Array, Array]:
    """Settle each of the poses, by every `step`th point of the piece. Returns their scores and the shares that fit."""
    pieces = [fitting.edge_of(line, is_open)[:, ::step].copy() for line in ours]
    edges = [fitting.edge_of(line, False) for line in theirs]
    scores, shares = np.empty(len(poses)), np.empty(len(poses))
    for i in range(len(poses)):
        fitting.settle(pieces[ways[i]], edges[wholes[i]], poses[i], reaches, stiffness)
        scores[i], shares[i] = fitting.judge(pieces[ways[i]], edges[wholes[i]], poses[i], is_open, noise)
    return scores, shares
