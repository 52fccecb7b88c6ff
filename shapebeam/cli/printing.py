"""Progress bars, tables and JSON lines. Results go to standard output, and all else to standard error."""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import click

from shapebeam.base.progress import Progress

_QUIET_SECONDS = 20  # Between lines of progress in a log.
_LONGEST_TABLE = 1000  # A longer list is for a program, so its cells are parted by tabs.


def printable(value: object) -> str:
    """A file's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], str(value))


def say(text: str, *, result: bool = False) -> None:
    click.echo(printable(text), err=not result)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def counted(counts: Mapping[str, int], most: int = 8) -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    shown = ", ".join(f"{name} {count:,}" for name, count in ordered[:most])
    return f"{shown}, ..." if len(ordered) > most else shown


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if value is None else printable(value) for value in row] for row in (names, *rows)]
    if len(cells) > _LONGEST_TABLE:
        click.echo("\n".join(map("\t".join, cells)))
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # Text, so that brackets in a file's name are not read as markup.
    table = Table(*(Column(Text(name), no_wrap=True) for name in cells[0]), box=None, pad_edge=False, header_style="")
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    console = Console(width=1 << 20)  # Paths are never cut or wrapped.
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and an occasional line anywhere else."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = "{task.description}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    stages: dict[str, bars.TaskID] = {}
    logged = time.monotonic()
    bar = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with bar if console.is_terminal else nullcontext():

        def show(stage: str, done: int, total: int) -> None:
            nonlocal logged
            if stage not in stages:
                stages[stage] = bar.add_task(stage, total=None)
            bar.update(stages[stage], completed=done, total=total or None)
            if not console.is_terminal and time.monotonic() > logged + _QUIET_SECONDS:
                logged, task = time.monotonic(), bar.tasks[stages[stage]]
                speed = done / (task.elapsed or math.inf)  # Over the whole stage, as results come in bursts.
                left = f", {timedelta(seconds=round((total - done) / speed))} left" if speed and total else ""
                say(f"{stage}: {done:,} of {total:,}, {speed:,.1f} a second{left}")

        yield show
