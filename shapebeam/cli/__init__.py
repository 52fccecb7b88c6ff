"""The command line. It parses, calls the function of the same name, and prints."""

import gc
import os
import signal
import sys

import click

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.systems import WINDOWS_NOTE, is_windows, restart_with_one_openmp
from shapebeam.cli import analysing, building, curating, learning, reading


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="shapebeam")
def shapebeam() -> None:
    """Make image archives searchable by shape."""


for _module in (building, reading, analysing, curating, learning):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            shapebeam.add_command(_command)


def main() -> None:
    restart_with_one_openmp()
    if is_windows():
        click.echo(f"Note: {WINDOWS_NOTE}", err=True)
    # Threads that spin while they wait would take the cores from each other's libraries.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    gc.set_threshold(50_000)  # Importing PyTorch and Beam makes a million objects, none of them garbage.
    keep_freed_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        shapebeam(prog_name="shapebeam")
    except (ShapebeamError, OSError) as error:
        from shapebeam.cli.printing import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # Or the interpreter would spend half a second collecting on its way out.
