"""Figures of the tests' results."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.allometry import Allometry
from shapebeam.morphometrics.figures.morphospace import Colouring, scatter
from shapebeam.morphometrics.figures.style import WIDTH, look, plain
from shapebeam.morphometrics.study import Study

_NUMBERED, _NAMED = 16, 72


def confusion(counts: Array, names: list[str]) -> Figure:
    side = min(2.2 + 0.25 * len(names), WIDTH)
    figure = Figure(figsize=(side + 0.8, side), layout="compressed")
    axes, shares = figure.subplots(), 100 * counts / counts.sum(1, keepdims=True)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    figure.colorbar(image, label="% of the true group", shrink=0.7)
    labels = [plain(name, 18) for name in names] if len(names) <= _NAMED else []
    size = min(8, 380 / len(names))
    axes.set_xticks(range(len(labels)), labels, rotation=90 if any(len(name) > 4 for name in labels) else 0, size=size)
    axes.set_yticks(range(len(labels)), labels, size=size)
    axes.set(xlabel="Predicted", ylabel="True")
    if len(names) <= _NUMBERED:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 55 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=7)
    return figure


def disparity(study: Study) -> Figure:
    names, found = study.specimens.names, study.disparity
    figure = Figure(figsize=(WIDTH / 2, 0.9 + 0.15 * len(names)))
    axes, rows = figure.subplots(), np.arange(len(names))
    colours = [look(number)["color"] for number in range(len(names))]
    axes.hlines(rows, found.intervals[:, 0], found.intervals[:, 1], colours, linewidth=1)
    axes.scatter(found.variances, rows, 18, colours)
    axes.set_yticks(rows, [plain(name, 18) for name in names])
    axes.set(xlabel="Procrustes variance", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)
    return figure


def against_size(study: Study, allometry: Allometry, groups: Colouring) -> Figure:
    """With each group's own line."""
    rows = study.sizes.testable
    sizes, members = study.sizes.values[rows], study.specimens.groups[rows]
    figure = Figure(figsize=(WIDTH, 3.6))
    axes = figure.subplots()
    scatter(axes, np.c_[sizes, allometry.scores], groups, rows=rows)
    for number in range(len(groups.names)):
        own = members == number
        line = np.polynomial.Polynomial.fit(np.log(sizes[own]), allometry.scores[own], 1)
        axes.plot(np.exp(line.domain), line(line.domain), color=look(number)["color"], linewidth=1, zorder=4)
    axes.set(xscale="log", xlabel=plain(study.sizes.name, 60), ylabel="Regression score of shape")
    # The default labels are formulas, which are turned off.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.6)))
    return figure
