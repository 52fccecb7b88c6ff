"""Comparing a plan's sources with its ledger, in the three ways that jobs do."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from shapebeam.base.errors import OutOfReach
from shapebeam.collection.planning.ledger import Place
from shapebeam.collection.planning.overlaps import overlapping_roots
from shapebeam.collection.planning.plan import ROWS_KEPT, Plan
from shapebeam.collection.planning.sources import with_folder_labels
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.settings import Source
from shapebeam.sources.entries import Span
from shapebeam.sources.finding import required
from shapebeam.sources.listing import File
from shapebeam.sources.scan import Scan


def survey_named(plan: Plan, named: Collection[str], output: str, prune: bool = False) -> None:
    """For `ingest`: these sources must be there and hold something. To `prune` is to drop files that are gone."""
    counts = {}
    for source in (source for source in plan.sources if source.location in named):
        plan.scans.append(scan := Scan(source, [output]))
        is_new = source.location not in plan.ledger.sources
        counts[source.location] = plan.ledger.note(scan, required(scan, look_inside=is_new))
    plan.ledger.compare(plan.scans, overlapping_roots(plan.sources), prune)
    _drop_repeats(plan, counts)


def survey_recorded(
    plan: Plan,
    sources: Sequence[Source],
    prune: bool,
    retry: Iterable[Place] = (),
    reread: bool = False,
    files: Callable[[Scan], Iterable[File]] = Scan.files,
) -> None:
    """For `reindex` and `watch`. A source that is missing or has turned empty is more likely unmounted than emptied."""
    for source in (source for source in sources if source.key not in plan.unreachable):
        scan = Scan(source, [plan.store.location])
        try:
            count = plan.ledger.note(scan, files(scan))
        except (OSError, OutOfReach) as error:
            plan.trouble.append(f"{source.location}: {getattr(error, 'strerror', None) or error}; {ROWS_KEPT}")
            continue
        if prune and not plan.allow_drop and not count and source.location in plan.ledger.sources:
            plan.trouble.append(f"{source.location}: it is empty now; its rows are kept (see --allow-drop)")
        else:
            plan.scans.append(scan)
    plan.ledger.compare(plan.scans, overlapping_roots(plan.sources), prune, retry, reread)


def survey_receipts(plan: Plan, receipts: Iterable[Receipt]) -> None:
    """For `commit`: the receipts of a user's own pipeline stand in for a listing."""
    recorded = {source.location: source for source in plan.sources}
    stamps: dict[str, dict[str, str]] = defaultdict(dict)
    for receipt in receipts:
        read_as = {source.location: (source.key, source.reading) for source in receipt.sources}
        for location, file, stamp in receipt.stamps:
            plan.delivered[location, file] = bool(stamp)
            # A file that was read with other settings, or that changed between two deliveries, is to be read again.
            is_sure = read_as[location] == (recorded[location].key, recorded[location].reading)
            stamps[location][file] = stamp if is_sure and stamps[location].get(file, stamp) == stamp else ""
    counts = {}
    for location, files in stamps.items():
        plan.scans.append(scan := Scan(recorded[location]))
        counts[location] = plan.ledger.note(
            scan, (File(file, Span(location, 0), stamp) for file, stamp in files.items())
        )
    plan.ledger.compare(plan.scans, overlapping_roots(plan.sources), prune=False, reread=True)
    _drop_repeats(plan, counts)


def _drop_repeats(plan: Plan, counts: dict[str, int]) -> None:
    """A new source that only repeats the files of others is not recorded."""
    if plan.ledger.shadowed:
        for owner, count in plan.ledger.changed_in_others(overlapping_roots(plan.sources)):
            plan.trouble.append(
                f"{owner}: {count} of the files are its own, and have changed; `shapebeam reindex` reads them"
            )
    known = {source.location for source in plan.base.sources} if plan.base else set()
    repeats = {location for location, count in counts.items() if plan.ledger.shadowed[location] == count} - known
    plan.sources = with_folder_labels([source for source in plan.sources if source.location not in repeats])
