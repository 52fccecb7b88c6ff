"""Recording corrections, and committing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location, locate
from shapebeam.collection.corrections.journal import read_corrections, record, waiting_edits
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.curating.from_masks import changes_in_masks
from shapebeam.curating.from_sheet import changes_in_sheet
from shapebeam.curating.listing import listed_corrections
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.options import CollectionOptions, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.sources.kinds import suffix_of

_SHEETS = ("csv", "tsv", "txt", "xlsx", "xlsm", "xls", "ods", "parquet")


@dataclass(frozen=True)
class Correcting:
    edit: str | None
    """The name by which all of it can be undone. None if nothing was changed."""
    shapes: int
    unmatched: list[str]
    """Lines or masks with changes, for which no shape was found."""
    report: Report


def correct(collection: Location, file: Location, *, progress: Progress = silent, **options: Any) -> Correcting:
    """Record what was changed in a sheet from `export`, or in a folder of masks for some of the pictures."""
    check_keywords(options, RunOptions)
    opened, location = Collection(collection), locate(file)
    found = (changes_in_sheet if suffix_of(location) in _SHEETS else changes_in_masks)(opened, location)
    if found.unmatched and not found.changes:
        raise ShapebeamError(f"no shape was found for {found.unmatched[0]}, and nothing else has changed")
    edit = record(opened.store, found.changes).name if found.changes else None
    return Correcting(edit, len(found.changes), found.unmatched, commit_edits(opened.store, options, progress))


def corrections(
    collection: Location, *, undo: Sequence[str] | str = (), progress: Progress = silent, **options: Any
) -> pa.Table:
    """A row for each correction, the oldest first, after taking back the edits that `undo` names."""
    check_keywords(options, RunOptions)
    store, names = Store.at(collection), [undo] if isinstance(undo, str) else list(undo)
    if names:
        check_edits(store, names)
        record(store, {}, names)
        commit_edits(store, options, progress)
    return pa.Table.from_pylist(listed_corrections(store))


def check_edits(store: Store, names: Sequence[str]) -> None:
    known = {edit.name for edit in waiting_edits(store)} | {c.edit for c in read_corrections(store, store.current())}
    if unknown := next((name for name in names if name not in known), None):
        raise ShapebeamError(f"there is no edit {unknown!r}; `shapebeam corrections` lists them")


def commit_edits(store: Store, options: dict[str, Any], progress: Progress = silent) -> Report:
    """Make a version with the edits that wait. Any other job on the collection would take them along too."""

    def attempt(transaction: Transaction) -> Result:
        base = transaction.current()
        with (
            Plan(store, base, base.sources, CollectionOptions(), as_recorded=True) as plan,
            Work(transaction, plan, runner, progress) as work,
        ):
            return work.commit()

    with Runner(RunOptions.among(options)) as runner:
        return Transaction("correct", store).run(attempt)
