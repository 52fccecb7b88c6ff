"""Laying contours on each other as rigid figures. Points are complex numbers."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.cyclic import backwards


def correlations(contours: Array, target: Array) -> tuple[Array, Array]:
    """Each contour and its mirror image, and their correlation with the target from every start point."""
    sides = np.stack([contours, -contours[:, backwards(contours.shape[1])].conj()], 1)
    return sides, np.fft.ifft(np.fft.fft(target)[..., None, :] * np.fft.fft(sides).conj()) / contours.shape[1]


def contour_spectra(shapes: Shapes) -> Array:
    """What `rigid_distances` compares."""
    return np.fft.fft(shapes.complex_contours(256), norm="forward").astype(np.complex64)


def rigid_distances(spectrum: Array, candidates: Array, limit: float) -> Array:
    """About the mean gap between normalised contours that are laid on each other as well as can be, up to `limit`."""
    distances = np.full(len(candidates), limit)
    # No turn or start point fits better than the waves' sizes alone do, which rules most candidates out.
    close = np.abs(candidates) @ np.abs(spectrum) > 1 - limit**2
    sides = np.stack([candidates[close].conj(), -candidates[close]], 1)
    fits = np.abs(np.fft.ifft(spectrum * sides, norm="forward")).max((1, 2))
    distances[close] = np.sqrt((1 - fits).clip(0, limit**2))
    return distances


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
