"""From one version of a collection to the next. Every command that writes goes through `Update`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from shapebeam.collection import commit
from shapebeam.collection.census import Census
from shapebeam.collection.changes import Changes, check_losses, reconcile
from shapebeam.collection.known import Known
from shapebeam.collection.ledger import Ledger
from shapebeam.collection.parts import Revision
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.revisions import plan_revisions
from shapebeam.collection.shards import ShardTask, plan_shards
from shapebeam.collection.store import Store
from shapebeam.labels import twins
from shapebeam.labels.report import columns_needed, report_labels
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.reading import Reading
from shapebeam.pipelines.runner import Chain, Runner
from shapebeam.progress import Progress
from shapebeam.schemas.manifest import FORMAT, Manifest, Part, Receipt, Recipe, Shard
from shapebeam.schemas.reasons import INCOMPLETE, PASSING
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import FAILURES, ROWS, Failure
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.scan import Scan

_STARTED = "store/receipts/started"


@dataclass
class Update:
    """Set what differs from `base`, `read` the files that the ledger calls for, then `finish`."""

    action: str
    store: Store
    base: Manifest | None
    runner: Runner
    progress: Progress
    recipe: Recipe
    sources: Sequence[Source]
    index_memory: int | None
    allow_drop: bool = False
    keep_days: float = commit.KEEP_DAYS
    lost: frozenset[str] = frozenset()
    """Files of shards that must be built again."""
    scans: list[Scan] = field(default_factory=list)
    results: list[Receipt] = field(default_factory=list)
    trouble: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.started, self.seconds = datetime.now(UTC), defaultdict[str, float](float)
        self.ledger = Ledger.of(self.store, self.base)
        rows = self.store.table(self.base.failures).to_pylist() if self.base else []
        self.failures = [Failure(**row) for row in rows]
        self._receipts = Receipts(self.store)
        self._spent: list[str] = []
        self._old: Census | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[name] += time.monotonic() - started

    @property
    def _chains(self) -> Chains:
        return Chains(self.store, self._receipts, self.recipe, self.runner.device)

    def _census(self) -> Census:
        self._old = self._old or Census.of(self.store, self.base.features if self.base else ())
        return self._old

    def read(self) -> None:
        if not self.ledger.unread:
            return
        if self.store.exists(_STARTED):  # The last run died, perhaps of one of these files.
            self.runner.isolate()
        self.store.write(_STARTED, b"")
        try:
            with self.stage("read"), Reading(self.runner, self._receipts, self.progress) as reading:
                chains = self._chains
                if self.base and self.base.recipe == self.recipe:
                    chains = replace(chains, known=Known.of(self.store, self.base, self._census(), reading.spool))
                self.results += reading.run(self.ledger.unread, self.recipe.fingerprint(), chains.ingest)
                self._spent += map(self._receipts.path, reading.names)
        finally:
            self.store.delete([_STARTED])

    def finish(self) -> Report:
        base, fresh = self.base, [failure for receipt in self.results for failure in receipt.failures]
        same = base and (base.recipe, base.sources, base.index_memory) == (
            self.recipe,
            tuple(self.sources),
            self.index_memory,
        )
        if base and same and not (self.ledger.unread or self.ledger.gone or self.results or self.lost):
            commit.publish(self.store, base)
            return self.report("unchanged", base)
        with self.stage("tables"):
            changes = self._reconcile(fresh)
            parts = self._revise(changes)
            labels = report_labels(self.store.tables(parts, columns_needed(self.sources)), self.sources)
        with self.stage("index"):
            shards = self._index(parts)
        moves = self._moves()
        failures = sorted(
            failure._replace(source=moves.get(failure.source, failure.source)) for failure in self.failures
        )
        manifest = Manifest(
            format=FORMAT,
            version=base.version + 1 if base else 1,
            created=datetime.now(UTC),
            action=self.action,
            recipe=self.recipe,
            index_memory=self.index_memory,
            sources=tuple(self.sources),
            # Readers of the plain folder need a file to learn the columns from.
            features=tuple(parts) or (self.store.put_table("features", ROWS.empty_table()),),
            failures=self.store.put_table(
                "failures", pa.Table.from_pylist([row._asdict() for row in failures], FAILURES)
            ),
            ledger=self.store.put_table("ledger", self.ledger.table(moves)),
            shards=tuple(shards),
            labels=labels,
        )
        with self.stage("commit"):
            if base and same and manifest.files() == base.files():
                manifest = base
            else:
                commit.commit(self.store, base, manifest)
            commit.publish(self.store, manifest)
            named = {part.path for part in manifest.features}
            commit.tidy(self.store, self.keep_days, [path for path in self._spent if path not in named])
        return self.report("unchanged" if manifest is base else "committed", manifest, changes)

    def _moves(self) -> dict[str, str]:
        now = {source.key: source.location for source in self.sources}
        return {old.location: now[old.key] for old in (self.base.sources if self.base else ()) if old.key in now}

    def _reconcile(self, fresh: list[Failure]) -> Changes:
        redone = self.ledger.redone() | self.ledger.gone
        incomplete = {(failure.source, failure.file) for failure in fresh if failure.code in INCOMPLETE}
        new_parts = [receipt.part for receipt in self.results if receipt.part]
        self._spent += [part.path for part in new_parts]
        twins.check(self.store.tables(new_parts, twins.COLUMNS))
        changes = reconcile(self.store, self._census(), Census.of(self.store, new_parts), redone - incomplete)
        if not self.allow_drop:
            check_losses(self._census(), changes, [source.location for source in self.sources], fresh)
        kept = {source.location for source in self.sources} | set(self._moves())
        old = {f for f in self.failures if (f.source, f.file) not in redone and f.source in kept}
        self.failures = [*(old - set(fresh)), *fresh, *changes.collisions]
        self.ledger.retry((failure.source, failure.file) for failure in fresh if failure.code in PASSING)
        return changes

    def _revise(self, changes: Changes) -> list[Part]:
        plan = plan_revisions(changes, self.base, self.recipe, self.sources)
        tasks = [item for item in plan if isinstance(item, Revision)]
        done = self._run("Recomputing", [task for task in tasks if task.compute], self._chains.recompute)
        done |= self._run("Rewriting", [task for task in tasks if not task.compute], self._chains.rewrite, threads=4)
        return [part for item in plan if (part := item if isinstance(item, Part) else done[item.name].part)]

    def _index(self, parts: list[Part]) -> list[Shard]:
        usable = self.base.shards if self.base else ()
        lost = self.lost
        if self.base and self.base.index_memory != self.index_memory:
            lost |= {shard.index.path for shard in usable}
        plan = plan_shards(parts, usable, self.index_memory, lost)
        done = self._run("Indexing", [item for item in plan if isinstance(item, ShardTask)], self._chains.index)
        return [shard for item in plan if (shard := item if isinstance(item, Shard) else done[item.name].shard)]

    def _run(
        self, title: str, tasks: Sequence[Revision | ShardTask], apply: Chain, threads: int = 1
    ) -> dict[str, Receipt]:
        done = self.runner.run_all(title, tasks, apply, self._receipts, self.progress, threads)
        self._spent += map(self._receipts.path, done)
        return done

    def report(self, outcome: Any, manifest: Manifest | None, changes: Changes | None = None) -> Report:
        fresh = [failure for receipt in self.results for failure in receipt.failures] + (
            changes.collisions if changes else []
        )
        skipped = Counter[str]()
        for counts in (
            *(receipt.skipped for receipt in self.results),
            *(scan.skipped for scan in self.scans),
        ):
            skipped.update(counts)
        damaged = [failure for failure in self.failures if failure.code in INCOMPLETE]
        report = Report(
            action=self.action,
            outcome=outcome,
            started=self.started,
            seconds={"total": (datetime.now(UTC) - self.started).total_seconds(), **self.seconds},
            files=self.ledger.counts,
            read=sum(receipt.read for receipt in self.results),
            written=sum(receipt.part.rows for receipt in self.results if receipt.part)
            - len(changes.collisions if changes else ()),
            reused=sum(receipt.reused for receipt in self.results),
            failed=Counter(str(failure.code) for failure in fresh),
            failed_by_file={file: dict(counts) for file, counts in _by_file(fresh).items()},
            skipped=skipped,
            trouble=(
                *self.trouble,
                *{(f.source, f.file): f"{_path(f)}: {f.reason}" for f in damaged}.values(),
            ),
        )
        if manifest:
            report = report.replaced(version=manifest.version, rows=manifest.rows, labels=manifest.labels)
        return (
            report.replaced(added=changes.added, changed=changes.changed, removed=changes.removed)
            if changes
            else report
        )


def _path(failure: Failure) -> str:
    return f"{failure.source}/{failure.file}".rstrip("/")


def _by_file(failures: Iterable[Failure]) -> dict[str, Counter[str]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for failure in failures:
        counts[_path(failure) if kind_of(failure.file) == Kind.ARCHIVE else failure.source][str(failure.code)] += 1
    return counts
