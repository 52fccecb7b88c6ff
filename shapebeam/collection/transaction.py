"""The one way in which a collection changes.

A job plans, has workers carry the plan out, and hands their receipts to `Transaction.commit`. The commit point is the
creation of the next manifest. Before it, a failure or a kill changes nothing. After it, nothing can fail the job.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from shapebeam.base.errors import ConflictError, StorageError
from shapebeam.base.retrying import try_twice
from shapebeam.collection.cleanup import clean_up
from shapebeam.collection.corrections.journal import path_of
from shapebeam.collection.leases import Lease, Purpose
from shapebeam.collection.planning.next_version import NextVersion, Workers
from shapebeam.collection.planning.plan import Plan
from shapebeam.collection.publishing import publish
from shapebeam.collection.receipts import Receipts, pending
from shapebeam.collection.reporting import Reporter, counts_of
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import FORMAT, Manifest, Receipt
from shapebeam.schemas.reports import Outcome, Report

_TRIES = 5


@dataclass
class Result:
    """How a try has ended, or will have once its manifest exists."""

    outcome: Outcome
    manifest: Manifest
    counts: dict[str, object] = field(default_factory=dict)
    receipts: list[str] = field(default_factory=list)
    """The paths of the receipts that it has used up."""
    spent: set[str] = field(default_factory=set)
    """The files that it made on the way, and that the manifest does not name."""


class Transaction:
    """One job on one collection. `run` calls the job, and again from the new `base` if another writer wins."""

    def __init__(self, action: str, store: Store) -> None:
        self.action, self.store, self.reporter = action, store, Reporter(action, store)
        self.base: Manifest | None = None
        self._leases = ExitStack()
        self._writing: Lease | None = None
        self._turn: Lease | None = None
        self._proposed: Result | None = None

    def run(self, attempt: Callable[["Transaction"], Result]) -> Report:
        """`attempt` ends in `commit` or `commit_version`. A retry costs little, as no task is done twice."""
        try:
            with self._leases:
                if self.store.is_claimed():
                    self.begin()
                return self._wind_up(self._retried(attempt))
        except BaseException as error:
            self._report_stop(error)
            if isinstance(error, OSError):
                raise StorageError(f"storage failed: {error}; run it again to go on where it stopped") from error
            raise

    def begin(self) -> None:
        """Call it before the first write. A job whose arguments are wrong never does, and leaves no trace."""
        if not self._writing:
            self.store.claim()
            self.reporter.leave(self.reporter.report("running"))
            self._take_lease()

    def _take_lease(self) -> None:
        self._leases.close()
        self._writing = self._leases.enter_context(Lease(self.store, Purpose.WRITING))
        self._writing.wait_for(Purpose.CLEANING)

    def current(self) -> Manifest:
        """The base, for jobs that need a collection."""
        return self.base or self.store.current()

    def _retried(self, attempt: Callable[["Transaction"], Result]) -> Result:
        with ExitStack() as turn:
            for tries_left in reversed(range(_TRIES)):
                self.base, self._proposed = self.store.latest(), None
                try:
                    return attempt(self)
                except Exception as error:
                    if self._proposed and self._exists(self._proposed.manifest):
                        return self._proposed  # Only the answer was lost.
                    # A winner that did the same work takes its receipts away, so any error may be a lost race.
                    if not (isinstance(error, ConflictError) or self._is_overtaken()):
                        raise
                    if not tries_left:
                        raise self._conflict() from error
                if not self._writing or self._writing.has_lapsed:
                    self._take_lease()
                self._turn = self._turn or turn.enter_context(Lease(self.store, Purpose.TURN))
                self._turn.wait_for(Purpose.TURN, older_than=self._turn)
        raise AssertionError

    def commit(self, plan: Plan, receipts: Mapping[str, Receipt], workers: Workers) -> Result:
        """Reconcile what was read with the base, have the workers rewrite and index what that touches, and commit."""
        base, read = self.base, list(receipts.values())
        if base and plan.changes_nothing and not read:
            return Result("unchanged", base, counts_of(plan))
        with self.reporter.stage("tables"):
            version = NextVersion(plan, read, workers)
            version.write_table()
            summaries = version.summaries()
        with self.reporter.stage("index"):
            version.write_index()
        with self.reporter.stage("commit"):
            manifest = version.manifest(self.action, summaries)
            result = Result("committed", manifest, counts_of(plan, read, version))
            result.receipts += map(Receipts(self.store).path, [*receipts, *version.task_names])
            result.receipts += map(pending(self.store).path, plan.consumed)
            result.receipts += map(path_of, plan.edits)
            result.spent = {part.path for receipt in read for part in receipt.parts}
            result.spent -= {part.path for part in manifest.all_parts}
            if base and plan.keeps_settings and manifest.files() == base.files():
                result.outcome, result.manifest = "unchanged", base
                return result
            return self.commit_version(result, plan.consumed)

    def commit_version(self, result: Result, consumed: tuple[str, ...] = ()) -> Result:
        """The commit point. Of two writers that start from one base, exactly one gets past it."""
        assert self._writing
        earlier = self.base.consumed if self.base else ()
        left = tuple(name for name in earlier if self.store.exists(pending(self.store).path(name)))
        result.manifest = result.manifest.replaced(consumed=left + consumed)
        if not self._turn:
            self._writing.wait_for(Purpose.TURN)
        if self._writing.has_lapsed or self._is_overtaken():
            raise self._conflict()
        self._proposed = result
        try:
            self.store.create(self.store.manifest_path(result.manifest.version), _stored(result.manifest))
        except FileExistsError:
            raise self._conflict() from None
        return result

    def _is_overtaken(self) -> bool:
        return self.store.versions()[-1:] != ([self.base.version] if self.base else [])

    def _conflict(self) -> ConflictError:
        return ConflictError(f"another run committed to {self.store.location} first; run this one again")

    def _exists(self, manifest: Manifest) -> bool:
        with suppress(FileNotFoundError):
            return self.store.read(self.store.manifest_path(manifest.version)) == _stored(manifest)
        return False

    def _wind_up(self, result: Result) -> Report:
        manifest, store = result.manifest, self.store
        with self.reporter.stage("publish"):
            was_linked = self.base is not None and self.base.format < FORMAT
            problem = try_twice(lambda: publish(store, manifest, anew=was_linked))
            try_twice(lambda: store.delete([*result.receipts, *map(pending(store).path, manifest.consumed)]))
            if result.outcome == "committed" or result.spent:
                try_twice(lambda: clean_up(store, manifest.keep_days, result.spent, self._writing))
        report = self.reporter.report(result.outcome, manifest, **result.counts)
        if problem:
            note = f"it does not show version {manifest.version} yet ({problem}); any run mends that"
            report = report.replaced(trouble=(*report.trouble, f"{store / 'features'}: {note}"))
        self.reporter.leave(report)
        return report

    def _report_stop(self, error: BaseException) -> None:
        """If storage cannot say whether the commit happened, the report goes on saying `running`."""
        with suppress(OSError):
            if self._proposed and self._exists(self._proposed.manifest):
                self.reporter.leave(self.reporter.report("committed", self._proposed.manifest, **self._proposed.counts))
            elif self._writing or self.store.is_claimed():
                self.reporter.leave(self.reporter.report("failed", error=str(error) or type(error).__name__))


def _stored(manifest: Manifest) -> bytes:
    return manifest.model_dump_json().encode()
