"""Reading sources into a collection."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.reasons import Reason
from shapebeam.base.storage import Location
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.survey import survey_named
from shapebeam.collection.reporting import skipped_in
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.options import CollectionOptions, Locations, ReadOptions, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.sources.finding import nothing_in
from shapebeam.stages.sources import locations, make_sources


def ingest(sources: Locations, out: Location, *, progress: Progress = silent, **options: Any) -> Report:
    """Add the shapes in `sources` to the collection `out`, which is made if need be.

    Files that are new or changed are read. Rows of other sources, and of files that are gone, stay.
    `options` are the fields of `ReadOptions`, `CollectionOptions` and `RunOptions`.
    """
    check_keywords(options, ReadOptions, CollectionOptions, RunOptions)
    with Runner(RunOptions.among(options)) as runner:
        return add(locations(sources), Store.at(out), runner, options, progress)


def add(
    named: Sequence[str],
    store: Store,
    runner: Runner,
    options: Mapping[str, Any],
    progress: Progress,
    within: str | None = None,
    before_writing: Callable[[], None] = lambda: None,
) -> Report:
    """A collection may lie `within` a larger output, none of which is then read.

    Such a one serves a single job, so it keeps nothing but the files that these sources have now.
    """
    output, only_these = within or store.location, within is not None

    def attempt(transaction: Transaction) -> Result:
        with plan_for(named, transaction, options, output) as plan:
            if only_these:
                plan.keep_only(named)
            with transaction.reporter.stage("list"):
                survey_named(plan, set(named), output, prune=only_these)
            before_writing()
            with Work(transaction, plan, runner, progress) as work:
                receipts = work.read()
                if not (plan.ledger.counts["unchanged"] or plan.ledger.shadowed):
                    _check_found(plan, list(receipts.values()), named)
                return work.commit(receipts)

    return Transaction("ingest", store).run(attempt)


def plan_for(named: Sequence[str], transaction: Transaction, options: Mapping[str, Any], output: str) -> Plan:
    """With the sources that are named, and then the collection's others."""
    if inside := next((name for name in named if f"{name}/".startswith(output + "/")), None):
        raise UsageError(f"the source {inside} is within --out; choose another --out")
    store, base = transaction.store, transaction.base
    store.check_free()
    sources = make_sources(named, ReadOptions.among(options), base.sources if base else ())
    return Plan(store, base, sources, CollectionOptions.among(options))


def _check_found(plan: Plan, receipts: list[Receipt], named: Sequence[str]) -> None:
    """Where no photo at all has a mask, the template is more likely wrong than the photos."""
    if not any(receipt.read for receipt in receipts):
        raise nothing_in(", ".join(named[:3]), skipped_in(plan, receipts))
    failures = [failure for receipt in receipts for failure in receipt.failures]
    has_rows = any(receipt.parts for receipt in receipts)
    if not has_rows and len(failures) > 1 and all(failure.code == Reason.BAD_MASK for failure in failures):
        first = failures[0]
        raise ShapebeamError(f"--masks fits no photo, and nothing was committed; {first.member}: {first.reason}")
