"""Moving a piece until its old edge lies on a shape's outline, and judging how well it does.

An edge is a float32 array of four rows: x and y of even points, and x and y of their outward normals.
A pose is three complex numbers, and puts the piece's point z at `turn * z + squeeze * conj(z) + shift`.
Distances are measured in the piece's own radius.
"""

from typing import Any

import numpy as np

from shapebeam.base.arrays import Array, compiled

_FACING = 0.05  # A point pairs with one that is up to about twice this far off, if that faces its way.
FITS = 0.03  # How far from the outline a point may lie and be said to fit.
_WORTHLESS = 0.06  # How far one lies that earns nothing.
# What it costs to face another way, to start or end a break, to be squeezed, and to be a small part of the whole.
_ASKEW, _SWITCH, _SQUEEZED, _TINY = 0.6, 0.01, 0.7, 0.12
_USUAL_SCALE = 0.75
_PLACES = 1023  # The low bits of a cost, which give way to its point's number.


@compiled
def edge_of(line: Array, is_open: bool) -> Array:
    count = len(line)
    edge = np.empty((4, count), np.float32)
    for i in range(count):
        ahead = line[min(i + 1, count - 1)] - line[max(i - 1, 0)] if is_open else line[i + 1 - count] - line[i - 1]
        scale = 1 / np.sqrt(ahead.real**2 + ahead.imag**2 + 1e-30)
        edge[0, i], edge[1, i] = line[i].real, line[i].imag
        edge[2, i], edge[3, i] = ahead.imag * scale, -ahead.real * scale
    return edge


@compiled
def moved(z: Any, pose: Array) -> Any:
    """Of a point, or of an array of them."""
    return pose[0] * z + pose[1] * np.conj(z) + pose[2]


@compiled
def pair(piece: Array, whole: Array, pose: Array, pairs: Array) -> None:
    """Fill the rows of `pairs`: the whole's normal beside each point, the point's height over the outline along that
    normal, its squared distance from the outline, and the cosine between the two normals.
    """
    scale = abs(pose[0]) + 1e-12
    heading, pull = pose[0] / scale, np.float32(2 * (_FACING * scale) ** 2)
    xs, ys, across, down = whole[0], whole[1], whole[2], whole[3]
    costs = np.empty(len(xs), np.float32)
    bits, gap = costs.view(np.int32), np.hypot(xs[1] - xs[0], ys[1] - ys[0])
    for i in range(piece.shape[1]):
        point, normal = moved(complex(piece[0, i], piece[1, i]), pose), heading * complex(piece[2, i], piece[3, i])
        x, y, nx, ny = np.float32(point.real), np.float32(point.imag), np.float32(normal.real), np.float32(normal.imag)
        for j in range(len(xs)):
            costs[j] = (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + pull * (np.float32(1.01) - across[j] * nx - down[j] * ny)
        # Positive floats sort as their bits do, and only a minimum of integers is vectorised.
        least = np.int32(2**31 - 1)
        for j in range(len(xs)):
            least = min(least, np.int32(bits[j] & ~_PLACES | j))
        at = least & _PLACES
        height = (x - xs[at]) * across[at] + (y - ys[at]) * down[at]
        aside = max(abs((x - xs[at]) * down[at] - (y - ys[at]) * across[at]) - gap / 2, 0.0)
        pairs[0, i], pairs[1, i], pairs[2, i] = across[at], down[at], height / scale
        pairs[3, i], pairs[4, i] = (height**2 + aside**2) / scale**2, across[at] * nx + down[at] * ny


@compiled
def settle(piece: Array, whole: Array, pose: Array, reaches: Array, stiffness: float) -> None:
    """Improve `pose` in one step for each of `reaches`. Points that lie much further than that from the outline are
    taken for the break, and have no say. `stiffness` resists squeezing.
    """
    count = piece.shape[1]
    pairs, slopes, system = np.empty((5, count), np.float32), np.empty((7, count), np.float32), np.empty((6, 7))
    for reach in reaches:
        pair(piece, whole, pose, pairs)
        inverse = np.float32(1 / reach**2)
        for i in range(count):
            weight = max(pairs[4, i], np.float32(0)) / (np.float32(1) + pairs[3, i] * inverse)
            x, y, nx, ny = piece[0, i], piece[1, i], weight * pairs[0, i], weight * pairs[1, i]
            slopes[0, i], slopes[1, i] = nx * x + ny * y, ny * x - nx * y
            slopes[2, i], slopes[3, i] = nx * x - ny * y, ny * x + nx * y
            slopes[4, i], slopes[5, i], slopes[6, i] = nx, ny, -weight * pairs[2, i]
        for row in range(6):
            for column in range(row, 7):
                total = np.float32(0)
                for i in range(count):
                    total += slopes[row, i] * slopes[column, i]
                system[row, column] = total / count
            system[row, row] += 1e-4  # A line or a circle could slide along itself.
        scale, spring = abs(pose[0]), stiffness * reach**2
        for row, squeeze in ((2, pose[1].real), (3, pose[1].imag)):
            system[row, row] += spring
            system[row, 6] -= spring * squeeze / scale
        _solve(system)
        for part in range(3):
            pose[part] += scale * complex(system[2 * part, 6], system[2 * part + 1, 6])


@compiled
def _solve(system: Array) -> None:
    """In place, from the upper half of a symmetric matrix and a last column. LAPACK's call would take longer."""
    size = len(system)
    for row in range(size):
        for below in range(row + 1, size):
            factor = system[row, below] / system[row, row]
            for column in range(below, size + 1):
                system[below, column] -= factor * system[row, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            system[row, size] -= system[row, column] * system[column, size]
        system[row, size] /= system[row, row]


@compiled
def judge(piece: Array, whole: Array, pose: Array, is_open: bool, noise: float) -> tuple[float, float]:
    """A score of up to 1, and the share of the piece's edge that fits.

    A point earns the more the closer it lies to the outline, down to `noise`. A break earns nothing, comes in few
    stretches, and must lie inside the whole. An open curve has no inside, so that is not asked of it.
    """
    count = piece.shape[1]
    pairs = np.empty((5, count), np.float32)
    pair(piece, whole, pose, pairs)
    most, switch = np.log1p((_WORTHLESS / noise) ** 2), _SWITCH * count
    as_edge = as_break = 0.0  # The best totals so far, if this point is on the old edge and if it is on the break.
    fitting = 0
    for i in range(count):
        z, squared, cosine = complex(piece[0, i], piece[1, i]), pairs[3, i], pairs[4, i]
        gain = 1 - np.log1p(squared / noise**2) / most - _ASKEW * (1 - cosine)
        fitting += squared < FITS**2 and cosine > 0.5
        sticks_out = gain < 0 and not is_open and not _is_inside(whole, moved(z, pose))
        loss = gain if sticks_out else 0.0
        as_edge, as_break = max(as_edge, as_break - switch) + gain + loss, max(as_break, as_edge - switch) + 2 * loss
    scale = abs(pose[0]) + 1e-12
    doubt = _SQUEEZED * abs(pose[1]) / scale + _TINY * max(np.log(_USUAL_SCALE / scale), 0.0)
    return max(as_edge, as_break) / count - doubt, fitting / count


@compiled
def _is_inside(whole: Array, point: complex) -> bool:
    xs, ys, x, y = whole[0], whole[1], np.float32(point.real), np.float32(point.imag)
    crossings = np.int32(((ys[-1] > y) != (ys[0] > y)) & (xs[-1] + xs[0] > x + x))
    for j in range(len(xs) - 1):
        crossings += np.int32(((ys[j] > y) != (ys[j + 1] > y)) & (xs[j] + xs[j + 1] > x + x))
    return bool(crossings % 2)
