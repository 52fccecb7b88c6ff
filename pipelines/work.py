"""Carrying a plan out on a runner: reading its files, and the rewriting and indexing that its commit asks for."""

import os
import platform
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

from shapebeam.base.progress import Progress
from shapebeam.base.retrying import try_twice
from shapebeam.base.storage import Folder, is_remote, read_bytes
from shapebeam.collection.index.shards import ShardTask
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.planning.revisions import Revision
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.registers import Registration
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.engines.engine import Chain, Task
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.reading import Reading
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.settings import UNREAD, Source
from shapebeam.schemas.tables import EXTRACTION
from shapebeam.stages.reuse import Known
from shapebeam.stages.twins import Twins

_READING = "store/receipts/started"
"""There while files are being read. It names the reader, who may have died of one of them."""


class Work:
    """As a context, it makes the job's first writes, and clears its spool away."""

    def __init__(self, transaction: Transaction, plan: Plan, runner: Runner, progress: Progress) -> None:
        self._transaction, self._plan, self._runner, self._progress = transaction, plan, runner, progress
        self._store, self._receipts = plan.store, Receipts(plan.store)
        self._chains = Chains(plan.store, runner.device, plan.recipe)
        self._spool = Folder(plan.store / f"store/spool/{uuid.uuid4().hex}")
        self._copies: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._transaction.begin()
        self._store.keep_model(self._plan.model)
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):
            self._spool.clear()

    def read(self, reuse: bool = True) -> dict[str, Receipt]:
        """The receipts of the plan's unread files. To `reuse` is to copy the rows of content that is known."""
        plan, chains = self._plan, self._chains
        if not plan.ledger.has_unread:
            return {}
        twins = Twins()
        twins.check(file for _, file in plan.ledger.unread())
        if self._a_reader_died():
            self._runner.isolate()
        try:
            self._store.write(_READING, f"{platform.node()} {os.getpid()}".encode(), durable=False)
            with self._transaction.reporter.stage("read"):
                if reuse and plan.base and plan.base.recipe == plan.recipe:
                    chains = replace(chains, known=Known.of(self._store, plan.inventory, plan.failures, self._spool))
                files = plan.ledger.unread()
                if self._runner.is_remote:
                    shared = {scan: self._shared(scan.source) for scan in plan.scans}
                    files = ((scan, replace(file, source=shared[scan])) for scan, file in files)
                job = f"{plan.recipe.fingerprint()} {EXTRACTION} {reuse}"
                reading = Reading(self._runner, self._receipts, self._spool, self._progress)
                return reading.run(files, plan.ledger.unread_bytes(), job, chains.ingest, twins)
        finally:
            try_twice(lambda: self._store.delete([_READING]))

    def _a_reader_died(self) -> bool:
        """A reader on another machine cannot be asked, and starting workers in vain costs only seconds."""
        try:
            host, _, process = self._store.read(_READING).decode().rpartition(" ")
        except FileNotFoundError:
            return False
        import psutil

        is_alive = host == platform.node() and process.isdigit() and psutil.pid_exists(int(process))
        # In a container every run has the same process id.
        return not is_alive or int(process) == os.getpid()

    def commit(self, receipts: dict[str, Receipt] | None = None) -> Result:
        return self._transaction.commit(self._plan, receipts or {}, self)

    def revise(self, tasks: Sequence[Revision]) -> dict[str, Receipt]:
        if self._runner.is_remote:
            tasks = [replace(task, sources=tuple((at, self._shared(s)) for at, s in task.sources)) for task in tasks]
        done = self._run("Recomputing", [task for task in tasks if task.compute], self._chains.recompute)
        return done | self._run("Rewriting", [task for task in tasks if not task.compute], self._chains.rewrite)

    def register(self, tasks: Sequence[Registration]) -> dict[str, Receipt]:
        return self._run("Registering", tasks, self._chains.store_files)

    def index(self, tasks: Sequence[ShardTask]) -> dict[str, Receipt]:
        return self._run("Indexing", tasks, self._chains.store_files)

    def _run(self, title: str, tasks: Sequence[Task], chain: Chain) -> dict[str, Receipt]:
        return self._runner.run_all(title, tasks, chain, self._receipts, self._progress)

    def _shared(self, source: Source) -> Source:
        """With its catalogues copied to the spool, as workers on other machines cannot open the driver's files."""
        if source.catalogues_stamp == UNREAD:
            return source
        for location in source.labelling.labels:
            if location not in self._copies and not is_remote(location):
                name = f"catalogue-{len(self._copies)}"
                self._spool.write(name, read_bytes(location), durable=False)
                self._copies[location] = self._spool / name
        return source.replaced(catalogue_copies=tuple(self._copies.get(at, at) for at in source.labelling.labels))
