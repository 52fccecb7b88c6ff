"""Changing which sources a collection has: `forget` and `move`."""

from typing import Any

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location, locate
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.sources import moved
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.options import CollectionOptions, Locations, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source
from shapebeam.sources.finding import required
from shapebeam.sources.scan import Scan
from shapebeam.stages.sources import locations


def forget(
    collection: Location, sources: Locations, *, allow_drop: bool = False, progress: Progress = silent, **options: Any
) -> Report:
    """Drop sources and their rows from a collection. Earlier versions keep them until they expire."""
    check_keywords(options, RunOptions)
    store, named = Store.at(collection), locations(sources, of_memory=True)

    def attempt(transaction: Transaction) -> Result:
        base = transaction.current()
        gone = {source.location for source in _recorded(base, named)}
        rest = [source for source in base.sources if source.location not in gone]
        with (
            Plan(store, base, rest, CollectionOptions(allow_drop=allow_drop)) as plan,
            Work(transaction, plan, runner, progress) as work,
        ):
            plan.ledger.forget(gone)
            return work.commit()

    with Runner(RunOptions.among(options)) as runner:
        return Transaction("forget", store).run(attempt)


def move(
    collection: Location,
    source: Location,
    to: Location,
    *,
    allow_drop: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Record that a source is now somewhere else, with any catalogues and masks that moved along. Its ids stay."""
    check_keywords(options, RunOptions)
    store, old, new = Store.at(collection), locate(source), locate(to)

    def attempt(transaction: Transaction) -> Result:
        base = transaction.current()
        if any(source.location == new for source in base.sources):
            raise ShapebeamError(f"{new} is a source of this collection already")
        (before,) = _recorded(base, [old])
        next(required(Scan(Source(location=new, key=new))))
        sources = [moved(source, new) if source is before else source for source in base.sources]
        with (
            Plan(store, base, sources, CollectionOptions(allow_drop=allow_drop)) as plan,
            Work(transaction, plan, runner, progress) as work,
        ):
            return work.commit()

    with Runner(RunOptions.among(options)) as runner:
        return Transaction("move", store).run(attempt)


def _recorded(manifest: Manifest, named: list[str]) -> list[Source]:
    recorded = {source.location: source for source in manifest.sources}
    if unknown := next((location for location in named if location not in recorded), None):
        raise ShapebeamError(f"{unknown} is not a source of this collection; `shapebeam status` lists them")
    return [recorded[location] for location in named]
