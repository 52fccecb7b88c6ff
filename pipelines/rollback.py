"""Returning a collection to an earlier version."""

from collections import Counter
from datetime import UTC, datetime

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import silent
from shapebeam.base.storage import Location
from shapebeam.collection.corrections.journal import are_corrections_whole, read_corrections, write_corrections
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.schemas.corrections import State
from shapebeam.schemas.manifest import FORMAT, Manifest
from shapebeam.schemas.options import CollectionOptions, RunOptions
from shapebeam.schemas.reports import Report


def rollback(collection: Location, version: int | None = None) -> Report:
    """Make an earlier version current again, by default the one before. The rollback is itself a version.

    People's corrections stay as they are now, unless they are all that the two versions differ in.
    """
    store, wanted = Store.at(collection), version

    def attempt(transaction: Transaction) -> Result:
        nonlocal wanted
        base, kept = transaction.current(), store.versions()
        if wanted is None:  # It stays the one that the user meant, should another job commit meanwhile.
            wanted = base.version - 1
        if wanted not in kept:
            raise ShapebeamError(f"there is no version {wanted} to go back to; kept are {', '.join(map(str, kept))}")
        old = store.manifest(wanted)
        if lost := next((file.path for file in old.files() if not store.exists(file.path)), None):
            raise ShapebeamError(f"version {wanted} is not whole: {lost} is lost")
        transaction.action = f"rollback to {wanted}"
        old = old.replaced(format=FORMAT, version=base.version, keep_days=base.keep_days)
        if old.corrections != base.corrections and are_corrections_whole(store, base):
            if not _differ_only_in_corrections(store, wanted, base):
                return _with_present_corrections(transaction, old)
            old = _with_later_edits_undone(store, old, base)
        manifest = old.replaced(version=base.version + 1, created=datetime.now(UTC), action=transaction.action)
        return transaction.commit_version(Result("committed", manifest))

    return Transaction("rollback", store).run(attempt)


def _differ_only_in_corrections(store: Store, version: int, base: Manifest) -> bool:
    old, since = store.manifest(version), (later for later in store.versions() if later > version)
    if (old.ledger, old.sources, old.recipe) == (base.ledger, base.sources, base.recipe):
        return True
    # Any commit rewrites the ledger of an older format.
    return all(store.manifest(later).action == "correct" for later in since)


def _with_present_corrections(transaction: Transaction, old: Manifest) -> Result:
    # These take long to import, and most rollbacks need no workers.
    from shapebeam.pipelines.engines.runner import Runner
    from shapebeam.pipelines.work import Work

    start = old.replaced(corrections=transaction.current().corrections or old.corrections)
    with (
        Runner(RunOptions()) as runner,
        Plan(transaction.store, start, start.sources, CollectionOptions(), as_recorded=True) as plan,
        Work(transaction, plan, runner, silent) as work,
    ):
        plan.has_other_corrections = True
        return work.commit()


def _with_later_edits_undone(store: Store, old: Manifest, base: Manifest) -> Manifest:
    """They stay in the list, which would otherwise be lost with the versions that have them."""
    corrections = read_corrections(store, old)
    edits = {correction.edit for correction in corrections}
    corrections += [
        c.model_copy(update={"state": State.UNDONE}) for c in read_corrections(store, base) if c.edit not in edits
    ]
    states = dict(Counter(str(correction.state) for correction in corrections))
    return old.replaced(
        corrections=write_corrections(store, corrections), shapes=old.shapes.replaced(corrections=states)
    )
