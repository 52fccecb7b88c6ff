"""Progress bars, tables and JSON lines. Results go to standard output, and all else to standard error."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta

import click

from shapebeam.progress import Progress

_QUIET_SECONDS = 20  # Between lines of progress in a log.


def printable(value: object) -> str:
    """A file's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], str(value))


def say(text: str, *, result: bool = False) -> None:
    click.echo(printable(text), err=not result)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def counted(counts: Mapping[str, int], most: int = 8) -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join([f"{name} {count:,}" for name, count in ordered[:most]] + ["..."] * (len(ordered) > most))


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if value is None else printable(value) for value in row] for row in (names, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and an occasional line anywhere else."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = "{task.description}", bars.BarColumn(), "{task.fields[state]}"
    firsts: dict[str, tuple[float, int, bars.TaskID]] = {}
    logged = time.monotonic()
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:

        def show(stage: str, done: int, total: int) -> None:
            nonlocal logged
            now = time.monotonic()
            if stage not in firsts or done < firsts[stage][1]:
                firsts[stage] = (
                    now,
                    done,
                    firsts[stage][2] if stage in firsts else bar.add_task(stage, state=""),
                )
            started, first, task = firsts[stage]
            state = f"{done:,} of {total:,}" if total else "starting"
            if done > first and now > started:
                rate = (done - first) / (now - started)
                left = timedelta(seconds=round((total - done) / rate))
                state += f", {rate:,.{0 if rate > 10 else 1}f} a second, {left} left"
            bar.update(task, completed=done, total=total or None, state=state)
            if not console.is_terminal and now > logged + _QUIET_SECONDS:
                logged = now
                say(f"{stage}: {state}")

        yield show
