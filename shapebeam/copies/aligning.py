"""Laying one thumbnail on another, and measuring what then differs.

A place in a thumbnail is a complex number, in pixels from its middle.
"""

from typing import Any, NamedTuple

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.schemas.fingerprint import SIDE

_MIDDLE = (SIDE - 1) / 2
_ONE = np.uint32(1)  # Numba checks signed indices for being negative.
_TERMS = 7
_ROUNDS = 8
_SETTLED = 0.12  # Pixels. After a smaller step the linear fit is as good as another round.


class Pose(NamedTuple):
    """Takes a place z, mirrored first if need be, to `factor * z + shift`."""

    factor: complex
    shift: complex
    mirrored: bool


class Fit(NamedTuple):
    pose: Pose
    overlap: float
    """The share of the first thumbnail's edges that the second shows too."""
    slope: float
    curvature: float
    """How much the first thumbnail's levels change from pixel to pixel, and how much that does."""
    mean_error: float
    worst_error: float
    """What is left, in the first thumbnail's levels."""


@compiled
def terms_of(view: Any) -> Array:
    """How a view's levels change with scale, turn and shifts, and with gain, brightness and blur.

    A last row is 1 where the view is seen.
    """
    pixels, seen, terms = view["pixels"], view["seen"], np.zeros((_TERMS + 1, SIDE * SIDE), np.float32)
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            here, i = np.float32(pixels[y, x]), y * SIDE + x
            left, right = np.float32(pixels[y, x - 1]), np.float32(pixels[y, x + 1])
            above, below = np.float32(pixels[y - 1, x]), np.float32(pixels[y + 1, x])
            across, down = (right - left) / 2, (below - above) / 2
            terms[0, i] = (across * (x - _MIDDLE) + down * (y - _MIDDLE)) / SIDE
            terms[1, i] = (down * (x - _MIDDLE) - across * (y - _MIDDLE)) / SIDE
            terms[2, i], terms[3, i], terms[4, i], terms[5, i] = across, down, here - 128, 64
            terms[6, i], terms[7, i] = left + right + above + below - 4 * here, seen[y] >> x & 1
    return terms


@compiled
def fit(terms: Array, other: Any, pose: Pose, give_up: float) -> Fit:
    """Refine the pose by Lucas and Kanade's method. It stops when the error stays above `give_up` times the slope."""
    levels, weights = np.empty(SIDE * SIDE, np.float32), np.empty(SIDE * SIDE, np.float32)
    all_edges = _edges(terms, terms[_TERMS]) + 1e-9
    result = Fit(pose, 0.0, 1.0, 1.0, 1e9, 1e9)
    for attempt in range(_ROUNDS):
        count = _sample(other, pose, terms[_TERMS], levels, weights)
        if count < 40:
            break
        change = _least_squares(terms, levels, weights)
        gain, edges = change[4], _edges(terms, weights)
        if gain < 0.2:
            break
        mean, worst = _errors(terms, levels, weights, change, count)
        grown, moved = complex(change[0], change[1]) / (gain * SIDE), complex(change[2], change[3]) / gain
        pose, before = _undone(pose, grown, moved), result.mean_error
        slope, curvature = np.sqrt(edges / count) + 1e-3, np.sqrt(_weighted(terms[6], terms[6], weights) / count)
        result = Fit(pose, edges / all_edges, slope, curvature, mean / gain, worst / gain)
        is_stuck = attempt > 0 and result.mean_error > max(give_up * slope, 0.6 * before)
        if abs(grown) * SIDE / 3 + abs(moved) < _SETTLED or is_stuck:
            break
    return result


@compiled
def _undone(pose: Pose, grown: complex, moved: complex) -> Pose:
    """The pose after undoing a small change in scale, turn and place."""
    if pose.mirrored:
        grown, moved = grown.conjugate(), -moved.conjugate()
    factor = pose.factor / (1 + grown)
    return Pose(factor, pose.shift - factor * moved, pose.mirrored)


@compiled
def moved_by(pose: Pose, place: complex) -> complex:
    return pose.factor * (-place.conjugate() if pose.mirrored else place) + pose.shift


@compiled
def _sample(view: Any, pose: Pose, wanted: Array, levels: Array, weights: Array) -> int:
    """The view's level at each pixel's place, with a weight of 1 where it is seen. Returns how many are."""
    pixels, seen, count = view["pixels"], view["seen"], 0
    step = -pose.factor if pose.mirrored else pose.factor
    step_x, step_y = np.float32(step.real), np.float32(step.imag)
    for row in range(SIDE):
        start = moved_by(pose, complex(-_MIDDLE, row - _MIDDLE)) + complex(_MIDDLE, _MIDDLE)
        start_x, start_y = np.float32(start.real), np.float32(start.imag)
        for column in range(SIDE):
            x, y, i = start_x + np.float32(column) * step_x, start_y + np.float32(column) * step_y, row * SIDE + column
            levels[i] = weights[i] = 0
            if wanted[i] and 1 <= x < SIDE - 2 and 1 <= y < SIDE - 2:
                left, top = np.uint32(x), np.uint32(y)
                if (seen[top] & seen[top + 1]) >> left & 3 == 3:
                    levels[i], weights[i] = _between(pixels, left, top, x - np.float32(left), y - np.float32(top)), 1
                    count += 1
    return count


@compiled
def _between(pixels: Array, left: Any, top: Any, across: Any, down: Any) -> Any:
    """Linear interpolation, and then the bend that it misses, which would be as large as a real difference."""
    a, b = np.float32(pixels[top, left]), np.float32(pixels[top, left + _ONE])
    c, d = np.float32(pixels[top + _ONE, left]), np.float32(pixels[top + _ONE, left + _ONE])
    upper, lower = a + across * (b - a), c + across * (d - c)
    row, column = top + np.uint32(down > 0.5), left + np.uint32(across > 0.5)
    outer_x = np.float32(pixels[row, left - _ONE]) + np.float32(pixels[row, left + _ONE + _ONE])
    outer_y = np.float32(pixels[top - _ONE, column]) + np.float32(pixels[top + _ONE + _ONE, column])
    bend_x = ((c + d) if down > 0.5 else (a + b)) - outer_x
    bend_y = ((b + d) if across > 0.5 else (a + c)) - outer_y
    bends = (across - across * across) * bend_x + (down - down * down) * bend_y
    return upper + down * (lower - upper) + np.float32(0.33) * bends


@compiled
def _weighted(one: Array, other: Array, weights: Array) -> float:
    total = np.float32(0)
    for i in range(len(weights)):
        total += one[i] * other[i] * weights[i]
    return float(total)


@compiled
def _edges(terms: Array, weights: Array) -> float:
    return _weighted(terms[2], terms[2], weights) + _weighted(terms[3], terms[3], weights)


@compiled
def _least_squares(terms: Array, levels: Array, weights: Array) -> Array:
    """By elimination, as a call to LAPACK would take longer than the sums. A round shape leaves the turn free."""
    system = np.empty((_TERMS, _TERMS + 1))
    for i in range(_TERMS):
        for j in range(i + 1):
            system[i, j] = system[j, i] = _weighted(terms[i], terms[j], weights)
        system[i, i] += 50
        system[i, _TERMS] = _weighted(terms[i], levels, weights)
    for i in range(_TERMS):
        for j in range(_TERMS):
            share = system[j, i] / system[i, i] if j != i else 0.0
            for k in range(i, _TERMS + 1):
                system[j, k] -= share * system[i, k]
    return np.array([system[i, _TERMS] / system[i, i] for i in range(_TERMS)])


@compiled
def _errors(terms: Array, levels: Array, weights: Array, change: Array, count: int) -> tuple[float, float]:
    """The root mean square and the greatest of what the fit leaves. It overwrites `levels`."""
    for term in range(_TERMS):
        amount = np.float32(change[term])
        for i in range(len(levels)):
            levels[i] -= amount * terms[term, i]
    worst = np.float32(0)
    for i in range(len(levels)):
        worst = max(worst, abs(levels[i]) * weights[i])
    return np.sqrt(_weighted(levels, levels, weights) / count), float(worst)
