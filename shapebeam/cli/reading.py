"""Commands that read a collection."""

from typing import Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import print_json, print_table, say
from shapebeam.cli.summaries import print_answer, print_status
from shapebeam.schemas.captions import caption, file_size


@click.command()
@shared.collection
@click.argument("queries", nargs=-1, required=True)
@click.option("-k", type=int, help="Hits for each query. [10]")
@shared.flag("--fragment", "The query is a broken piece or an open curve. Find what it is part of.")
@shared.together(shared.ranking, shared.where)
@click.option("--model", metavar="FOLDER", help="A trained model with what --method has learned.")
@click.option("--step", type=click.IntRange(0), help="With --method cascade, how many classes to pass over.")
@click.option("--sheet", metavar="FILE.png", help="Draw the queries and their hits.")
@shared.together(shared.reading, shared.device, shared.as_json)
def search(collection: str, queries: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find the shapes most like each query: an image, outline, folder, glob, archive, or a member's name."""
    searcher = shapebeam.Searcher(collection, options.pop("model"), options.pop("device") or "auto")
    for answer in searcher.answers(queries, **given(options)):
        if as_json:
            print_json(answer.as_json())
        else:
            print_answer(answer)


@click.command()
@shared.collection
@click.option("--history", is_flag=True, help="List the versions that are kept.")
@click.option("--doubtful", is_flag=True, help="List the doubtful silhouettes.")
@click.option("--failures", is_flag=True, help="List the files that gave no shape.")
@shared.as_json
def status(collection: str, history: bool, doubtful: bool, failures: bool, as_json: bool) -> None:
    """Summarise a collection."""
    if doubtful or failures:
        rows = shapebeam.status(collection, doubtful=doubtful, failures=failures).to_pylist()
        if as_json:
            for row in rows:
                print_json(row)
        elif rows and doubtful:
            cells = [(row["confidence"], row["method"], caption(row), row["source"]) for row in rows]
            print_table(["Confidence", "Method", "Shape", "Source"], cells)
        elif rows:
            print_table([name.capitalize() for name in rows[0]], [list(row.values()) for row in rows])
        else:
            say("There are none.")
        return
    found = shapebeam.status(collection, history)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_status(found)


@click.command()
@shared.collection
@click.option("--out", metavar="FOLDER", help="For duplicates.parquet and a contact sheet.")
@click.option(
    "--across",
    metavar="[FIELD]",
    is_flag=False,
    flag_value="folder",
    help="List only the copies that lie in different splits: by folder, such as train and test, or by a field.",
)
@shared.as_json
def duplicates(collection: str, out: str | None, across: str | None, as_json: bool) -> None:
    """Group the copies of each picture, with the best file first."""
    rows = shapebeam.duplicates(collection, out, across=across).to_pylist()
    if as_json:
        for row in rows:
            print_json(row | {"id": str(row["id"])})
    elif rows and not out:
        cells = [(r["group"], _standing(r), caption(r), file_size(r), r["source"]) for r in rows]
        print_table(["Group", "Split" if across else "", "Shape", "Size", "Source"], cells)
    groups = rows[-1]["group"] if rows else 0
    say(f"{len(rows):,} shapes are in {groups:,} groups of copies" + (" that leak between splits." if across else "."))


def _standing(row: dict[str, Any]) -> str:
    if "split" in row:
        return f"{row['split'] or ''}" + ("" if row["sure"] else " (perhaps)")
    return "best" if row["original"] else "copy"


@click.command()
@shared.collection
@click.option("--host", help="Any address but loopback needs a token. [127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="[8000]")
@click.option("--token", envvar="SHAPEBEAM_TOKEN", help="What clients must present. Better set as SHAPEBEAM_TOKEN.")
@shared.flag("--edit", "Let visitors correct labels and silhouettes, and exclude shapes.")
@shared.device
def serve(**options: Any) -> None:
    """Serve a page and an HTTP API for searching and browsing."""
    shapebeam.serve(**given(options), ready=lambda url: say(f"Serving at {url}"))
