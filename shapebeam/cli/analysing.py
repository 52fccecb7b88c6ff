"""Commands that compare and sort a collection's shapes."""

from dataclasses import asdict
from typing import Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import print_json, print_table, progress_bar, say
from shapebeam.schemas.captions import caption

_aligning = shared.together(
    shared.choice(
        "--turn", "auto none slight any", "How far outlines may be turned. auto: slightly if they lie alike."
    ),
    click.option(
        "--mirror",
        metavar="[auto|never|best|CONDITION]",
        help="Which to mirror, as in side=left. auto: only those that are plainly of the other hand.",
    ),
)


@click.command()
@shared.collection
@click.option("--by", metavar="FIELD", help="What makes the groups, such as a site, period or species. [label]")
@click.option("--out", metavar="FOLDER", help="For the report, the figures, the tables and the aligned outlines.")
@click.option("--group", metavar="FIELD", help="Shapes that share this field are views of one specimen.")
@click.option("--size", metavar="FIELD", help="The size to test shape against, or centroid. [centroid, given a scale]")
@shared.together(shared.where, _aligning)
@shared.flag("--symmetric", "Compare only the symmetric part of each shape.")
@click.option("--points", type=int, help="Along each outline. [128]")
@click.option("--permutations", type=int, help="For each test. [999]")
@shared.seed
@click.option("--components", multiple=True, metavar="X,Y", help="Two to plot. Give it again for more plots. [1,2]")
@click.option("--colour", metavar="FIELD", help="What colours the morphospace. By default the groups.")
@click.option("--hulls/--no-hulls", default=None, help="Draw a hull around each colour. [hulls]")
@shared.as_json
def analyse(as_json: bool, **options: Any) -> None:
    """Test whether groups of specimens differ in shape."""
    with progress_bar() as progress:
        found = shapebeam.analyse(**given(options), progress=progress)
    if as_json:
        words = {"findings": found.findings, "notes": found.notes, "methods": found.methods}
        tables = {name: getattr(found, name).to_pylist() for name in ("tests", "pairs", "groups")}
        print_json(words | tables | {"alignment": asdict(found.alignment), "repeatability": found.repeatability})
        return
    for line in found.findings:
        say(line, result=True)
    for line in [str(found.alignment), *found.notes]:
        say(line)
    if options["out"]:
        say(f"The report is {options['out'].rstrip('/')}/report.html")


@click.command()
@shared.collection
@click.option("--out", metavar="FOLDER", help="For the tables and the figures.")
@click.option("--groups", type=int, help="How many. By default as many as have gaps between them, from 1 to 12.")
@shared.choice("--by", "outline embedding", "outline suits variants of one thing, embedding mixed things. [outline]")
@shared.together(shared.where, _aligning, shared.as_json)
def cluster(as_json: bool, **options: Any) -> None:
    """Sort a collection's shapes into types, and say how distinct they are."""
    found = shapebeam.cluster(**given(options))
    rows = found.groups.to_pylist()
    if as_json:
        for row in rows:
            print_json(row | {"id": str(row["id"])})
    else:
        cells = [(row["group"], row["shapes"], *_measures(row), caption(row)) for row in rows]
        print_table(["Group", "Shapes", "Silhouette", "Gap", "Stability", "Most typical"], cells)
    say(found.verdict)
    say(str(found.alignment))


def _measures(row: dict[str, Any]) -> list[str]:
    return ["" if row[name] is None else f"{row[name]:.2f}" for name in ("silhouette", "gap", "stability")]
