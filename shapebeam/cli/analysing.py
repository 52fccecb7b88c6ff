"""Commands that compare and sort a collection's shapes."""

from typing import Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import print_json, print_table
from shapebeam.schemas.captions import caption


@click.command()
@shared.collection
@click.option("--out", metavar="FOLDER", help="For the tables and the morphospace.")
@click.option("--groups", type=int, help="How many. By default as many as separate best, from 3 to 12.")
@shared.choice("--by", "outline embedding", "outline suits variants of one thing, embedding mixed things. [outline]")
@shared.together(shared.where, shared.as_json)
def cluster(as_json: bool, **options: Any) -> None:
    """Sort a collection's shapes into types."""
    rows = shapebeam.cluster(**given(options)).groups.to_pylist()
    if as_json:
        for row in rows:
            print_json(row | {"id": str(row["id"])})
    else:
        print_table(
            ["Group", "Shapes", "Most typical"],
            [(r["group"], r["shapes"], caption(r)) for r in rows],
        )
