"""Reading sources into a collection, for the first time or again."""

from collections.abc import Callable, Iterable, Sequence
from typing import Unpack

from shapebeam.collection.store import Store
from shapebeam.errors import ShapebeamError, UsageError
from shapebeam.pipelines.jobs import run_job
from shapebeam.pipelines.runner import Runner, RunOptions
from shapebeam.pipelines.tally import Tally
from shapebeam.pipelines.update import CollectionOptions, Update
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.reports import Report
from shapebeam.schemas.settings import Source
from shapebeam.sources.listing import File
from shapebeam.sources.options import Locations, ReadOptions, locations, make_sources, read_options, stamped
from shapebeam.sources.read import nothing_in, required
from shapebeam.sources.scan import Scan
from shapebeam.storage import Location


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
    within: str | None = None,
    before_writing: Callable[[], None] = lambda: None,
) -> Report:
    """A collection may lie `within` a larger output, none of which is then read."""
    output = within or store.location

    def attempt(base: Manifest | None) -> Report:
        sources = sources_for(named, store, base, options, output)
        with Update("ingest", store, base, runner, sources, options) as update:
            ledger, tally = update.ledger, update.tally
            with tally.stage("list"):
                tally.scans = [Scan(source, [output]) for source in sources[: len(named)]]
                for scan in tally.scans:
                    ledger.note(scan, required(scan, look_inside=scan.source.location not in ledger.sources))
                ledger.compare(tally.scans, prune=False)
            before_writing()
            update.read()
            if not (ledger.counts["unchanged"] or any(receipt.read for receipt in tally.receipts)):
                raise nothing_in(", ".join(named[:3]), tally.skipped())
            _check_masks_found(tally, ledger.counts["unchanged"])
            return update.finish()

    return run_job("ingest", store, attempt)


def _check_masks_found(tally: Tally, unchanged: int) -> None:
    """Where no photo at all has a mask, the template is more likely wrong than the photos."""
    failures = tally.failures()
    found = unchanged or any(receipt.part for receipt in tally.receipts)
    if not found and len(failures) > 1 and all(failure.code == Reason.BAD_MASK for failure in failures):
        raise ShapebeamError(
            f"--masks fits no photo, and nothing was committed; {failures[0].member}: {failures[0].reason}"
        )


def sources_for(
    named: Sequence[str], store: Store, base: Manifest | None, options: IngestOptions, output: str
) -> list[Source]:
    """The sources that are named, and then the collection's others."""
    if inside := next((name for name in named if f"{name}/".startswith(output + "/")), None):
        raise UsageError(f"the source {inside} is within --out; choose another --out")
    store.check_free()
    return make_sources(named, read_options(options, ReindexOptions), base.sources if base else ())


def reindex(
    collection: Location,
    *,
    dry_run: bool = False,
    retry: bool = False,
    reread: bool = False,
    **options: Unpack[ReindexOptions],
) -> Report:
    """Bring a collection up to date with its sources: add the new, redo the changed and drop the removed.

    A new `model` or `descriptors` are computed from the stored shapes. `retry` reads every file that has
    a failure again, and `reread` every file. `dry_run` only counts the files.
    """
    store = Store.at(collection)
    if unknown := read_options(options, ReindexOptions):
        raise UsageError(f"reindex has no option {min(unknown)!r}; give it to ingest, which records it")

    def attempt(base: Manifest | None) -> Report:
        base = base or store.current()
        sources = stamped(base.sources)
        with Update("reindex", store, base, runner, sources, options) as update:
            with update.tally.stage("list"):
                rescan(update, sources, empty_is_trouble=not options.get("allow_drop"))
                retried = [(failure.source, failure.file) for failure in update.failures if retry]
                update.ledger.compare(update.tally.scans, prune=True, retry=retried, reread=reread)
            if dry_run:
                return update.report("dry run", base)
            update.read(reuse=not reread)
            return update.finish()

    with Runner(options) as runner:
        return run_job("reindex", store, attempt)


def rescan(
    update: Update,
    sources: Sequence[Source],
    empty_is_trouble: bool,
    files: Callable[[Scan], Iterable[File]] = Scan.files,
) -> None:
    """A source that is missing or has turned empty is more likely unmounted than emptied, so its rows stay."""
    for source in sources:
        scan = Scan(source, [update.store.location])
        try:
            count = update.ledger.note(scan, files(scan))
        except OSError as error:
            update.tally.trouble.append(f"{source.location}: {error.strerror or error}; its rows are kept")
            continue
        if empty_is_trouble and not count and source.location in update.ledger.sources:
            update.tally.trouble.append(f"{source.location}: it is empty now; its rows are kept (see --allow-drop)")
        else:
            update.tally.scans.append(scan)
