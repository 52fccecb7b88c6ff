"""Which parts must be written again: to drop rows, rename them, compute them anew or merge small files."""

from collections.abc import Sequence

import numpy as np

from shapebeam.collection.census import codes
from shapebeam.collection.changes import Changes
from shapebeam.collection.parts import Revision
from shapebeam.collection.shards import SMALL_SHARD
from shapebeam.descriptors import column_of
from shapebeam.schemas.manifest import Manifest, Part, Recipe
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import MODEL_COLUMNS

_SMALL_PART = 128
_MOST_SMALL_PARTS = 8
_MERGED_PART = 1024


def plan_revisions(
    changes: Changes, base: Manifest | None, recipe: Recipe, sources: Sequence[Source]
) -> list[Part | Revision]:
    """The new version's parts, in order: each as it is, or as the task that makes it."""
    census, old_count = changes.census, len(base.features) if base else 0
    now = {source.key: source for source in sources}
    before = [(source, now[source.key]) for source in (base.sources if base else ()) if source.key in now]
    by_location = {source.location: source for source in sources} | {old.location: new for old, new in before}
    by_code = dict(zip(codes(by_location).tolist(), by_location.items(), strict=True))
    renamed = set(codes(old.location for old, new in before if old.naming != new.naming).tolist())
    outdated = base is not None and base.recipe != recipe
    stale = _stale_columns(base.recipe, recipe) if base and outdated else ()
    settled = {path for shard in (base.shards if base else ()) if shard.rows > SMALL_SHARD for path in shard.parts}

    plan: list[Part | Revision] = []
    small: list[tuple[Part, tuple[int, ...]]] = []
    small_at: list[int] = []
    each = zip(census.parts, census.by_part(changes.dropped), census.by_part(census.rows["source"]), strict=True)
    for i, (part, dropped, owners) in enumerate(each):
        if dropped.all():
            continue
        piece, present = (
            (part, tuple(np.flatnonzero(dropped).tolist())),
            set(np.unique(owners[~dropped]).tolist()),
        )
        rename, compute = i < old_count and bool(present & renamed), i < old_count and outdated
        if not (rename or compute) and (~dropped).sum() < _SMALL_PART and (piece[1] or part.path not in settled):
            small.append(piece)
            small_at.append(len(plan))
        naming = tuple(sorted(by_code[code] for code in present)) if rename else ()
        revise = rename or compute or piece[1]
        plan.append(Revision((piece,), recipe, naming, stale * compute, compute) if revise else part)
    if len(small) <= _MOST_SMALL_PARTS:
        return plan
    merged = set(small_at)
    return [item for at, item in enumerate(plan) if at not in merged] + _merged(small, recipe)


def _merged(pieces: list[tuple[Part, tuple[int, ...]]], recipe: Recipe) -> list[Part | Revision]:
    groups = np.cumsum([part.rows - len(dropped) for part, dropped in pieces]) // _MERGED_PART
    return [Revision(tuple(pieces[i] for i in np.flatnonzero(groups == group)), recipe) for group in np.unique(groups)]


def _stale_columns(old: Recipe, new: Recipe) -> tuple[str, ...]:
    descriptors = tuple(column_of(spec) for spec in old.descriptors if spec not in new.descriptors)
    return descriptors + MODEL_COLUMNS * ((old.model, old.views) != (new.model, new.views))
