"""Commands for looking through a collection and mending it."""

import sys
from typing import Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import print_json, print_table, progress_bar, say
from shapebeam.schemas.captions import caption


@click.command()
@shared.collection
@click.option("--out", required=True, metavar="FILE", help="A .csv, .xlsx, .parquet, .json (COCO) or .tps file.")
@shared.choice(
    "--format", "table points coco tps", "points gives a .csv a line for each point. By default as --out ends."
)
@shared.where
def export(**options: Any) -> None:
    """Write a collection as a flat table, or its shapes for other programs."""
    say(f"Wrote {shapebeam.export(**given(options)):,} shapes to {options['out']}.")


@click.command()
@shared.together(shared.collection, click.argument("file"), shared.workers, shared.device)
def correct(**options: Any) -> None:
    """Take back an exported sheet with changes, or a folder of mended masks."""
    with progress_bar() as progress:
        done = shapebeam.correct(**given(options), progress=progress)
    if done.edit:
        say(f"Corrected {done.shapes:,} shapes. To take it back, give `shapebeam corrections` --undo {done.edit}.")
    else:
        say("Nothing was changed.")
    if done.unmatched:
        say(f"No shape was found for {len(done.unmatched):,}, such as {'; '.join(done.unmatched[:3])}.")
    sys.exit(3 if done.unmatched else 0)


@click.command()
@shared.collection
@click.option("--undo", multiple=True, metavar="EDIT", help="Take this edit back first.")
@shared.as_json
def corrections(as_json: bool, **options: Any) -> None:
    """List a collection's corrections, or undo some."""
    rows = shapebeam.corrections(**given(options)).to_pylist()
    if as_json:
        for row in rows:
            print_json(row | {"id": str(row["id"]), "made": row["made"].isoformat()})
    elif rows:
        cells = [(r["edit"], f"{r['made']:%Y-%m-%d %H:%M}", r["shape"], r["change"], r["state"]) for r in rows]
        print_table(["Edit", "Made (UTC)", "Shape", "Change", "State"], cells)
    else:
        say("There are none.")


@click.command()
@shared.collection
@click.option("-k", type=click.IntRange(1), default=100, help="How many to list. [100]")
@shared.together(shared.where, shared.as_json)
def review(k: int, as_json: bool, **options: Any) -> None:
    """List the shapes that deserve a look, the worst first."""
    table = shapebeam.review(**given(options))
    rows = table[:k].to_pylist()
    if as_json:
        for row in rows:
            print_json(row | {"id": str(row["id"])})
    elif rows:
        cells = [(f"{r['score']:.2f}", caption(r), r["label"], r["reason"], r["suggestion"]) for r in rows]
        print_table(["Score", "Shape", "Label", "Why", "Suggestion"], cells)
    say(f"{len(table):,} shapes deserve a look.")
