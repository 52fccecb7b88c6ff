"""What a run has done so far, and its report."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from shapebeam.collection.changes import Changes
from shapebeam.schemas.manifest import Manifest, Receipt
from shapebeam.schemas.reasons import INCOMPLETE
from shapebeam.schemas.reports import Outcome, Report
from shapebeam.schemas.tables import Failure
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.scan import Scan


@dataclass
class Tally:
    action: str
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: dict[str, float] = field(default_factory=dict)
    scans: list[Scan] = field(default_factory=list)
    trouble: list[str] = field(default_factory=list)
    """Sources that are out of reach."""
    receipts: list[Receipt] = field(default_factory=list)
    """Of the units that were read."""
    changes: Changes | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[name] = time.monotonic() - started

    def failures(self) -> list[Failure]:
        return [failure for receipt in self.receipts for failure in receipt.failures]

    def skipped(self) -> Counter[str]:
        skipped = Counter[str]()
        for counts in (*(receipt.skipped for receipt in self.receipts), *(scan.skipped for scan in self.scans)):
            skipped.update(counts)
        return skipped

    def report(self, outcome: Outcome, manifest: Manifest, files: Counter[str], standing: Iterable[Failure]) -> Report:
        """`standing` are all the collection's failures, as a damaged archive is reported until it is mended."""
        changes, collisions = self.changes, self.changes.collisions if self.changes else []
        fresh = self.failures() + collisions
        damaged = {_path(failure): failure.reason for failure in standing if failure.code in INCOMPLETE}
        return Report(
            action=self.action,
            outcome=outcome,
            started=self.started,
            seconds={"total": (datetime.now(UTC) - self.started).total_seconds(), **self.seconds},
            version=manifest.version,
            rows=manifest.rows,
            labels=manifest.labels,
            **manifest.shapes.summary(),
            files=files,
            read=sum(receipt.read for receipt in self.receipts),
            written=sum(receipt.part.rows for receipt in self.receipts if receipt.part) - len(collisions),
            reused=sum(receipt.reused for receipt in self.receipts),
            added=changes.added if changes else 0,
            changed=changes.changed if changes else 0,
            removed=changes.removed if changes else 0,
            failed=Counter(str(failure.code) for failure in fresh),
            failed_by_file=_by_file(fresh),
            skipped=self.skipped(),
            trouble=(*self.trouble, *(f"{path}: {reason}" for path, reason in damaged.items())),
        )


def _path(failure: Failure) -> str:
    return f"{failure.source}/{failure.file}".rstrip("/")


def _by_file(failures: Iterable[Failure]) -> dict[str, dict[str, int]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for failure in failures:
        counts[_path(failure) if kind_of(failure.file) == Kind.ARCHIVE else failure.source][str(failure.code)] += 1
    return {file: dict(codes) for file, codes in counts.items()}
