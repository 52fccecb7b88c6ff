"""Arcs: stretches of an outline, described so that turning, moving and scaling change nothing.

A stored shape has few arcs. A piece has very many, so that some lie as those of its whole do.
Points are complex numbers.
"""

from functools import cache

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.contour import normalised, resample

POINTS = 128
"""Of a smoothed outline."""
_SAMPLES, _WAVES = 16, 8
SIZE = 2 * _WAVES
_COSINES = np.cos(np.pi * np.outer(np.arange(1, _WAVES + 1), np.arange(_SAMPLES) + 0.5) / _SAMPLES)
_EMPHASIS = np.arange(1, _WAVES + 1) ** 0.5  # All arcs are much alike in their first waves.

_LEVELS = (0.2, 16), (0.4, 12), (0.1, 32), (0.05, 48)
SPANS = np.array([(start / count, length) for length, count in _LEVELS for start in range(count)])
"""The start and the length of each arc of a stored shape, as shares of its outline."""
LONG = 28
"""So many of them are long. The short ones would mislead a piece, but an open curve may need them."""
_SHORTEST, _LONGEST, _LONGER, _FURTHER = 0.2, 0.9, 1.09, 0.05


@cache
def spans_of_piece(is_open: bool) -> Array:
    """Starts and lengths, in steps so fine that no arc of the piece is far from one of them."""
    spans = []
    for length in (0.99 if is_open else _LONGEST) / _LONGER ** np.arange(np.log(1 / _SHORTEST) // np.log(_LONGER)):
        room = 1 - 1 / POINTS - length if is_open else 1
        starts = np.linspace(0, room, int(room / (length * _FURTHER)) + 1, endpoint=is_open)
        spans += [(start, length) for start in starts]
    return np.array(spans)


@compiled
def smoothed(ring: Array) -> Array:
    """Even points along a ring without its fine roughness, which would add to some stretches' length."""
    dense = normalised(ring, 2 * POINTS)
    soft = np.empty((POINTS, 2))
    for i in range(POINTS):
        for axis in range(2):
            near = dense[2 * i - 1, axis] + dense[2 * i - 3, axis]
            soft[i, axis] = (2 * dense[2 * i - 2, axis] + near) / 4
    even = resample(soft, POINTS, 0)
    return even[:, 0] + 1j * even[:, 1]


@compiled
def smoothed_rings(points: Array, starts: Array, ends: Array) -> Array:
    lines = np.empty((len(starts), POINTS), np.complex128)
    for row in range(len(starts)):
        lines[row] = smoothed(points[starts[row] : ends[row]].astype(np.float64))
    return lines


@compiled
def sample(line: Array, start: float, length: float, arc: Array) -> None:
    """Fill `arc` with even points of a stretch of `line`. It may run on past the start of a ring."""
    count = len(line)
    for i in range(len(arc)):
        place = (start + length * (i + 0.5) / len(arc)) * count
        before = int(place)
        share = place - before
        before -= count if before >= count else 0
        arc[i] = line[before] + share * (line[before + 1 - count] - line[before])


@compiled
def describe(lines: Array, spans: Array) -> Array:
    """A vector of length 1 for each span of each line: its first waves, turned so that the first is real."""
    vectors = np.empty((len(lines) * len(spans), SIZE), np.float32)
    arc, waves = np.empty(_SAMPLES, np.complex128), np.empty(_WAVES, np.complex128)
    for row in range(len(vectors)):
        line, span = divmod(row, len(spans))
        sample(lines[line], spans[span, 0], spans[span, 1], arc)
        size = 1e-30
        for wave in range(_WAVES):
            x = y = 0.0
            for i in range(_SAMPLES):
                x += _COSINES[wave, i] * arc[i].real
                y += _COSINES[wave, i] * arc[i].imag
            waves[wave] = complex(x, y) * _EMPHASIS[wave]
            size += (x * x + y * y) * _EMPHASIS[wave] ** 2
        back = waves[0].conjugate() * (1 / np.sqrt(size * (waves[0].real ** 2 + waves[0].imag ** 2 + 1e-30)))
        for wave in range(_WAVES):
            turned = waves[wave] * back
            vectors[row, 2 * wave], vectors[row, 2 * wave + 1] = turned.real, turned.imag
    return vectors


@compiled
def laying(line: Array, span: Array, other: Array, other_span: Array) -> tuple[complex, complex]:
    """The factor and the shift that lay an arc of `line` on one of `other`."""
    ours, theirs = np.empty(_SAMPLES, np.complex128), np.empty(_SAMPLES, np.complex128)
    sample(line, span[0], span[1], ours)
    sample(other, other_span[0], other_span[1], theirs)
    our_middle, their_middle, product, size = ours.mean(), theirs.mean(), 0j, 1e-30
    for i in range(_SAMPLES):
        offset = ours[i] - our_middle
        product += theirs[i] * offset.conjugate()
        size += offset.real**2 + offset.imag**2
    return product / size, their_middle - our_middle * product / size
