"""Figures of outlines: as they were aligned, their means, and how they change."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.figures.style import GREY, PALE, draw, look, panels, plain
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.procrustes import Components
from shapebeam.morphometrics.selection import sampled
from shapebeam.morphometrics.study import Study

_STACKED, _ODD, _GROUPS, _PAIRS, _AXES = 150, 5, 36, 6, 5
_VISIBLE = 0.08
"""A Procrustes distance that the eye sees at once."""


def alignment(study: Study, labels: list[str]) -> Figure:
    """A stack of the outlines, and those farthest from their group's mean, where mistakes show."""
    odd = np.argsort(-study.disparity.distances)[:_ODD]
    some = study.outlines[sampled(np.arange(len(study.outlines)), _STACKED)]
    figure, (stack, *others) = panels(1 + len(odd), 6, np.r_[some, study.outlines[odd], study.means])
    rings = flat(some).reshape(len(some), -1, 2)
    stack.add_collection(PolyCollection(list(rings), facecolors="none", edgecolors=GREY, linewidths=0.3, alpha=0.4))
    draw(stack, study.components.mean, line="black")
    stack.set_title("Aligned")
    for axes, row in zip(others, odd, strict=True):
        group = study.specimens.groups[row]
        draw(axes, study.means[group], PALE)
        draw(axes, study.outlines[row], line=look(group)["color"])
        axes.set_title(plain(labels[row], 22), fontsize=6)
    return figure


def means(names: list[str], outlines: Array, sizes: Array, overall: Array) -> Figure:
    """Each group's mean over that of all. Of very many groups, the largest."""
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_GROUPS])
    figure, grid = panels(len(shown), 6, np.r_[outlines[shown], [overall]])
    for axes, group in zip(grid, shown, strict=True):
        draw(axes, overall, PALE)
        draw(axes, outlines[group], line=look(group)["color"], width=1.2)
        axes.set_title(f"{plain(names[group], 18)}\nn = {sizes[group]:,}")
    return figure


def differences(study: Study) -> Figure:
    """From one mean to another, for the pairs that lie farthest apart."""
    pairs, names = study.pairs, study.specimens.names
    shown = np.sort(np.argsort(-pairs.distances)[:_PAIRS])
    zoom = _magnification(pairs.distances.max())
    starts = study.means[pairs.first[shown]]
    ends = starts + zoom * (study.means[pairs.second[shown]] - starts)
    figure, grid = panels(len(shown), 3, np.r_[starts, ends])
    for axes, start, end, first, second in zip(
        grid, starts, ends, pairs.first[shown], pairs.second[shown], strict=True
    ):
        _change(axes, start, end, look(second)["color"])
        axes.set_title(f"{plain(names[first], 24)} (grey)\nto {plain(names[second], 24)}{_times(zoom)}")
    return figure


def asymmetry(study: Study) -> Figure:
    """From the symmetric form to the mean as it is."""
    lean = study.asymmetry.mean
    symmetric = study.components.mean if study.settings.symmetric else study.components.mean - lean
    zoom = _magnification(2 * study.asymmetry.mean_distance)
    figure, (axes,) = panels(1, 1, np.r_[symmetric, symmetric + zoom * lean])
    _change(axes, symmetric, symmetric + zoom * lean, "black")
    axes.axline(*[(end.real, end.imag) for end in (symmetric[0], 0j)], color=GREY, linewidth=0.5, linestyle="--")
    axes.set_title(f"Directional asymmetry{_times(zoom)}")
    return figure


def along_components(components: Components) -> Figure:
    """Two standard deviations to either side of the mean."""
    count = min(_AXES, len(components.axes))
    reaches = 2 * np.sqrt(components.variances[:count])
    ends = np.array([[components.along(i, -reach), components.along(i, reach)] for i, reach in enumerate(reaches)])
    figure, grid = panels(count, _AXES, ends, foot=0.3)
    for number, (axes, (low, high)) in enumerate(zip(grid, ends, strict=True)):
        draw(axes, components.mean, PALE)
        draw(axes, low, line=look(0)["color"])
        draw(axes, high, line=look(1)["color"])
        axes.set_title(f"PC{number + 1} ({components.shares[number]:.1%})")
    figure.legend(list(grid[0].patches)[1:], ["\N{MINUS SIGN}2 SD", "+2 SD"], loc="lower center", ncols=2)
    return figure


def _change(axes: Axes, start: Array, end: Array, colour: str) -> None:
    draw(axes, start, PALE, GREY, 0.5)
    draw(axes, end, line=colour, width=1.1)
    moves = np.stack([start, end], 1)[:: max(len(start) // 64, 1)]
    axes.add_collection(LineCollection(list(flat(moves).reshape(-1, 2, 2)), colors=colour, linewidths=0.4))


def _magnification(distance: float) -> int:
    return max(zoom for zoom in (1, 2, 3, 5, 10) if zoom == 1 or zoom * distance <= 1.5 * _VISIBLE)


def _times(zoom: int) -> str:
    return f", \N{MULTIPLICATION SIGN}{zoom}" if zoom > 1 else ""
