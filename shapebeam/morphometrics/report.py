"""Writing a study's folder: the report, the figures, and the tables and outlines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from shapebeam.base.progress import Progress
from shapebeam.base.storage import Folder
from shapebeam.morphometrics import files, wording
from shapebeam.morphometrics.figures import charts, outlines
from shapebeam.morphometrics.figures.morphospace import Colouring, morphospace
from shapebeam.morphometrics.figures.style import files_of, styled
from shapebeam.morphometrics.folder import earlier_files, start_afresh
from shapebeam.morphometrics.results import Analysis
from shapebeam.morphometrics.study import Study
from shapebeam.rendering.sheets import render

_LISTED_PAIRS = 45


@dataclass(frozen=True)
class Plots:
    planes: list[tuple[int, int]]
    colour: str | None
    colours: pa.ChunkedArray | None
    """Each specimen's value of that field."""
    hulls: bool


def write_report(folder: Folder, study: Study, analysis: Analysis, plots: Plots, progress: Progress) -> None:
    labels = analysis.scores["specimen"].to_pylist()
    figures = _figures(study, plots, labels)
    # Each is made only as it is written, as the outlines of many specimens are large.
    data: dict[str, Callable[[], bytes | memoryview]] = {
        "outlines.csv": lambda: files.outlines_csv(labels, study.outlines),
        "outlines.tps": lambda: files.outlines_tps(labels, study.outlines),
        "means.csv": lambda: files.means_csv(study.specimens.names, study.means),
        "methods.txt": lambda: f"{analysis.methods}\n".encode(),
    }
    for name in ("tests", "pairs", "groups", "scores", "components"):
        data[f"{name}.csv"] = partial(files.table_csv, getattr(analysis, name))
    names = ["report.html", *data, *(f"figures/{name}.{suffix}" for name in figures for suffix in ("svg", "pdf"))]
    earlier, drawn = earlier_files(folder, names), {}
    with styled():
        for name, figure in figures.items():
            drawn[name] = files_of(figure(), labels)
            progress("Drawing", len(drawn), len(figures))

    start_afresh(folder, earlier, names)
    for name, content in data.items():
        folder.write(name, content(), durable=False)
    for name, formats in drawn.items():
        for suffix, picture in formats.items():
            folder.write(f"figures/{name}.{suffix}", picture, durable=False)
    folder.write("report.html", _page(study, analysis, drawn), durable=False)


def _figures(study: Study, plots: Plots, labels: list[str]) -> dict[str, Callable[[], Figure]]:
    names, components = study.specimens.names, study.components
    groups = Colouring(study.settings.by, study.specimens.groups, names)
    colours = Colouring.by_field(plots.colour, plots.colours) if plots.colour else groups
    sizes = np.bincount(study.specimens.groups)
    figures: dict[str, Callable[[], Figure]] = {
        f"morphospace-{x + 1}-{y + 1}": partial(morphospace, components, study.scores, (x, y), colours, plots.hulls)
        for x, y in plots.planes
    }
    figures |= {
        "alignment": partial(outlines.alignment, study, labels),
        "components": partial(outlines.along_components, components),
        "means": partial(outlines.means, names, study.means, sizes, components.mean),
        "differences": partial(outlines.differences, study),
        "disparity": partial(charts.disparity, study),
    }
    if study.discrimination:
        figures["discrimination"] = partial(charts.confusion, study.discrimination.confusion, names)
    if study.allometry:
        figures["allometry"] = partial(charts.against_size, study, study.allometry, groups)
    if wording.is_bilateral(study):
        figures["asymmetry"] = partial(outlines.asymmetry, study)
    return figures


def _page(study: Study, analysis: Analysis, drawn: dict[str, dict[str, bytes]]) -> bytes:
    pairs = analysis.pairs
    if len(pairs) > _LISTED_PAIRS:  # Among so many, those that differ least are the news.
        pairs = pairs.sort_by("f")[:_LISTED_PAIRS]
    return render(
        "analysis.html",
        study=study,
        analysis=analysis,
        pairs=pairs.to_pylist(),
        figures={name: "<svg" + formats["svg"].decode().partition("<svg")[2] for name, formats in drawn.items()},
        p_value=wording.p_value,
        level=wording.LEVEL,
    )
