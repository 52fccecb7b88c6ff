"""Which parts must be written again: to drop rows, rename them, compute them anew or merge small files."""

from collections.abc import Sequence
from itertools import accumulate, groupby

from shapebeam.collection.changes import Changes
from shapebeam.collection.parts import Piece, Revision
from shapebeam.collection.shards import SMALL_SHARD
from shapebeam.descriptors import column_of
from shapebeam.schemas.manifest import FORMAT, Manifest, Part, Recipe
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import MODEL_COLUMNS

_SMALL_PART = 128
_MOST_SMALL_PARTS = 8
_MERGED_PART = 1024


def plan_revisions(
    changes: Changes, base: Manifest | None, recipe: Recipe, sources: Sequence[Source]
) -> list[Part | Revision]:
    """The new version's parts, in order: each as it is, or as the task that makes it."""
    old_count = len(base.features) if base else 0
    namings = _namings(changes, base.sources, sources) if base else {}
    outdated = base is not None and base.recipe != recipe
    stale = _stale_columns(base.recipe, recipe) if base and outdated else ()
    settled = {path for shard in (base.shards if base else ()) if shard.rows > SMALL_SHARD for path in shard.parts}

    plan: list[Part | Revision] = []
    small: dict[int, Piece] = {}
    for number, piece in enumerate(changes.pieces()):
        if not piece.rows:
            continue
        naming, compute = namings.get(number, ()), outdated and number < old_count
        if not (naming or compute) and piece.rows < _SMALL_PART and (piece.dropped or piece.part.path not in settled):
            small[len(plan)] = piece
        revise = naming or compute or piece.dropped or piece.part.format < FORMAT
        plan.append(Revision((piece,), recipe, naming, stale * compute, compute) if revise else piece.part)
    if len(small) <= _MOST_SMALL_PARTS:
        return plan
    ends = accumulate(piece.rows for piece in small.values())
    groups = groupby(zip(ends, small.values(), strict=True), lambda item: item[0] // _MERGED_PART)
    merged = [Revision(tuple(piece for _, piece in group), recipe) for _, group in groups]
    return [item for at, item in enumerate(plan) if at not in small] + [*merged]


def _namings(
    changes: Changes, before: Sequence[Source], after: Sequence[Source]
) -> dict[int, tuple[tuple[str, Source], ...]]:
    """For each old part whose rows get another source, label or fields: its sources, by their old locations."""
    by_key = {source.key: source for source in after}
    now = {old.location: by_key[old.key] for old in before if old.key in by_key}
    renamed = {old.location for old in before if old.location in now and old.naming != now[old.location].naming}
    return {
        number: tuple((location, now[location]) for location in locations)
        for number, locations in (changes.sources_by_part() if renamed else {}).items()
        if not renamed.isdisjoint(locations)
    }


def _stale_columns(old: Recipe, new: Recipe) -> tuple[str, ...]:
    descriptors = tuple(column_of(spec) for spec in old.descriptors if spec not in new.descriptors)
    return descriptors + MODEL_COLUMNS * ((old.model, old.views) != (new.model, new.views))
