"""Options that several commands share. Their names are those of the Python functions' arguments."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leaving out what was not typed keeps each default in one place: the Python function."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def flag(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=text)


def choice(name: str, values: str, text: str) -> Decorator:
    return click.option(name, type=click.Choice(values.split(), case_sensitive=False), help=text)


collection = click.argument("collection")
sources = click.argument("sources", nargs=-1, required=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
device = choice("--device", "auto cpu cuda", "Where the networks run. By default a GPU if there is one.")
workers = click.option("--workers", type=int, help="Worker processes. By default one a core.")
group = click.option("--group", metavar="FIELD", help="Keep shapes that share this field on one side of a split.")
seed = click.option("--seed", type=click.IntRange(0), help="The seed of everything random. [0]")
allow_drop = flag("--allow-drop", "Commit even if a source loses more than a tenth of its rows or labels.")
where = click.option(
    "--where", multiple=True, metavar="CONDITION", help="Such as label=vase, site=north or 'length>=20'."
)

reading = together(
    click.option("--include", multiple=True, metavar="GLOB", help="Read only files or folders that match."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Skip files or folders that match."),
    click.option(
        "--masks",
        metavar="TEMPLATE",
        help="Each photo's mask or annotations, as in 'masks/{stem}.png' or 'labels/{stem}.txt'; or a COCO file.",
    ),
    choice(
        "--silhouette", "auto alpha mask light dark drawing backdrop saliency learned", "Force one way of finding it."
    ),
    click.option("--invert/--no-invert", default=None, help="Take the background for the object."),
    click.option("--segmenter", metavar="MODEL", help="A DINOv2 model for cluttered photos, by hub name or folder."),
    choice("--objects", "one all", "A row for each picture, or for each object in it. [one]"),
    click.option(
        "--y-up/--y-down", default=None, help="Which way y points in outline files. Up only in TPS by default."
    ),
    click.option(
        "--scale",
        metavar="LENGTH",
        help="Of a pixel or outline unit, as in 0.1mm; or 'file', for each file's resolution.",
    ),
    click.option("--scale-bar", metavar="LENGTH", help="Of the bar or ruler in each picture, as in 50mm."),
)
labelling = together(
    click.option("--pattern", metavar="REGEX", help=r"Named groups of the file name, as in '(?P<label>.+)-\d+'."),
    click.option("--labels", multiple=True, metavar="FILE", help="A catalogue, as CSV, a workbook or Parquet."),
    click.option("--join", metavar="COLUMN[=FIELD]", help="The catalogue's column to match. By default file names."),
    click.option("--label-column", metavar="COLUMN", help="The column of labels in a catalogue or long table. [label]"),
    click.option("--scale-column", metavar="COLUMN", help="The catalogue's column of scales, such as pixels_per_mm."),
)
running = together(
    workers,
    device,
    click.option("--runner", metavar="NAME", help="auto, local, dask, or a Beam runner such as DataflowRunner. [auto]"),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask cluster's scheduler."),
    click.option("--tls-ca", metavar="FILE", help="The certificate that signed the scheduler's."),
    click.option("--tls-cert", metavar="FILE", help="This client's certificate."),
    click.option("--tls-key", metavar="FILE", help="This client's key."),
    click.option(
        "--beam-option", "beam_options", multiple=True, metavar="--NAME=VALUE", help="A Beam pipeline option."
    ),
)
storing = together(
    click.option("--model", metavar="FOLDER", help="A trained model, or 'general' for the one that is shipped."),
    click.option(
        "--descriptors", multiple=True, metavar="NAMES", help="More descriptors, or 'all'; 'none' drops the defaults."
    ),
    click.option("--views", type=int, help="Rotations of each shape that SCN sees. [36]"),
    click.option("--index-memory", type=click.FloatRange(0), metavar="MIB", help="A budget for all shards together."),
    allow_drop,
    click.option(
        "--keep-days", type=click.FloatRange(0), help="How long replaced versions are kept. It is remembered. [7]"
    ),
)
ranking = together(
    choice("--rank", "vector match diffusion", "How the index's candidates are ordered. [match]"),
    click.option(
        "--method", metavar="NAME", help="Order them by a descriptor, a matcher, or a sum such as fourier=2+boxes."
    ),
    click.option("--candidates", type=int, help="How many are rescored."),
)
learning = together(
    click.option(
        "--features", multiple=True, metavar="NAMES", help="Descriptors or vectors for the classifier to read."
    ),
    flag("--from-scratch", "Start SCN from random weights instead of the model's."),
    click.option("--epochs", type=float, help="Passes of SCN's training over all rotations. [20]"),
    group,
    seed,
    device,
)
