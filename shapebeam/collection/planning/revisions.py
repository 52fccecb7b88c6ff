"""Which parts must be written again: to drop rows, relabel them, compute them anew or merge small files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array, runs
from shapebeam.collection.receipts import NamedByWork
from shapebeam.collection.store import Store
from shapebeam.descriptors import column_of
from shapebeam.schemas.manifest import FORMAT, Part, Recipe
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import MODEL_COLUMNS

_SMALL_PART = 128
_MOST_SMALL_PARTS = 8
_MERGED_PART = 1024


class Remnant(NamedTuple):
    """What remains of a part."""

    part: Part
    dropped: bytes = b""
    """A bit for each row, or nothing if all remain."""

    @classmethod
    def without(cls, part: Part, positions: Array) -> "Remnant":
        return cls(part, np.packbits(np.bincount(positions, minlength=part.rows)).tobytes())

    @property
    def rows(self) -> int:
        return self.part.rows - int.from_bytes(self.dropped).bit_count()

    def read(self, store: Store) -> list[pa.Table]:
        dropped = np.unpackbits(np.frombuffer(self.dropped or b"\0", np.uint8), count=self.part.rows)
        table = store.table(self.part)
        return [table[run] for run in runs(dropped == 0)]


@dataclass(frozen=True)
class Revision(NamedByWork):
    """A task: make one part out of stored ones, without their sources."""

    remnants: tuple[Remnant, ...]
    recipe: Recipe
    sources: tuple[tuple[str, Source], ...] = ()
    """For naming the rows anew: each source by the location that the rows have now."""
    stale: tuple[str, ...] = ()
    """Columns to leave out, for later stages to compute again."""
    compute: bool = False

    @property
    def seconds(self) -> float:
        cost = 0.002 if "embedding" in self.stale else 3e-4 if self.compute else 2e-5
        return cost * sum(remnant.part.rows for remnant in self.remnants)

    @property
    def continues(self) -> Part | None:
        """The one part whose place in a shard this takes, if its vectors stay the same."""
        return self.remnants[0].part if len(self.remnants) == 1 and "embedding" not in self.stale else None


class Stored(NamedTuple):
    """A part as it is now."""

    remnant: Remnant
    recipe: Recipe
    """What its rows were computed with."""
    sources: Mapping[str, Source]
    """If any of its rows must be labelled anew: each of their sources as it will be, by the location that they name."""
    is_settled: bool = False
    """Whether it is in a large shard, which merging it would disturb."""


def plan_revisions(parts: Sequence[Stored], recipe: Recipe) -> list[Part | Revision]:
    """The new version's parts, in order: each as it is, or as the task that makes it."""
    plan: list[Part | Revision] = []
    small: dict[int, Remnant] = {}
    for remnant, computed_with, sources, is_settled in parts:
        if not remnant.rows:
            continue
        if computed_with != recipe:
            stale = _stale_columns(computed_with, recipe)
            plan.append(Revision((remnant,), recipe, tuple(sources.items()), stale, compute=True))
            continue
        if not sources and remnant.rows < _SMALL_PART and (remnant.dropped or not is_settled):
            small[len(plan)] = remnant
        stays = not (sources or remnant.dropped) and remnant.part.format == FORMAT
        plan.append(remnant.part if stays else Revision((remnant,), recipe, tuple(sources.items())))
    if len(small) <= _MOST_SMALL_PARTS:
        return plan
    ends = accumulate(remnant.rows for remnant in small.values())
    groups = groupby(zip(ends, small.values(), strict=True), lambda item: item[0] // _MERGED_PART)
    merged = [Revision(tuple(remnant for _, remnant in group), recipe) for _, group in groups]
    return [item for at, item in enumerate(plan) if at not in small] + [*merged]


def _stale_columns(old: Recipe, new: Recipe) -> tuple[str, ...]:
    descriptors = tuple(column_of(spec) for spec in old.descriptors if spec not in new.descriptors)
    return descriptors if (old.model, old.views) == (new.model, new.views) else descriptors + MODEL_COLUMNS
