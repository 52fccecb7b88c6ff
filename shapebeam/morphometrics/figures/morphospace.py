"""Specimens on two principal components, with the outlines that the axes stand for."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.spatial import ConvexHull, QhullError

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.collection.comparing import numbers_in
from shapebeam.morphometrics.figures.style import GREY, PALE, WIDTH, dot_links, draw, look, plain
from shapebeam.morphometrics.procrustes import Components
from shapebeam.morphometrics.selection import sampled
from shapebeam.morphometrics.specimens import in_natural_order, texts

_DOTS, _IN_LEGEND, _FEW_NUMBERS = 4000, 40, 12


@dataclass(frozen=True)
class Colouring:
    title: str
    values: Array
    """A place in `names`, or -1 for none. Without names, they are measurements."""
    names: list[str]

    @classmethod
    def by_field(cls, title: str, column: pa.ChunkedArray) -> "Colouring":
        """Many different numbers get a scale of colours. Of many names, the commonest get a colour each."""
        values = texts(column)
        names, counts = np.unique([value for value in values if value], return_counts=True)
        with suppress(UsageError):  # Numbers that could be read in two ways serve as names.
            if len(names) > _FEW_NUMBERS and not np.isnan(numbers_in(pa.array(names.tolist()))).any():
                return cls(title, numbers_in(pa.array(values)), [])
        shown = in_natural_order(names[np.argsort(-counts, kind="stable")[:_IN_LEGEND]].tolist())
        places = {name: place for place, name in enumerate(shown)}
        return cls(title, np.array([places.get(value, -1) for value in values]), shown or ["none"])


def morphospace(
    components: Components, scores: Array, plane: tuple[int, int], colours: Colouring, hulls: bool
) -> Figure:
    places = scores[:, list(plane)]
    low, high = places.min(0), places.max(0)
    span = max(float((high - low).max()), 1e-4)
    # One step for both axes, whose units are the same.
    step = float(np.diff(MaxNLocator(8, steps=[1, 2, 2.5, 5, 10]).tick_values(0, span))[0])
    room = min(step, span / 6)
    low, high = np.minimum(low, -step) - 1.3 * room, np.maximum(high, step) + room / 2
    height = np.clip(0.75 * WIDTH * (high - low)[1] / (high - low)[0] + 0.5, 3.0, 7.5)
    figure = Figure(figsize=(WIDTH, height), layout="compressed")
    axes = figure.subplots()
    for side, component in enumerate(plane):
        ticks = step * np.arange(
            np.ceil((low[side] + 1.25 * room) / step), np.floor((high[side] - 0.45 * room) / step) + 1
        )
        outlines = np.array([components.along(component, tick) for tick in ticks])
        zoom = 0.85 * room / max(np.ptp(outlines.real), np.ptp(outlines.imag))
        edge = low[1 - side] + 0.55 * room
        for tick, outline in zip(ticks, outlines, strict=True):
            middle = complex(outline.real.min() + outline.real.max(), outline.imag.min() + outline.imag.max()) / 2
            place = complex(edge, tick) if side else complex(tick, edge)
            draw(axes, zoom * (outline - middle) + place, PALE, GREY, 0.4)
        axis = axes.yaxis if side else axes.xaxis
        axis.set_ticks(ticks)
        axis.set_label_text(f"PC{component + 1} ({components.shares[component]:.1%})")
    axes.axhline(0, color=PALE, linewidth=0.6, zorder=0)
    axes.axvline(0, color=PALE, linewidth=0.6, zorder=0)
    scatter(axes, places, colours, hulls)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    return figure


def scatter(axes: Axes, places: Array, colours: Colouring, hulls: bool = False, rows: Array | None = None) -> None:
    """With a legend. Of many dots a sample is drawn, but hulls take in all. `rows` are the dots' specimens."""
    rows = np.arange(len(places)) if rows is None else rows
    values, shown = colours.values[rows], sampled(np.arange(len(places)), _DOTS)
    size = float(np.clip(3000 / len(shown), 5, 20))

    def dots(chosen: Array, **style: Any) -> PathCollection:
        found = axes.scatter(places[chosen, 0], places[chosen, 1], size, linewidths=0, alpha=0.8, zorder=3, **style)
        found.set_urls(dot_links(rows[chosen]))
        return found

    is_known = values[shown] >= 0 if colours.names else ~np.isnan(values[shown])
    if not is_known.all():
        dots(shown[~is_known], color="#b6bbc4")
    if not colours.names:
        scale = dots(shown[is_known], c=values[shown[is_known]])
        axes.figure.colorbar(scale, ax=axes, label=plain(colours.title), shrink=0.6)
        return
    handles = [dots(shown[values[shown] == number], **look(number)) for number in range(len(colours.names))]
    if hulls:
        for number in range(len(colours.names)):
            _hull(axes, places[values == number], look(number)["color"], 0.1 if len(colours.names) <= 6 else 0)
    if len(handles) <= _IN_LEGEND:
        _legend(axes, handles, colours, np.sqrt(20 / size))


def _legend(axes: Axes, handles: list[PathCollection], colours: Colouring, zoom: float) -> None:
    legend = axes.legend(
        handles,
        ["name"] * len(handles),
        title=plain(colours.title, 24),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=1 + (len(handles) - 1) // 20,
        fontsize=7,
        markerscale=zoom,
        handletextpad=0.2,
        labelspacing=0.3,
        columnspacing=0.6,
    )
    # Set afterwards, as some versions of matplotlib drop a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), colours.names, strict=True):
        text.set_text(plain(name, 24))


def _hull(axes: Axes, places: Array, colour: str, opacity: float) -> None:
    with suppress(QhullError, ValueError):  # Fewer than three points, or points on a line, have none.
        x, y = places[ConvexHull(places).vertices].T
        axes.fill(x, y, facecolor=(colour, opacity), edgecolor=colour, linewidth=0.7, zorder=2)
