"""Checking a collection, and repairing it."""

from contextlib import suppress
from typing import Any

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.collection.planning.database import table_of
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.survey import survey_recorded
from shapebeam.collection.publishing import published
from shapebeam.collection.store import Store, is_intact
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.collection.verify import Finding, check, is_made_from_table
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.work import Work
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.options import CollectionOptions, RunOptions, check_keywords
from shapebeam.schemas.tables import FAILURES


def verify(
    collection: Location, *, repair: bool = False, allow_drop: bool = False, progress: Progress = silent, **options: Any
) -> list[Finding]:
    """What is wrong with a collection's current version, after any repair.

    `repair` restores a lost or damaged file from its published copy. Failing that, it builds shards again from the
    table, and reads the table's rows again from the sources.
    """
    check_keywords(options, RunOptions)
    store = Store.at(collection)
    before = store.current()
    findings = check(store, before)
    if not (repair and findings and all(finding.repairable for finding in findings)):
        return findings

    def attempt(transaction: Transaction) -> Result:
        base = transaction.current()
        broken = _not_restored(store, base, {finding.path for finding in findings})
        if base.corrections and base.corrections.path in broken:
            raise ShapebeamError(
                f"the corrections cannot be computed again; restore {store / base.corrections.path} from a backup, "
                "or return to an earlier version's with `shapebeam rollback`"
            )
        lost_tables = {path for path in broken if not is_made_from_table(path)}
        with Plan(store, _without(store, base, broken), base.sources, CollectionOptions(allow_drop=allow_drop)) as plan:
            plan.lost = frozenset(finding.path for finding in findings if finding.path.startswith("store/"))
            plan.adopt_rows()
            if lost_tables:
                survey_recorded(plan, plan.sources, prune=False, reread=True)
                if plan.trouble:
                    raise ShapebeamError(f"the lost rows cannot be read again: {plan.trouble[0]}")
            with Work(transaction, plan, runner, progress) as work:
                return work.commit(work.read())

    with Runner(RunOptions.among(options)) as runner:
        report = Transaction("repair", store).run(attempt)
    findings = check(store, store.current())
    if report.rows < before.rows and report.read:
        problem = f"it has {before.rows - report.rows} rows fewer, whose files are gone or have changed"
        findings.append(Finding(store.manifest_path(store.current().version), problem, False))
    return findings


def _not_restored(store: Store, manifest: Manifest, broken: set[str]) -> set[str]:
    """The stored files that have no whole copy. The others are restored, and damaged copies are deleted."""
    lost = broken & {file.path for file in manifest.files()}
    for files in published(manifest).values():
        for copy, file in files.items():
            with suppress(FileNotFoundError):
                if file.path in lost and is_intact(file, data := store.read(copy)):
                    store.write(file.path, data)
                    lost.remove(file.path)
    store.delete([path for path in broken if not path.startswith("store/")])
    return lost


def _without(store: Store, manifest: Manifest, lost: set[str]) -> Manifest:
    """What is left of a version."""
    no_failures = manifest.failures.path in lost
    return manifest.replaced(
        features=tuple(part for part in manifest.features if part.path not in lost),
        excluded=tuple(part for part in manifest.excluded if part.path not in lost),
        ledger=tuple(part for part in manifest.ledger if part.path not in lost),
        registers=tuple(register for register in manifest.registers if register.path not in lost),
        failures=store.put_table("failures", table_of([], FAILURES)) if no_failures else manifest.failures,
    )
