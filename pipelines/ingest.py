"""Reading sources into a collection, for the first time or again."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict, Unpack

from shapebeam.collection.commit import KEEP_DAYS
from shapebeam.collection.store import Store
from shapebeam.errors import UsageError
from shapebeam.pipelines.jobs import choose_recipe, keep_model, run_job
from shapebeam.pipelines.runner import Runner, RunOptions
from shapebeam.pipelines.update import Update
from shapebeam.progress import Progress, silent
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source
from shapebeam.sources.options import Locations, ReadOptions, locations, make_sources, read_options, stamped
from shapebeam.sources.read import check_not_empty, nothing_in, scan_all
from shapebeam.sources.scan import Scan
from shapebeam.storage import Location


class CollectionOptions(TypedDict, total=False):
    """What a collection holds and keeps. Each is the command-line option of the same name."""

    model: Location | None
    descriptors: Iterable[str] | str | None
    views: int | None
    index_memory: float | None
    allow_drop: bool
    keep_days: float
    progress: Progress


class ReindexOptions(CollectionOptions, RunOptions, total=False):
    pass


class IngestOptions(ReindexOptions, ReadOptions, total=False):
    pass


def ingest(sources: Locations, out: Location, **options: Unpack[IngestOptions]) -> Report:
    """Add the shapes in `sources` to the collection `out`, which is made if need be.

    Files that are new or changed are read. Rows of other sources, and of files that are gone, stay.
    """
    with Runner(options) as runner:
        return add(locations(sources), Store.at(out), runner, options)


def add(
    named: Sequence[str],
    store: Store,
    runner: Runner,
    options: IngestOptions,
    settle: Callable[[Scan], None] | None = None,
    within: str | None = None,
    before_writing: Callable[[], None] | None = None,
) -> Report:
    """`settle` sets aside the files of a scan that are not ready, and makes an empty source no error.

    A collection may lie `within` a larger output, none of which is then read.
    """
    output = within or store.location
    if inside := next((name for name in named if f"{name}/".startswith(output + "/")), None):
        raise UsageError(f"the source {inside} is within --out; choose another --out")

    def attempt(base: Manifest | None) -> Report:
        store.check_free()
        sources = make_sources(named, read_options(options, ReindexOptions), base.sources if base else ())
        update, keep = start_update("watch" if settle else "ingest", store, base, runner, sources, options)
        with update.stage("list"):
            if settle:
                update.scans = _reachable(update, sources[: len(named)], settle)
            else:
                update.scans = scan_all(sources[: len(named)], [output])
            for scan in update.scans:
                if not (settle or update.ledger.stamps[scan.source.location]):
                    check_not_empty(scan)
                update.ledger.compare(scan, prune=False)
        if before_writing:
            before_writing()
        keep()
        update.read()
        found = update.ledger.counts["unchanged"] or any(receipt.read for receipt in update.results)
        if not (settle or found):
            raise nothing_in(", ".join(named[:3]), Counter(update.report("failed", None).skipped))
        return update.finish()

    return run_job("ingest", store, attempt)


def reindex(
    collection: Location, *, dry_run: bool = False, retry: bool = False, **options: Unpack[ReindexOptions]
) -> Report:
    """Bring a collection up to date with its sources: add the new, redo the changed and drop the removed.

    A new `model` or `descriptors` are computed from the stored shapes. `retry` reads every file that has
    a failure again. `dry_run` only counts the files.
    """
    store = Store.at(collection)
    if unknown := read_options(options, ReindexOptions):
        raise UsageError(f"reindex has no option {min(unknown)!r}; give it to ingest, which records it")

    def attempt(base: Manifest | None) -> Report:
        base = base or store.current()
        sources = stamped(base.sources)
        update, keep = start_update("reindex", store, base, runner, sources, options)
        with update.stage("list"):
            update.ledger.retry((failure.source, failure.file) for failure in update.failures if retry)
            update.scans = _reachable(update, sources)
            for scan in update.scans:
                update.ledger.compare(scan, prune=True)
        if dry_run:
            return update.report("dry run", base)
        keep()
        update.read()
        return update.finish()

    with Runner(options) as runner:
        return run_job("reindex", store, attempt)


def start_update(
    action: str,
    store: Store,
    base: Manifest | None,
    runner: Runner,
    sources: Sequence[Source],
    options: CollectionOptions,
) -> tuple[Update, Callable[[], None]]:
    """The update, and a function that makes the first writes, to be called once the arguments have passed."""
    recipe, files = choose_recipe(base, options.get("model"), options.get("descriptors"), options.get("views"))
    megabytes = options.get("index_memory")
    memory = (base.index_memory if base else None) if megabytes is None else int(megabytes * 2**20) or None
    update = Update(
        action,
        store,
        base,
        runner,
        options.get("progress", silent),
        recipe,
        sorted(sources, key=lambda source: source.key),
        memory,
        options.get("allow_drop", False),
        options.get("keep_days", KEEP_DAYS),
    )

    def keep() -> None:
        store.claim()
        keep_model(store, files)

    return update, keep


def _reachable(update: Update, sources: Sequence[Source], settle: Callable[[Scan], None] | None = None) -> list[Scan]:
    """A source that is missing or has turned empty is more likely unmounted than emptied, so its rows stay."""
    scans = []
    for source in sources:
        try:
            scan = Scan(source, [update.store.location])
        except OSError as error:
            update.trouble.append(f"{source.location}: {error.strerror or error}; its rows are kept")
            continue
        if scan.files or update.allow_drop or not update.ledger.stamps[source.location]:
            scans.append(scan)
            if settle:
                settle(scan)
        elif not settle:
            update.trouble.append(f"{source.location}: it is empty now; its rows are kept (see --allow-drop)")
    return scans
