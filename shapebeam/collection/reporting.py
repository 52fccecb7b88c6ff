"""What a run says of itself, and the files in the collection that keep it."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from shapebeam.base.reasons import INCOMPLETE
from shapebeam.base.retrying import try_twice
from shapebeam.collection.planning.next_version import NextVersion
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Manifest, Receipt
from shapebeam.schemas.reports import LAST_SUCCESS, REPORT, Outcome, Report
from shapebeam.schemas.tables import Failure
from shapebeam.sources.kinds import Kind, kind_of


class Reporter:
    def __init__(self, action: str, store: Store) -> None:
        self._action, self._store, self._started = action, store, datetime.now(UTC)
        self._seconds = defaultdict[str, float](float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds[name] += time.monotonic() - started

    def report(self, outcome: Outcome, manifest: Manifest | None = None, **counts: object) -> Report:
        seconds = {"total": (datetime.now(UTC) - self._started).total_seconds(), **self._seconds}
        report = Report(action=self._action, outcome=outcome, started=self._started, seconds=seconds)
        if manifest:
            counts |= {"version": manifest.version, "rows": manifest.rows, "labels": manifest.labels}
            counts |= manifest.shapes.summary()
        return report.replaced(**counts)

    def leave(self, report: Report) -> None:
        """It never raises. Where even this cannot be written, as on a full disk, the earlier report is removed."""
        paths = (REPORT, LAST_SUCCESS) if report.outcome in ("committed", "unchanged") else (REPORT,)

        def write() -> None:
            for path in paths:
                self._store.write(path, report.model_dump_json(indent=1).encode(), durable=False)

        if try_twice(write) is not None:
            with suppress(OSError):
                self._store.delete([REPORT])


def skipped_in(plan: Plan, receipts: Iterable[Receipt]) -> Counter[str]:
    skipped = plan.skipped()
    for receipt in receipts:
        skipped.update(receipt.skipped)
    return skipped


def counts_of(plan: Plan, receipts: Sequence[Receipt] = (), version: NextVersion | None = None) -> dict[str, object]:
    """The fields of a report that say what a run did."""
    collisions = version.changes.collisions if version else []
    fresh = [failure for receipt in receipts for failure in receipt.failures] + collisions
    # A damaged archive is reported until it is mended.
    standing = version.failures if version else plan.failures
    damaged = {_path(failure): failure.reason for failure in standing if failure.code in INCOMPLETE}
    return {
        "files": plan.ledger.counts,
        "read": sum(receipt.read for receipt in receipts),
        "written": sum(part.rows for receipt in receipts for part in receipt.parts) - len(collisions),
        "reused": sum(receipt.reused for receipt in receipts),
        "added": version.changes.added if version else 0,
        "changed": version.changes.changed + version.relabelled if version else 0,
        "removed": version.changes.removed if version else 0,
        "failed": Counter(str(failure.code) for failure in fresh),
        "failed_by_file": _by_file(fresh),
        "skipped": skipped_in(plan, receipts),
        "trouble": (*plan.trouble, *(f"{path}: {reason}" for path, reason in damaged.items())),
    }


def _path(failure: Failure) -> str:
    return f"{failure.source}/{failure.file}".rstrip("/")


def _by_file(failures: Iterable[Failure]) -> dict[str, dict[str, int]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for failure in failures:
        counts[_path(failure) if kind_of(failure.file) == Kind.ARCHIVE else failure.source][str(failure.code)] += 1
    return {file: dict(codes) for file, codes in counts.items()}
