"""Which rows a run drops, and whether it may."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapebeam.arrays import Array
from shapebeam.collection.census import Census, codes
from shapebeam.collection.ledger import Place
from shapebeam.collection.store import Store
from shapebeam.errors import ShapebeamError
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.tables import Failure

_HANDFUL = 5
_SHARE = 0.1


@dataclass(frozen=True)
class Changes:
    census: Census
    """The old parts, then the new."""
    dropped: Array
    collisions: list[Failure]
    added: int
    changed: int
    removed: int


def reconcile(store: Store, old: Census, new: Census, replaced: set[Place]) -> Changes:
    """The rows of `replaced` files go. So does any other row that a newer one of the same origin follows."""
    census = old + new
    dropped = np.zeros(len(census.rows), bool)
    dropped[: len(old.rows)] = np.isin(old.rows["place"], codes(replaced))
    collisions = _settle_repeated_ids(store, census, dropped)
    fresh = new.rows[~dropped[len(old.rows) :]]
    _, before, after = np.intersect1d(old.rows["id"], fresh["id"], assume_unique=True, return_indices=True)
    changed = int(np.count_nonzero(old.rows["content"][before] != fresh["content"][after]))
    removed = int(dropped[: len(old.rows)].sum()) - len(before)
    return Changes(census, dropped, collisions, len(fresh) - len(after), changed, removed)


def _settle_repeated_ids(store: Store, census: Census, dropped: Array) -> list[Failure]:
    ids, counts = np.unique(census.rows["id"][~dropped], return_counts=True)
    repeated = np.isin(census.rows["id"], ids[counts > 1]) & ~dropped
    holders: dict[int, tuple[int, tuple[object, ...]]] = {}
    collisions, start = [], 0
    for part, involved in zip(census.parts, census.by_part(repeated), strict=True):
        if involved.any():
            table = store.table(part, ["id", "file", "source", "member", "repeat", "page", "object"]).filter(involved)
            for at, row in zip((start + np.flatnonzero(involved)).tolist(), table.to_pylist(), strict=True):
                identity, file, *origin = row.values()
                earlier, holder = holders.setdefault(identity, (at, tuple(origin)))
                if holder != tuple(origin):
                    dropped[at] = True
                    reason = f"its id is already that of {holder[1]} in {holder[0]}; rename the file"
                    collisions.append(Failure(row["source"], file, row["member"], "write", Reason.ID_COLLISION, reason))
                elif earlier != at:
                    dropped[earlier], holders[identity] = True, (at, holder)
        start += part.rows
    return collisions


def check_losses(old: Census, changes: Changes, locations: Sequence[str], failures: Sequence[Failure]) -> None:
    """Refuse to lose much of any source. A row that lives on under another name is not lost."""
    rows, dropped = changes.census.rows, changes.dropped
    fresh = rows[len(old.rows) :][~dropped[len(old.rows) :]]
    lost = (
        dropped[: len(old.rows)]
        & ~np.isin(old.rows["id"], fresh["id"])
        & ~np.isin(old.rows["content"], fresh["content"])
    )
    names = dict(zip(codes(locations).tolist(), locations, strict=True))
    for code, count in zip(*np.unique(old.rows["source"][lost], return_counts=True), strict=True):
        total = np.count_nonzero(old.rows["source"] == code)
        if code in names and count > max(_HANDFUL, _SHARE * total):
            failed = sum(failure.source == names[code] for failure in failures)
            raise ShapebeamError(
                f"this run would drop {count} of the {total} rows of {names[code]}"
                + f", where {failed} files now fail" * bool(failed)
                + "; nothing was committed. If that is right, pass --allow-drop"
            )
