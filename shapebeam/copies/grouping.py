"""Which rows are copies of one picture: re-encoded, turned, mirrored, rescaled or with other margins.

Rows are taken in turn, the largest first. Each is compared with the nearest leaders, and joins one or becomes one.
So the work grows with the rows however large a group is, and a gradual series does not chain into one group.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.judging import Prints, distance
from shapebeam.copies.keys import KEY_SIZE, keys_of
from shapebeam.copies.prints import codes_of, field_of, prints_of
from shapebeam.schemas.fingerprint import HAS_FILL, KINDS

_POSSIBLE = 2.0  # The distance up to which a row may be a copy.
_NEAREST = 8  # Leaders that a row is compared with, by each kind of view.
_KEY_REACH = 0.6
_CHUNK = 1024
_FEW = 30_000  # Up to this many rows, the nearest leaders are found exactly.


class Copies(NamedTuple):
    """Arrays with a value for each position of the collection."""

    leaders: Array
    """The position of a row that it is surely a copy of, or its own."""
    factors: Array
    """The scale and the turn that take its picture to its leader's, as a complex number."""
    possible: Array
    """Further pairs of positions that may be copies, if they were asked for."""
    prints: Prints | None

    def pairs(self) -> Array:
        """Of positions that are copies, or may be."""
        return np.concatenate([np.c_[np.arange(len(self.leaders)), self.leaders], self.possible])


class _Leaders:
    """The keys of one kind of view, for the leaders so far."""

    def __init__(self, prints: Prints, kind: int, rows: Array) -> None:
        self._prints, self._kind = prints, kind
        rows = rows[self._has_view(rows)]
        if len(rows) <= _FEW:
            self._index = faiss.IndexIDMap(faiss.IndexFlatL2(KEY_SIZE))
            return
        lists = int(2 * len(rows) ** 0.5)
        self._index = faiss.index_factory(KEY_SIZE, f"IVF{lists},Flat")
        self._index.cp.niter, self._index.nprobe = 6, 6
        self._index.train(self.keys(np.random.default_rng(0).choice(rows, 40 * lists)))

    def _has_view(self, rows: Array) -> Array:
        return np.asarray(self._prints.starts[rows + 1] - self._prints.starts[rows] > self._kind)

    def keys(self, rows: Array) -> Array:
        """Far from every other key for a row without this kind of view."""
        keys = np.full((len(rows), KEY_SIZE), 1e3, np.float32)
        keys[self._has_view(rows)] = keys_of(
            self._prints.waves[self._prints.starts[rows[self._has_view(rows)]] + self._kind]
        )
        return keys

    def nearest(self, keys: Array) -> Array:
        """(rows, _NEAREST), with -1 where there are fewer."""
        found, wanted = np.full((len(keys), _NEAREST), -1), keys[:, 0] < 2
        if wanted.any() and self._index.ntotal:
            distances, rows = self._index.search(keys[wanted], _NEAREST)
            found[wanted] = np.where(distances < _KEY_REACH**2, rows, -1)
        return found

    def add(self, rows: Array, keys: Array) -> None:
        self._index.add_with_ids(keys[keys[:, 0] < 2], rows[keys[:, 0] < 2])


def find_copies(collection: Collection, cautious: bool = False) -> Copies:
    """To be `cautious` is to find the pairs that may be copies too."""
    leaders, factors = np.arange(len(collection)), np.ones(len(collection), complex)
    if not len(collection):
        return Copies(leaders, factors, np.empty((0, 2), np.int64), None)
    prints, table = prints_of(collection), collection.table(["sha256", "page", "object"])
    _, distinct, same = np.unique(codes_of(table), return_index=True, return_inverse=True)
    rows = distinct[_largest_first(prints, distinct)]
    kinds, links = [_Leaders(prints, kind, rows) for kind in KINDS], list[Array]()
    limit, threads = _POSSIBLE if cautious else 1.0, os.cpu_count() or 1
    with ThreadPoolExecutor(threads) as pool:
        for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            keys = np.stack([kind.keys(chunk) for kind in kinds], 1)
            near = np.stack([kind.nearest(keys[:, i]) for i, kind in enumerate(kinds)], 1)
            join = partial(_join, prints, limit=limit, leaders=leaders, factors=factors)
            links += pool.map(join, np.array_split(chunk, threads), np.array_split(near, threads))
            links.append(_join_within(prints, chunk, keys, limit, leaders, factors))
            for i, kind in enumerate(kinds):
                kind.add(chunk[leaders[chunk] == chunk], keys[leaders[chunk] == chunk, i])
    first = distinct[same]
    return Copies(leaders[first], factors[first], np.concatenate(links), prints)


def _largest_first(prints: Prints, rows: Array) -> Array:
    """Ties are broken by the content, so that the groups are the same wherever the files lie."""
    radius, quality = (field_of(prints, name)[rows] for name in ("radius", "quality"))
    content = prints.waves[prints.starts[rows], :, 1].reshape(len(rows), -1).astype(np.int64) @ 31 ** np.arange(8)
    has_fill = field_of(prints, "traits")[rows] & HAS_FILL
    return np.lexsort((content, -radius, -quality.astype(int), -np.floor(np.log2(radius) * 2), has_fill))


@compiled
def _join(prints: Prints, rows: Array, near: Array, limit: float, leaders: Array, factors: Array) -> Array:
    """Join each row to the first of its near leaders that it is a copy of. Returns the further pairs within `limit`."""
    links, count = np.empty((near.size, 2), np.int64), 0
    for i, row in enumerate(rows):
        for place in range(_NEAREST):
            for kind in range(near.shape[1]):
                other, is_free = near[i, kind, place], leaders[row] == row
                if other >= 0 and other != leaders[row] and (is_free or limit > 1):
                    far, factor = distance(prints, row, other, kind, limit)
                    if far <= 1 and is_free:
                        leaders[row], factors[row] = other, factor
                    elif far <= limit:
                        links[count, 0], links[count, 1] = row, other
                        count += 1
    return links[:count].copy()


@compiled
def _join_within(prints: Prints, rows: Array, keys: Array, limit: float, leaders: Array, factors: Array) -> Array:
    """The same against the leaders that come before each row in its own chunk."""
    kinds = keys.shape[1]
    links, count = np.empty((kinds * _NEAREST * len(rows), 2), np.int64), 0
    new, new_keys, found = np.empty(len(rows), np.int64), np.empty((kinds, KEY_SIZE, len(rows)), np.float32), 0
    for i, row in enumerate(rows):
        if leaders[row] == row or limit > 1:
            near = np.full((1, kinds, _NEAREST), -1)
            for kind in range(kinds):
                if keys[i, kind, 0] < 2:
                    places = _nearest(new_keys[kind], found, keys[i, kind])
                    near[0, kind, : len(places)] = new[places]
            own = _join(prints, rows[i : i + 1], near, limit, leaders, factors)
            links[count : count + len(own)] = own
            count += len(own)
        if leaders[row] == row:
            new[found], new_keys[:, :, found] = row, keys[i]
            found += 1
    return links[:count].copy()


@compiled
def _nearest(keys: Array, count: int, key: Array) -> Array:
    """The places of the nearest among the first `count` columns of `keys`."""
    squares = np.zeros(count, np.float32)
    for axis in range(KEY_SIZE):
        for i in range(count):
            squares[i] += (keys[axis, i] - key[axis]) ** 2
    places = np.empty(min(_NEAREST, count), np.int64)
    for place in range(len(places)):
        places[place] = squares.argmin()
        if squares[places[place]] > _KEY_REACH**2:
            return places[:place]
        squares[places[place]] = 1e9
    return places
