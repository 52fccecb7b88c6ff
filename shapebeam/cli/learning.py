"""Commands that learn from labels."""

from typing import Any

import click

import shapebeam
from shapebeam.cli import options as shared
from shapebeam.cli.options import given
from shapebeam.cli.printing import print_json, print_table, progress_bar, say
from shapebeam.cli.summaries import print_evaluation
from shapebeam.schemas.captions import caption

_CLASSIFIERS = "fusion scn svm lda cascade"


@click.command()
@shared.collection
@click.option("--out", required=True, metavar="MODEL", help="A folder for the model.")
@shared.choice("--method", _CLASSIFIERS, "[fusion]")
@click.option("--matcher", metavar="NAME", help="A search method whose weights or tolerance to learn as well.")
@shared.learning
def train(**options: Any) -> None:
    """Train a classifier on the labels of a collection or a prepared data set."""
    with progress_bar() as progress:
        card = shapebeam.train(**given(options), progress=progress)
    say(f"Trained {card.method} on {card.training['shapes']:,} shapes in {len(card.classes)} classes.")
    for name, values in card.tuning.items():
        say(f"Learned for {name}: {' '.join(f'{value:.3g}' for value in values)}")


@click.command()
@shared.together(click.argument("model"), shared.sources)
@click.option("--out", metavar="FILE", help="Write the labels as .csv or .parquet instead of printing them.")
@shared.flag("--unknown", "Give no label to a shape that is unlike every class.")
@shared.together(shared.reading, shared.workers, shared.device, shared.as_json)
def classify(as_json: bool, **options: Any) -> None:
    """Label shapes with a trained model."""
    with progress_bar() as progress:
        table = shapebeam.classify(**given(options), progress=progress)
    rows = (row for batch in table.to_batches() for row in batch.to_pylist())
    if as_json:
        for row in rows:
            row["probability"] = row["probability"] and round(row["probability"], 4)
            print_json(
                {name: row[name] for name in (("source", "member", "error") if row["error"] else list(row)[:-1])}
            )
    elif not options["out"]:
        cells = [
            (caption(r), r["label"] or f"({r['error'] or 'unknown'})", r["label"] and f"{r['probability']:.3f}")
            for r in rows
        ]
        print_table(["Shape", "Label", "Probability"], cells)
    say(f"Classified {table['error'].null_count:,}, failed {len(table) - table['error'].null_count:,}.")


@click.command()
@shared.collection
@click.option("--model", metavar="FOLDER", help="Measure this trained model, on shapes that it has not seen.")
@click.option("--by", metavar="FIELD", help="The field whose values are the classes. [label]")
@shared.choice("--task", "all retrieval classification", "[all]")
@shared.ranking
@shared.choice("--classifier", _CLASSIFIERS, "[fusion]")
@click.option(
    "--split", metavar="SHARES", help="Training and test shares. Search is then within the test side. [50/50]"
)
@click.option("--repeats", type=int, help="Random splits. [3]")
@shared.flag("--leave-one-out", "Classify each shape with all the others trained on.")
@click.option("--tune/--no-tune", default=None, help="Learn --method's weights, or leave the SVM untuned.")
@shared.flag("--turned", "Turn and mirror every shape at random first.")
@shared.learning
@click.option("--out", metavar="FILE.html", help="Write a report, and its figures as JSON beside it.")
@shared.as_json
def evaluate(as_json: bool, **options: Any) -> None:
    """Measure search and classification against the labels of a collection or data set."""
    with progress_bar() as progress:
        result = shapebeam.evaluate(**given(options), progress=progress)
    if as_json:
        print_json(result.model_dump())
    else:
        print_evaluation(result)
