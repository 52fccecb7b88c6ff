"""From one version of a collection to the next. Every command that writes goes through `Update`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self, TypedDict

from shapebeam.collection import commit
from shapebeam.collection.census import Census
from shapebeam.collection.changes import Changes
from shapebeam.collection.database import Database, table_of
from shapebeam.collection.known import Known
from shapebeam.collection.ledger import Ledger
from shapebeam.collection.parts import Revision
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.revisions import plan_revisions
from shapebeam.collection.shards import ShardTask, plan_shards
from shapebeam.collection.store import Store
from shapebeam.labels import twins
from shapebeam.labels.report import columns_needed, report_rows
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.jobs import choose_recipe, keep_model
from shapebeam.pipelines.reading import Reading
from shapebeam.pipelines.runner import Chain, Runner
from shapebeam.pipelines.tally import Tally
from shapebeam.progress import Progress, silent
from shapebeam.schemas.manifest import FORMAT, Manifest, Part, Receipt, Shard
from shapebeam.schemas.reasons import INCOMPLETE, PASSING
from shapebeam.schemas.reports import Outcome, Report
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import EXTRACTION, FAILURES, ROWS, Failure
from shapebeam.storage import Location

_STARTED = "store/receipts/started"


class CollectionOptions(TypedDict, total=False):
    """What a collection holds and keeps. Each is the command-line option of the same name."""

    model: Location | None
    descriptors: Iterable[str] | str | None
    views: int | None
    index_memory: float | None
    allow_drop: bool
    keep_days: float
    progress: Progress


class Update:
    """As a context: compare the sources with the `ledger`, `read` the files that it calls for, then `finish`.

    Nothing is written before `read`, so a job whose arguments are wrong leaves no trace.
    """

    def __init__(
        self,
        action: str,
        store: Store,
        base: Manifest | None,
        runner: Runner,
        sources: Sequence[Source],
        options: CollectionOptions,
    ) -> None:
        self.store, self.base, self.tally = store, base, Tally(action)
        self._runner, self._options, self._progress = runner, options, options.get("progress", silent)
        self._sources = tuple(sorted(sources, key=lambda source: source.key))
        self._recipe, self._model = choose_recipe(
            base, options.get("model"), options.get("descriptors"), options.get("views")
        )
        self._memory = base.index_memory if base else None
        if (megabytes := options.get("index_memory")) is not None:
            self._memory = int(megabytes * 2**20) or None
        self.failures = [Failure(**row) for row in store.table(base.failures).to_pylist()] if base else []
        self._receipts = Receipts(store)
        self._chains = Chains(store, self._receipts, self._recipe, runner.device)
        self._spent: list[str] = []
        self._database = Database()
        self.ledger = Ledger(self._database, store, base.ledger if base else ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._database.close()

    @cached_property
    def _census(self) -> Census:
        census = Census(self._database, self.store)
        census.add(self.base.features if self.base else ())
        return census

    def read(self, reuse: bool = True) -> None:
        self.store.claim()
        keep_model(self.store, self._model)
        if not self.ledger.has_unread:
            return
        if self.store.exists(_STARTED):  # The last run died, perhaps of one of these files.
            self._runner.isolate()
        self.store.write(_STARTED, b"")
        try:
            with self.tally.stage("read"), Reading(self._runner, self._receipts, self._progress) as reading:
                chains = self._chains
                if reuse and self.base and self.base.recipe == self._recipe:
                    known = Known.of(self._census, self.base.version, self.failures, reading.spool)
                    chains = replace(chains, known=known)
                job = f"{self._recipe.fingerprint()} {EXTRACTION} {reuse}"
                self.tally.receipts += reading.run(self.ledger.unread(), self.ledger.unread_bytes(), job, chains.ingest)
                self._spent += map(self._receipts.path, reading.names)
        finally:
            self.store.delete([_STARTED])

    def finish(self, lost: frozenset[str] = frozenset()) -> Report:
        """`lost` names files of shards that must be built again."""
        base, settings = self.base, (self._recipe, self._sources, self._memory)
        same = base and (base.recipe, base.sources, base.index_memory) == settings
        if (
            base
            and same
            and not (self.ledger.counts["removed"] or self.tally.receipts or self.ledger.has_unread or lost)
        ):
            commit.publish(self.store, base)
            return self.report("unchanged", base)
        with self.tally.stage("tables"):
            parts, heirs = self._revise(self._reconcile())
            labels, shapes = report_rows(self.store.tables(parts, columns_needed(self._sources)), self._sources)
        with self.tally.stage("index"):
            shards = self._index(parts, heirs, lost)
        with self.tally.stage("commit"):
            failures = [row._replace(source=self._moves.get(row.source, row.source)) for row in self.failures]
            manifest = Manifest(
                format=FORMAT,
                version=base.version + 1 if base else 1,
                created=datetime.now(UTC),
                action=self.tally.action,
                recipe=self._recipe,
                index_memory=self._memory,
                sources=self._sources,
                # Readers of the plain folder need a file to learn the columns from.
                features=tuple(parts) or (self.store.put_table("features", ROWS.empty_table()),),
                failures=self.store.put_table("failures", table_of(sorted(failures), FAILURES)),
                ledger=self.ledger.save(self._moves),
                shards=tuple(shards),
                labels=labels,
                shapes=shapes,
            )
            if base and same and manifest.files() == base.files():
                manifest = base
            else:
                commit.commit(self.store, base, manifest)
            commit.publish(self.store, manifest)
            named = {part.path for part in manifest.features}
            spent = [path for path in self._spent if path not in named]
            commit.tidy(self.store, self._options.get("keep_days", commit.KEEP_DAYS), spent)
        return self.report("unchanged" if manifest is base else "committed", manifest)

    def report(self, outcome: Outcome, manifest: Manifest) -> Report:
        return self.tally.report(outcome, manifest, self.ledger.counts, self.failures)

    @cached_property
    def _moves(self) -> dict[str, str]:
        """Each remaining source's location, by the one that it had."""
        now = {source.key: source.location for source in self._sources}
        return {old.location: now[old.key] for old in (self.base.sources if self.base else ()) if old.key in now}

    def _reconcile(self) -> Changes:
        fresh, locations = self.tally.failures(), {source.location for source in self._sources}
        new_parts = [receipt.part for receipt in self.tally.receipts if receipt.part]
        self._spent += [part.path for part in new_parts]
        twins.check(self.store.tables(new_parts, twins.COLUMNS))
        changes = Changes(self._census, new_parts, {(f.source, f.file) for f in fresh if f.code in INCOMPLETE})
        if not self._options.get("allow_drop"):
            changes.check_losses(locations, fresh)
        kept, redone = locations | set(self._moves), self.ledger.redone_among((f.source, f.file) for f in self.failures)
        old = {f for f in self.failures if (f.source, f.file) not in redone and f.source in kept}
        self.failures = [*(old - set(fresh)), *fresh, *changes.collisions]
        self.ledger.retry_later((f.source, f.file) for f in fresh if f.code in PASSING)
        self.tally.changes = changes
        return changes

    def _revise(self, changes: Changes) -> tuple[list[Part], dict[str, Part]]:
        """The new version's parts and, by an earlier part's path, the one that has its vectors now."""
        plan = plan_revisions(changes, self.base, self._recipe, self._sources)
        tasks = [item for item in plan if isinstance(item, Revision)]
        done = self._run("Recomputing", [task for task in tasks if task.compute], self._chains.recompute)
        done |= self._run("Rewriting", [task for task in tasks if not task.compute], self._chains.rewrite)
        parts, heirs = [], {}
        for item in plan:
            part = item if isinstance(item, Part) else done[item.name].part
            assert part
            parts.append(part)
            if earlier := item if isinstance(item, Part) else item.continues:
                heirs[earlier.path] = part
        return parts, heirs

    def _index(self, parts: list[Part], heirs: dict[str, Part], lost: frozenset[str]) -> list[Shard]:
        old = self.base.shards if self.base else ()
        if self.base and self.base.index_memory != self._memory:
            lost |= {shard.index.path for shard in old}
        plan = plan_shards(parts, heirs, old, self._memory, lost)
        done = self._run("Indexing", [item for item in plan if not isinstance(item, Shard)], self._chains.index)
        return [shard for item in plan if (shard := item if isinstance(item, Shard) else done[item.name].shard)]

    def _run(self, title: str, tasks: Sequence[Revision | ShardTask], apply: Chain) -> dict[str, Receipt]:
        done = self._runner.run_all(title, tasks, apply, self._receipts, self._progress)
        self._spent += map(self._receipts.path, done)
        return done
