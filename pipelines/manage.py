"""Changes to a collection that need no source: commit, forget, move, roll back and repair."""

from datetime import UTC, datetime
from typing import Unpack

from shapebeam.collection import commit as commits
from shapebeam.collection.check import Finding, check
from shapebeam.collection.receipts import pending
from shapebeam.collection.store import Store
from shapebeam.errors import ShapebeamError
from shapebeam.pipelines.jobs import run_job
from shapebeam.pipelines.runner import Runner, RunOptions
from shapebeam.pipelines.update import CollectionOptions, Update
from shapebeam.schemas.manifest import FORMAT, Manifest
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source
from shapebeam.sources.options import Locations, locations, stamped, with_folder_labels
from shapebeam.sources.read import required
from shapebeam.sources.scan import Scan
from shapebeam.storage import Location, locate


def commit(collection: Location, **options: Unpack[RunOptions]) -> Report:
    """Index and publish what `WriteFeatures` has written to a collection since the last commit."""
    store = Store.at(collection)
    receipts = pending(store)

    def attempt(base: Manifest | None) -> Report:
        found = {name: receipt for name in receipts.names() if (receipt := receipts.find(name))}
        recipes = {receipt.recipe for receipt in found.values()} | ({base.recipe} if base else set())
        if len(recipes) != 1:
            mixed = "the pending rows and the collection differ in model, descriptors or views"
            raise ShapebeamError(mixed if recipes else f"nothing has been written to {store.location}")
        written = {source.location: source for receipt in found.values() for source in receipt.sources}
        sources = written | {source.location: source for source in (base.sources if base else ())}
        settings: CollectionOptions = {}
        for receipt in list(found.values())[:1]:
            assert receipt.recipe
            descriptors = ["none", *receipt.recipe.descriptors]
            settings = {
                "descriptors": descriptors,
                "views": receipt.recipe.views,
                "model": None if base else receipt.model_location,
            }
        with Update("commit", store, base, runner, list(sources.values()), settings) as update:
            update.read()
            update.tally.receipts += found.values()
            report = update.finish()
        store.delete(list(map(receipts.path, found)))
        return report

    with Runner(options) as runner:
        return run_job("commit", store, attempt)


def forget(collection: Location, sources: Locations, **options: Unpack[RunOptions]) -> Report:
    """Drop sources and their rows from a collection. Earlier versions keep them until they expire."""
    store, named = Store.at(collection), locations(sources)

    def attempt(base: Manifest | None) -> Report:
        base = base or store.current()
        gone = {_recorded(base, location).location for location in named}
        rest = with_folder_labels(stamped([source for source in base.sources if source.location not in gone]))
        with Update("forget", store, base, runner, rest, {}) as update:
            update.ledger.forget(gone)
            return update.finish()

    with Runner(options) as runner:
        return run_job("forget", store, attempt)


def move(collection: Location, source: Location, to: Location, **options: Unpack[RunOptions]) -> Report:
    """Record that a source is now somewhere else. Its rows keep their ids."""
    store, old, new = Store.at(collection), locate(source), locate(to)

    def follow(location: str) -> str:
        """Catalogues and annotations within the source have moved with it."""
        return new + location[len(old) :] if location.startswith(old + "/") else location

    def attempt(base: Manifest | None) -> Report:
        base = base or store.current()
        if any(source.location == new for source in base.sources):
            raise ShapebeamError(f"{new} is a source of this collection already")
        before = _recorded(base, old)
        moved = before.replaced(
            location=new,
            labelling=before.labelling.replaced(labels=tuple(map(follow, before.labelling.labels))),
            selection=before.selection.replaced(masks=before.selection.masks and follow(before.selection.masks)),
        )
        next(required(Scan(moved)))
        sources = with_folder_labels(stamped([moved if source is before else source for source in base.sources]))
        with Update("move", store, base, runner, sources, {}) as update:
            return update.finish()

    with Runner(options) as runner:
        return run_job("move", store, attempt)


def _recorded(manifest: Manifest, location: str) -> Source:
    for source in manifest.sources:
        if source.location == location:
            return source
    raise ShapebeamError(f"{location} is not a source of this collection; `shapebeam status` lists them")


def rollback(collection: Location, version: int | None = None) -> Report:
    """Make an earlier version current again, by default the one before. The rollback is itself a version."""
    store, started = Store.at(collection), datetime.now(UTC)

    def attempt(base: Manifest | None) -> Report:
        base, kept = base or store.current(), store.versions()
        wanted = base.version - 1 if version is None else version
        if wanted not in kept:
            raise ShapebeamError(f"there is no version {wanted} to go back to; kept are {', '.join(map(str, kept))}")
        old = store.manifest(wanted)
        if lost := next((file.path for file in old.files() if not store.exists(file.path)), None):
            raise ShapebeamError(f"version {wanted} is not whole: {lost} is lost")
        manifest = old.replaced(
            format=FORMAT, version=base.version + 1, created=datetime.now(UTC), action=f"rollback to {wanted}"
        )
        commits.commit(store, base, manifest)
        commits.publish(store, manifest)
        return Report(
            action="rollback",
            outcome="committed",
            started=started,
            seconds={"total": (datetime.now(UTC) - started).total_seconds()},
            version=manifest.version,
            rows=manifest.rows,
            labels=manifest.labels,
            **manifest.shapes.summary(),
        )

    return run_job("rollback", store, attempt)


def verify(collection: Location, *, repair: bool = False, **options: Unpack[RunOptions]) -> list[Finding]:
    """What is wrong with a collection's current version, after any repair.

    `repair` builds lost or damaged shards again from the table, and restores the plain folders.
    """
    store = Store.at(collection)
    findings = check(store, store.current())
    if not (repair and findings and all(finding.repairable for finding in findings)):
        return findings

    def attempt(base: Manifest | None) -> Report:
        base = base or store.current()
        with Update("repair", store, base, runner, base.sources, {}) as update:
            store.delete([finding.path for finding in findings])
            return update.finish(frozenset(finding.path for finding in findings if finding.path.startswith("store/")))

    with Runner(options) as runner:
        run_job("repair", store, attempt)
    return check(store, store.current())
