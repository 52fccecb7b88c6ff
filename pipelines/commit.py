"""Committing the rows that a user's own pipeline has written."""

from dataclasses import replace
from typing import Any

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.sources import free_key
from shapebeam.collection.planning.survey import survey_receipts
from shapebeam.collection.receipts import pending
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.model.files import model_as_it_was
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.manifest import Manifest, Receipt
from shapebeam.schemas.options import CollectionOptions, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source


def commit(collection: Location, *, allow_drop: bool = False, progress: Progress = silent, **options: Any) -> Report:
    """Index and publish what `WriteFeatures` has written to a collection since the last commit.

    Rows of another model, other descriptors or other views are brought in line with the collection's.
    """
    check_keywords(options, RunOptions)
    store = Store.at(collection)

    def attempt(transaction: Transaction) -> Result:
        base, waiting = transaction.base, pending(store)
        used = set(base.consumed if base else ())
        receipts = {name: found for name in waiting.names() if name not in used and (found := waiting.find(name))}
        settings = CollectionOptions() if base else _first_settings(store, list(receipts.values()))
        with Plan(
            store, base, _sources(base, list(receipts.values())), replace(settings, allow_drop=allow_drop)
        ) as plan:
            plan.consumed = tuple(receipts)
            survey_receipts(plan, receipts.values())
            with Work(transaction, plan, runner, progress) as work:
                return work.commit(receipts)

    with Runner(RunOptions.among(options)) as runner:
        return Transaction("commit", store).run(attempt)


def _first_settings(store: Store, receipts: list[Receipt]) -> CollectionOptions:
    """A new collection takes after the newest rows."""
    if not receipts:
        raise ShapebeamError(f"nothing has been written to {store.location}")
    recipe, model = receipts[-1].recipe, receipts[-1].model_location
    assert recipe and model
    try:
        model_as_it_was(model, recipe.model)
    except ShapebeamError as error:
        raise ShapebeamError(f"{error}; restore it, or run the pipeline again") from None
    return CollectionOptions(model, ["none", *recipe.descriptors], recipe.views)


def _sources(base: Manifest | None, receipts: list[Receipt]) -> list[Source]:
    """The collection's own come first, and keep their settings."""
    sources = {source.location: source for source in (base.sources if base else ())}
    keys = {source.key for source in sources.values()}
    for source in (source for receipt in reversed(receipts) for source in receipt.sources):
        if source.location not in sources:
            sources[source.location] = source.replaced(key=free_key(source.key, keys))
    return list(sources.values())
