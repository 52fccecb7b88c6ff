"""Laying contours on each other as rigid figures. Points are complex numbers."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.cyclic import backwards


def correlations(contours: Array, target: Array) -> tuple[Array, Array]:
    """Each contour and its mirror image, and their correlation with the target from every start point."""
    sides = np.stack([contours, -contours[:, backwards(contours.shape[1])].conj()], 1)
    return sides, np.fft.ifft(np.fft.fft(target)[..., None, :] * np.fft.fft(sides).conj()) / contours.shape[1]


def laid_on(contours: Array, target: Array) -> Array:
    """Normalised contours, each turned, mirrored and restarted to fit the target best."""
    sides, fits = correlations(contours, target)
    count, rows = contours.shape[1], np.arange(len(contours))
    side, shift = np.divmod(np.abs(fits).reshape(len(contours), -1).argmax(1), count)
    restarted = np.take_along_axis(sides[rows, side], (np.arange(count) - shift[:, None]) % count, 1)
    turned: Array = restarted * np.exp(1j * np.angle(fits[rows, side, shift]))[:, None]
    return turned


def poses(query: Shapes, hits: Shapes) -> tuple[Array, Array]:
    """How to lay the query on each hit: mirror it left to right or not, then turn it counter-clockwise by degrees."""
    ours, theirs = (shapes.complex_contours(128) for shapes in (query, hits))
    _, fits = correlations(ours, theirs)
    # A symmetric shape fits in several ways, of which the plainest is the one to report.
    merit = np.abs(fits) + 2e-4 * np.cos(np.angle(fits)) - [[0], [6e-4]]
    best = merit.reshape(len(hits), 256).argmax(1)
    angles = -np.degrees(np.angle(fits.reshape(len(hits), 256)[np.arange(len(hits)), best]))
    return angles.round(1) % 360, best >= 128


@compiled
def gaps(contour: Array, target: Array) -> tuple[float, float]:
    """The mean and the greatest distance from a laid contour to the target's line, once it has settled.

    Equal steps along two tracings of one shape drift apart, so each point looks for its nearest edge.
    """
    count, moved, reach = len(contour), contour.copy(), len(contour) // 32
    # Plain floats, with the ends repeated, so that the loop over the points is vectorised.
    line = np.concatenate((target[-reach:], target, target[: reach + 1]))
    xs, ys = line.real.astype(np.float32), line.imag.astype(np.float32)
    across, down = xs[1:] - xs[:-1], ys[1:] - ys[:-1]
    scales = np.float32(1) / (across * across + down * down + np.float32(1e-30))
    nearest, dx, dy = moved, np.zeros(count, np.float32), np.zeros(count, np.float32)
    for _ in range(6):
        x, y, least = moved.real.astype(np.float32), moved.imag.astype(np.float32), np.full(count, np.float32(1e9))
        for step in range(2 * reach):
            x0, y0, ex, ey, scale = xs[step:], ys[step:], across[step:], down[step:], scales[step:]
            for i in range(count):
                ox, oy = x[i] - x0[i], y[i] - y0[i]
                along = min(max((ox * ex[i] + oy * ey[i]) * scale[i], np.float32(0)), np.float32(1))
                ox, oy = ox - along * ex[i], oy - along * ey[i]
                nearer = ox * ox + oy * oy < least[i]
                dx[i], dy[i] = ox if nearer else dx[i], oy if nearer else dy[i]
                least[i] = min(least[i], ox * ox + oy * oy)
        nearest = moved - (dx + 1j * dy)
        centred = moved - moved.mean()
        moved = nearest.mean() + centred * (nearest * centred.conj()).sum() / ((centred * centred.conj()).sum() + 1e-30)
    distances = np.abs(moved - nearest)
    return distances.mean(), distances.max()
