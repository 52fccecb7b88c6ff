"""From a plan and the receipts of what was read, to the next version's files and manifest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.reasons import INCOMPLETE, PASSING
from shapebeam.collection.corrections.applying import Corrected, apply_corrections, with_edits
from shapebeam.collection.corrections.journal import read_corrections, write_corrections
from shapebeam.collection.index.shards import SMALL_SHARD, ShardTask, plan_shards
from shapebeam.collection.planning.changes import Changes, refuse_large_loss
from shapebeam.collection.planning.database import table_of
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.revisions import Remnant, Revision, Stored, plan_revisions
from shapebeam.collection.registers import Registers, Registration
from shapebeam.labels.report import columns_needed, report_rows
from shapebeam.schemas.manifest import FORMAT, Manifest, Part, Receipt, Recipe, Shard
from shapebeam.schemas.reports import LabelReport, ShapeCounts
from shapebeam.schemas.settings import UNREAD, Source
from shapebeam.schemas.tables import FAILURES, MODEL_COLUMNS, ROWS, Failure

_NOTHING = Recipe(model="", descriptors=(), views=1)
"""What postponed rows were computed with."""


class Workers(Protocol):
    """Each method gives the tasks' receipts by name."""

    def revise(self, tasks: Sequence[Revision]) -> dict[str, Receipt]: ...

    def register(self, tasks: Sequence[Registration]) -> dict[str, Receipt]: ...

    def index(self, tasks: Sequence[ShardTask]) -> dict[str, Receipt]: ...


class NextVersion:
    """Call `write_table`, `write_index` and `manifest` in turn. Nothing that they write is seen until a commit."""

    def __init__(self, plan: Plan, receipts: Sequence[Receipt], workers: Workers) -> None:
        self._plan, self._workers, self._base = plan, workers, plan.base
        self._written = [receipt for receipt in receipts if receipt.parts]
        self._by_key = {source.key: source for source in plan.sources}
        before = self._base.sources if self._base else ()
        self._before = {source.location: source for source in before if source.key in self._by_key}
        """The sources that remain, as the stored rows know them."""
        self.relabelled = 0
        self.task_names: list[str] = []
        self._parts: list[Part] = []
        self._heirs: dict[str, Part] = {}
        """By an earlier part's path, the part that has its vectors now."""
        self._shards: list[Shard] = []
        self._corrected = Corrected([])
        self._registers = plan.registers

        if not plan.consumed and (missing := sum(receipt.unaccounted for receipt in receipts)):
            raise ShapebeamError(f"{missing} files gave neither a row nor a failure, so nothing was committed")
        fresh = [failure for receipt in receipts for failure in receipt.failures]
        spared = {(failure.source, failure.file) for failure in fresh if failure.code in INCOMPLETE}
        spared |= {place for place, is_whole in plan.delivered.items() if not is_whole}
        batches = [receipt.parts for receipt in self._written]
        self._register([part for parts in batches for part in parts])
        self.changes = Changes(plan.inventory, self._registers, batches, spared, plan.delivered)
        if not plan.allow_drop:
            self.changes.check_losses((source.location for source in plan.sources), fresh)
        if any(not receipt.stamps for receipt in receipts) and plan.consumed:  # Receipts of format 1 have none.
            plan.ledger.adopt(fresh)
        self.failures = self._standing(fresh)

    def _register(self, parts: Sequence[Part]) -> None:
        tasks = self._registers.lacking(parts)
        done = self._workers.register(tasks)
        self.task_names += done
        new = filter(None, (done[task.name].new_register for task in tasks))
        self._registers = Registers(self._plan.store, (*self._registers.files, *new))

    def _standing(self, fresh: list[Failure]) -> list[Failure]:
        """The new version's failures: this run's, and the old ones of files that it left alone."""
        plan, ledger = self._plan, self._plan.ledger
        ledger.retry_later((failure.source, failure.file) for failure in fresh if failure.code in PASSING)
        shadowed = ledger.among(fresh, "shadowed")
        fresh = [failure for failure in fresh if (failure.source, failure.file) not in shadowed]
        redone = ledger.among(plan.failures, "redone")
        redone -= {place for place, is_whole in plan.delivered.items() if not is_whole}
        # Messages that named no source are remembered from commit to commit, until another job runs.
        sources = {*self._before, ""} if plan.consumed else self._before.keys()
        old = {f for f in plan.failures if (f.source, f.file) not in redone and f.source in sources}
        return [*(old - set(fresh)), *(dict.fromkeys(fresh) if plan.consumed else fresh), *self.changes.collisions]

    def write_table(self) -> None:
        revisions = plan_revisions(self._stored_parts(), self._plan.recipe)
        done = self._workers.revise([item for item in revisions if isinstance(item, Revision)])
        self.task_names += done
        old, uncatalogued = set(self._base.all_parts if self._base else ()), Counter[str]()
        for item in revisions:
            part = item if isinstance(item, Part) else done[item.name].part
            assert part
            self._parts.append(part)
            if earlier := item if isinstance(item, Part) else item.continues:
                self._heirs[earlier.path] = part
            if isinstance(item, Revision) and item.remnants[0].part in old:
                self.relabelled += done[item.name].relabelled
                uncatalogued.update(done[item.name].uncatalogued)
        if uncatalogued and not self._plan.allow_drop:
            self._check_catalogues(uncatalogued)
        self._registers = self._registers.worth_keeping(self._parts)
        self._register(self._parts)
        if self._plan.edits or (self._base and self._base.corrections):
            self._correct()

    def _correct(self) -> None:
        plan = self._plan
        # This run may rename or replace the files that were edited. After a repair, only its parts have every row.
        edited = self._base.all_parts if self._base and not plan.lost else self._parts
        corrections = with_edits(self._registers, edited, read_corrections(plan.store, self._base), plan.edits)
        done = apply_corrections(self._registers, self._parts, corrections, plan.sources)
        tasks = [Revision((Remnant(part),), plan.recipe, stale=MODEL_COLUMNS, compute=True) for part in done.reshaped]
        computed = self._workers.revise(tasks)
        self.task_names += computed
        self._heirs = {path: heir for path, part in self._heirs.items() if (heir := done.parts[part])}
        reshaped = (computed[task.name].part for task in tasks)
        self._parts = list(filter(None, [*done.parts.values(), *done.returned, *reshaped]))
        self._corrected, self.relabelled = done, self.relabelled + done.changed

    def _stored_parts(self) -> list[Stored]:
        """The old parts and then the new ones, each with what it must be brought up to date with."""
        base, by_location = self._base, {source.location: source for source in self._plan.sources}
        settled = {path for shard in (base.shards if base else ()) if shard.rows > SMALL_SHARD for path in shard.parts}
        old = {location: (source, self._by_key[source.key]) for location, source in self._before.items()}
        made = [(base.recipe, old, _relabels(old))] * len(base.all_parts) if base else []
        for receipt in self._written:
            pairs = {s.location: (s, by_location[s.location]) for s in receipt.sources if s.location in by_location}
            recipes = [
                receipt.recipe or self._plan.recipe if part == receipt.part else _NOTHING for part in receipt.parts
            ]
            made += [(recipe, pairs, _relabels(pairs)) for recipe in recipes]
        named = self.changes.sources_by_part() if any(relabelled for *_, relabelled in made) else {}
        stored = []
        for number, (remnant, how_made) in enumerate(zip(self.changes.remnants(), made, strict=True)):
            recipe, pairs, relabelled = how_made
            locations, sources = named.get(number, []), {}
            if relabelled.intersection(locations):
                sources = {location: self._labelling(pairs[location][1]) for location in locations}
            stored.append(Stored(remnant, recipe, sources, remnant.part.path in settled))
        return stored

    def _labelling(self, source: Source) -> Source:
        is_unread = source.key in self._plan.unreachable and source.labelling.labels
        return source.replaced(catalogues_stamp=UNREAD) if is_unread else source

    def _check_catalogues(self, uncatalogued: Counter[str]) -> None:
        """A catalogue that was cut short is guarded against as lost rows are. One that the user replaced is not."""
        for location, before in self._before.items():
            now = self._by_key[before.key]
            if location in self._totals and now.labelling == before.labelling and (lost := uncatalogued[now.location]):
                deed = f"take the catalogue's values from {lost} of the {self._totals[location]} rows of {now.location}"
                refuse_large_loss(lost, self._totals[location], deed)

    def _check_matches(self, before: LabelReport, now: LabelReport) -> None:
        """The same guard for rows that were read again, and so have no earlier label to be compared with."""
        unmatched = {report.location: report.unmatched_shapes for report in before.catalogues}
        for report in now.catalogues:
            earlier = unmatched.get(report.location, report.unmatched_shapes)
            lost = report.unmatched_shapes - earlier - self.changes.added
            users = [old for old in self._before.values() if report.location in old.labelling.labels]
            if lost > 0 and users and all(old.labelling == self._by_key[old.key].labelling for old in users):
                total = sum(self._totals.get(old.location, 0) for old in users)
                refuse_large_loss(lost, total, f"leave {lost} of {total} rows without their line of {report.location}")

    @cached_property
    def _totals(self) -> dict[str, int]:
        return self._plan.inventory.rows_by_source(parts=len(self._base.all_parts) if self._base else 0)

    def write_index(self) -> None:
        plan, old, lost = self._plan, self._base.shards if self._base else (), self._plan.lost
        if self._base and self._base.index_memory != plan.index_memory:
            lost |= {shard.index.path for shard in old}
        shards = plan_shards(self._parts, self._heirs, old, plan.index_memory, lost)
        done = self._workers.index([item for item in shards if not isinstance(item, Shard)])
        self.task_names += done
        self._shards = [
            shard for item in shards if (shard := item if isinstance(item, Shard) else done[item.name].shard)
        ]

    def summaries(self) -> tuple[LabelReport, ShapeCounts]:
        """Raises ShapebeamError if a catalogue fits no row."""
        sources = list(map(self._labelling, self._plan.sources))
        columns = columns_needed(sources)
        shown, excluded = (self._registers.read(parts, columns) for parts in (self._parts, self._corrected.excluded))
        labels, shapes = report_rows(shown, sources, excluded)
        if self._base and not self._plan.allow_drop:
            self._check_matches(self._base.labels, labels)
        unread = {location for s in sources if s.catalogues_stamp == UNREAD for location in s.labelling.labels}
        before = self._base.labels.catalogues if self._base else ()
        catalogues = *labels.catalogues, *(report for report in before if report.location in unread)
        return labels.replaced(catalogues=catalogues), shapes.replaced(corrections=self._corrected.states)

    def manifest(self, action: str, summaries: tuple[LabelReport, ShapeCounts]) -> Manifest:
        plan, store = self._plan, self._plan.store
        moves = {location: self._by_key[source.key].location for location, source in self._before.items()}
        failures = sorted(row._replace(source=moves.get(row.source, row.source)) for row in self.failures)
        # Rows that should have been labelled anew, and could not be, will be once their catalogue is back.
        same = {source.key for source in self._before.values() if source.naming == self._by_key[source.key].naming}
        sources = [source if source.key in same else self._labelling(source) for source in plan.sources]
        return Manifest(
            format=FORMAT,
            version=self._base.version + 1 if self._base else 1,
            created=datetime.now(UTC),
            action=action,
            recipe=plan.recipe,
            index_memory=plan.index_memory,
            keep_days=plan.keep_days,
            sources=tuple(sorted(sources, key=lambda source: source.key)),
            # Readers of the plain folder need a file to learn the columns from.
            features=tuple(self._parts) or (store.put_table("features", ROWS.empty_table()),),
            failures=store.put_table("failures", table_of(failures, FAILURES)),
            ledger=plan.ledger.save(moves),
            shards=tuple(self._shards),
            labels=summaries[0],
            shapes=summaries[1],
            corrections=write_corrections(store, self._corrected.corrections),
            excluded=tuple(self._corrected.excluded),
            registers=self._registers.files,
        )


def _relabels(sources: Mapping[str, tuple[Source, Source]]) -> set[str]:
    """The locations whose rows get another source, label or fields. Each has its source as it was and as it will be."""
    return {location for location, (before, after) in sources.items() if before.naming != after.naming}
