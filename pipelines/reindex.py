"""Bringing a collection up to date with its sources."""

from typing import Any

from shapebeam.base.errors import UsageError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.survey import survey_recorded
from shapebeam.collection.reporting import Reporter, counts_of
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.options import CollectionOptions, ReadOptions, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.stages.sources import IN_MEMORY


def reindex(
    collection: Location,
    *,
    dry_run: bool = False,
    retry: bool = False,
    reread: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Add the new files, redo the changed and drop the removed. `options` are `CollectionOptions` and `RunOptions`.

    A new `model` or `descriptors` are computed from the stored shapes. `retry` reads every file that has
    a failure again, and `reread` every file. `dry_run` only counts the files.
    """
    if reading := ReadOptions.among(options).given():
        raise UsageError(f"reindex has no option {min(reading)!r}; give it to ingest, which records it")
    check_keywords(options, CollectionOptions, RunOptions)
    store, settings = Store.at(collection), CollectionOptions.among(options)

    def survey(plan: Plan, reporter: Reporter) -> None:
        with reporter.stage("list"):
            failed = [(failure.source, failure.file) for failure in plan.failures] if retry else []
            on_storage = [source for source in plan.sources if not source.location.startswith(IN_MEMORY)]
            survey_recorded(plan, on_storage, prune=True, retry=failed, reread=reread)

    def attempt(transaction: Transaction) -> Result:
        base = transaction.current()
        with Plan(store, base, base.sources, settings) as plan:
            survey(plan, transaction.reporter)
            with Work(transaction, plan, runner, progress) as work:
                return work.commit(work.read(reuse=not reread))

    if dry_run:
        reporter, current = Reporter("reindex", store), store.current()
        with Plan(store, current, current.sources, settings) as trial:
            survey(trial, reporter)
            return reporter.report("dry run", current, **counts_of(trial))
    with Runner(RunOptions.among(options)) as runner:
        return Transaction("reindex", store).run(attempt)
