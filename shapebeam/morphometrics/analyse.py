"""The `analyse` command's function: whether groups of specimens differ in shape."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral

from shapebeam.base.arrays import one_blas_thread
from shapebeam.base.errors import UsageError
from shapebeam.base.ownership import own_folder
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.morphometrics.folder import COMMAND
from shapebeam.morphometrics.permutations import Shuffles
from shapebeam.morphometrics.results import Analysis
from shapebeam.morphometrics.selection import Selection
from shapebeam.morphometrics.specimens import Specimens
from shapebeam.morphometrics.study import Settings, study


def analyse(
    collection: Location,
    out: Location | None = None,
    *,
    by: str = "label",
    group: str | None = None,
    where: Iterable[str] | str | None = None,
    size: str | None = None,
    turn: str = "auto",
    mirror: str = "auto",
    symmetric: bool = False,
    points: int = 128,
    permutations: int = 999,
    seed: int = 0,
    components: str | Sequence[int] | Sequence[str | Sequence[int]] = "1,2",
    colour: str | None = None,
    hulls: bool = True,
    progress: Progress = silent,
) -> Analysis:
    """Test whether the groups that the field `by` makes differ in shape, and how.

    Shapes that share the field `group` are views of one specimen. `out` names a folder for the report, the figures and
    the tables. `components` are the pairs to plot, such as `(1, 3)` or `[(1, 2), (3, 4)]`, coloured by the field
    `colour`.
    """
    _check_range("points", points, 16, 1024)
    _check_range("permutations", permutations, 19, 999_999)
    _check_range("seed", seed, 0, 2**32 - 1)
    planes, folder = _planes(components), own_folder(out, COMMAND) if out else None
    specimens = Specimens.of(Selection.of(collection, where, turn, mirror), by, group)
    colours = specimens.selection.only(specimens.firsts).values(colour) if colour else None
    with one_blas_thread():
        found = study(specimens, Settings(by, group, size, symmetric, points, Shuffles(permutations, seed)), progress)
    highest = max(map(max, planes)) + 1
    if highest > len(found.components.axes):
        raise UsageError(f"--components: these specimens have only {len(found.components.axes)}")
    analysis = Analysis.of(found, highest)
    if folder:
        from shapebeam.morphometrics.report import Plots, write_report

        write_report(folder, found, analysis, Plots(planes, colour, colours, hulls), progress)
    return analysis


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= value <= high:
        raise UsageError(f"--{name} is a whole number from {low} to {high:,}")


def _planes(components: object) -> list[tuple[int, int]]:
    """Pairs of components, counted from 0."""
    pairs, planes = [components], []
    if isinstance(components, list | tuple) and not any(isinstance(one, Integral) for one in components):
        pairs = list(components)
    for pair in pairs:
        text = ",".join(map(str, pair)) if isinstance(pair, list | tuple) else str(pair)
        found = re.fullmatch(r" *([1-9]\d{0,3}) *, *([1-9]\d{0,3}) *", text)
        if not found or found[1] == found[2]:
            raise UsageError(f"--components takes two different numbers from 1, such as 1,3, and not {text[:40]!r}")
        planes.append((int(found[1]) - 1, int(found[2]) - 1))
    return list(dict.fromkeys(planes)) or [(0, 1)]
