"""What all figures share: their look, and how they become files in which users' text stays text."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from shapebeam.base.arrays import Array
from shapebeam.base.ownership import MARK

WIDTH = 6.9
"""Inches: a journal's two columns."""
_TITLE = 0.38
GREY, PALE = "#6b7280", "#d9dce1"
# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #5b21b6 #7f1d1d #84a31a #374151 #0f766e".split()
_MARKERS = "os^Dv"
_STYLE = {
    "font.size": 8,
    "font.family": "sans-serif",
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # Or a name with two dollar signs would be set as a formula.
    "svg.fonttype": "none",  # Text that an editor can change.
    "svg.hashsalt": MARK,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LINK = re.compile(r'<a xlink:href="#dot-(\d+)"[^>]*>')


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved within this, so that the user's own settings neither matter nor change."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The SVG has the text, whatever the PDF's font lacks.
        yield


def look(number: int) -> dict[str, Any]:
    """A group's colour and marker."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def plain(text: str, longest: int = 32) -> str:
    text = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)
    half = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def panels(count: int, columns: int, outlines: Array, foot: float = 0.05) -> tuple[Figure, list[Axes]]:
    """Bare panels of one scale that hold any of the outlines, each with room for a title. `foot` is in inches."""
    margin = 0.04 * max(np.ptp(outlines.real), np.ptp(outlines.imag))
    across, down = ((part.min() - margin, part.max() + margin) for part in (outlines.real, outlines.imag))
    columns = min(count, columns)
    rows, width = -(-count // columns), min(WIDTH / columns, 2.2)
    height = width * min((down[1] - down[0]) / (across[1] - across[0]), 1.2)
    # Placed by hand, as a layout engine takes longer than the drawing, and clips the titles of flat panels.
    figure = Figure(figsize=(width * columns, (height + _TITLE) * rows + foot))
    figure.set_layout_engine("none")
    whole, grid = figure.get_figheight(), []
    for row, column in (divmod(number, columns) for number in range(count)):
        bottom = 1 - (row + 1) * (height + _TITLE) / whole
        axes = figure.add_axes((column / columns, bottom, 1 / columns, height / whole), xlim=across, ylim=down)
        axes.set_aspect("equal")
        axes.set_axis_off()
        grid.append(axes)
    return figure, grid


def draw(axes: Axes, outline: Array, fill: str = "none", line: str = "none", width: float = 0.9) -> None:
    corners = np.c_[outline.real, outline.imag]
    axes.add_artist(Polygon(corners, facecolor=fill, edgecolor=line, linewidth=width, joinstyle="round"))


def dot_links(rows: Array) -> list[str]:
    """Placeholders that `files_of` turns into the names that a browser shows for the dots."""
    return [f"#dot-{row}" for row in rows.tolist()]


def files_of(figure: Figure, names: Sequence[str] = ()) -> dict[str, bytes]:
    """By their suffixes."""
    svg, pdf = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Creator": MARK, "Date": None})
    figure.set_layout_engine("none")  # It is laid out now.
    for axes in figure.axes:
        for dots in axes.collections:
            dots.set_urls([None])
    figure.savefig(pdf, format="pdf", metadata={"Creator": MARK, "CreationDate": None})
    titled = _LINK.sub(lambda link: f"<a><title>{escape(plain(names[int(link[1])], 200))}</title>", svg.getvalue())
    return {"svg": titled.encode(), "pdf": pdf.getvalue()}
