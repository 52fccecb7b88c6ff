"""Commands that write collections, data sets and masks."""

import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import counted, print_json, progress_bar, say
from shapebeam.cli.summaries import print_answer, print_report

if TYPE_CHECKING:
    from shapebeam.schemas.reports import Report

_ingesting = shared.together(
    shared.sources,
    click.option("--out", required=True, metavar="COLLECTION", help="A new or existing collection."),
    *(shared.reading, shared.labelling, shared.storing, shared.running, shared.as_json),
)


def _run(job: "Callable[..., Report]", as_json: bool, options: dict[str, Any]) -> None:
    with progress_bar() as progress:
        report = job(**given(options), progress=progress)
    _finish(report, as_json)


def _finish(report: "Report", as_json: bool) -> None:
    print_report(report, as_json)
    sys.exit(3 if report.trouble else 0)


@click.command()
@click.argument("source", required=False)
@click.option("--out", default="demo", metavar="FOLDER", help="[demo]")
def demo(source: str | None, out: str) -> None:
    """Run the main job and a search, on generated shapes or on SOURCE."""
    with progress_bar() as progress:
        report, results = shapebeam.demo(out, source, progress)
    print_report(report, False)
    for answer in results:
        print_answer(answer)
    say(f"The hits are drawn in {out}/hits.png. Try: shapebeam serve {out}/shapes")


@click.command()
@_ingesting
def ingest(as_json: bool, **options: Any) -> None:
    """Add the shapes in images, folders, globs and archives to a collection."""
    _run(shapebeam.ingest, as_json, options)


@click.command()
@shared.collection
@shared.flag("--dry-run", "Count the new, changed and removed files, and stop.")
@shared.flag("--retry", "Read every file that has a failure again.")
@shared.flag("--reread", "Read every file again, so that older shapes are cut out anew.")
@shared.together(shared.storing, shared.running, shared.as_json)
def reindex(as_json: bool, **options: Any) -> None:
    """Bring a collection up to date with its sources."""
    _run(shapebeam.reindex, as_json, options)


@click.command()
@_ingesting
@click.option("--settle", type=click.FloatRange(0), metavar="SECONDS", help="How long a file must stay the same. [1]")
def watch(as_json: bool, **options: Any) -> None:
    """Ingest new files as they arrive, until interrupted."""
    stop = threading.Event()

    def finish(*_: object) -> None:
        stop.set()
        for number in (signal.SIGINT, signal.SIGTERM):  # A second signal does not wait for the run.
            signal.signal(number, signal.default_int_handler)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    for report in shapebeam.watch(**given(options), stop=stop):
        print_report(report, as_json)


@click.command()
@shared.together(shared.collection, shared.sources, shared.allow_drop, shared.running, shared.as_json)
def forget(as_json: bool, **options: Any) -> None:
    """Drop sources and their rows from a collection."""
    _run(shapebeam.forget, as_json, options)


@click.command()
@shared.together(shared.collection, click.argument("source"), click.argument("to"))
@shared.together(shared.allow_drop, shared.running, shared.as_json)
def move(as_json: bool, **options: Any) -> None:
    """Point a source to its new place. Its ids stay."""
    _run(shapebeam.move, as_json, options)


@click.command()
@shared.together(shared.collection, click.argument("version", type=int, required=False), shared.as_json)
def rollback(as_json: bool, **options: Any) -> None:
    """Make the previous version, or VERSION, current again."""
    _finish(shapebeam.rollback(**given(options)), as_json)


@click.command()
@shared.collection
@shared.flag("--repair", "Restore lost or damaged files from their copies, the table or the sources.")
@shared.together(shared.allow_drop, shared.running, shared.as_json)
def verify(as_json: bool, **options: Any) -> None:
    """Check a collection's tables, shards and manifest against each other."""
    findings = shapebeam.verify(**given(options))
    for finding in findings:
        if as_json:
            print_json(finding._asdict())
        else:
            say(f"{finding.path}: {finding.problem}", result=True)
    if not findings:
        say("The collection is whole.")
    elif all(finding.repairable for finding in findings):
        say("--repair can mend this.")
    else:
        say("Not all of this can be made again: restore or remove those files, or roll back.")
    sys.exit(bool(findings))


@click.command()
@shared.sources
@click.option("--out", required=True, metavar="FOLDER", help="For the masks, a list of them and a contact sheet.")
@shared.together(shared.reading, shared.workers, shared.device)
def segment(**options: Any) -> None:
    """Write each image's silhouette as a PNG mask."""
    with progress_bar() as progress:
        result = shapebeam.segment(**given(options), progress=progress)
    say(f"Wrote {result.masks:,} masks, {result.doubtful:,} of them doubtful; see {options['out']}/_sheet.png.")
    if result.failures:
        say(f"Failed, as listed in _masks.csv: {counted(Counter(str(failure.code) for failure in result.failures))}.")


@click.command()
@shared.sources
@click.option("--out", required=True, metavar="DATASET", help="A new or existing data set.")
@click.option("--split", metavar="SHARES", help="Such as 80/10/10. [70/30]")
@shared.together(shared.group, shared.seed)
@shared.flag("--identical-only", "Keep only identical files together, and not turned or rescaled copies.")
@click.option("--rotations", type=int, help="Views of each shape. [36]")
@click.option("--size", type=int, help="A view's side in pixels. [64]")
@shared.flag("--mirror", "Add the mirror image of every view.")
@shared.choice("--format", "parquet webdataset folders", "[parquet]")
@click.option("--descriptors", multiple=True, metavar="NAMES", help="Descriptors to add, or 'default' or 'all'.")
@shared.flag("--view-descriptors", "Compute the descriptors from each view's pixels.")
@shared.flag("--embeddings", "Add each shape's embedding.")
@shared.flag("--photos", "Add the photo, turned along with its mask.")
@shared.together(shared.reading, shared.labelling, shared.running, shared.as_json)
def prepare(as_json: bool, **options: Any) -> None:
    """Write a data set of turned views, from images or from a collection."""
    with progress_bar() as progress:
        result = shapebeam.prepare(**given(options), progress=progress)
    if as_json:
        print_json(result.model_dump(mode="json"))
    views = {name: sum(counts) * result.views.views for name, counts in result.shapes.items()}
    say(f"Views: {counted(views)}, in {len(result.classes)} classes; see {options['out']}/README.md.")
    say(f"Largest group: {result.largest_group:,}. Groups of mixed labels: {result.mixed_groups:,}.")
    if result.too_small:
        say(
            f"{len(result.too_small)} classes are too small for every split, such as {', '.join(result.too_small[:5])}."
        )
    if result.moved:
        examples = ", ".join(result.examples["moved"][:3])
        say(f"Moved to another split, as they would have leaked: {result.moved:,}, such as {examples}. Train anew.")
    if result.left_out:
        say(f"Left out: {counted(result.left_out)}.")
    sys.exit(3 if {"unreadable", "damaged_archive"} & set(result.left_out) else 0)
