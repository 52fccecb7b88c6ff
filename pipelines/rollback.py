"""Returning a collection to an earlier version."""

from datetime import UTC, datetime

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.storage import Location
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.schemas.manifest import FORMAT
from shapebeam.schemas.reports import Report


def rollback(collection: Location, version: int | None = None) -> Report:
    """Make an earlier version current again, by default the one before. The rollback is itself a version."""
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
        manifest = old.replaced(
            format=FORMAT,
            version=base.version + 1,
            created=datetime.now(UTC),
            action=f"rollback to {wanted}",
            keep_days=base.keep_days,
        )
        return transaction.commit_version(Result("committed", manifest))

    return Transaction("rollback", store).run(attempt)
