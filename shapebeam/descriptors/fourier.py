"""Fourier descriptors of the outer contour."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.geometry.shapes import Shapes

_POINTS = 128
_HARMONICS = 16


def fourier(shapes: Shapes) -> Array:
    """Magnitudes 1 to 16 of the distance from the centre over its mean, then 1 to 16 and -1 to -16 of x + iy."""
    contours = shapes.complex_contours(_POINTS)
    magnitudes = np.abs(np.fft.rfft(np.abs(contours)))
    radial = magnitudes[:, 1 : _HARMONICS + 1] / np.maximum(magnitudes[:, :1], 1e-12)
    circling = np.abs(np.fft.fft(contours)) / _POINTS
    return np.concatenate([radial, circling[:, 1 : _HARMONICS + 1], circling[:, : -_HARMONICS - 1 : -1]], 1)


def elliptic_fourier(shapes: Shapes, order: tuple[int, ...] = (10,)) -> Array:
    """Kuhl and Giardina's a, b, c, d of each harmonic, normalised by the first ellipse."""
    if len(order) != 1 or order[0] > 100:
        raise UsageError("elliptic_fourier takes one number of harmonics, up to 100")
    harmonics = np.arange(1, order[0] + 1)
    if not len(shapes):
        return np.empty((0, 4 * len(harmonics)))
    rings = [shape[0].astype(np.float64) for shape in shapes]
    steps = np.concatenate([np.roll(ring, -1, 0) - ring for ring in rings])
    counts = np.array(list(map(len, rings)))
    starts = np.cumsum(counts) - counts
    lengths = np.hypot(*steps.T)
    perimeters = np.maximum(np.add.reduceat(lengths, starts), 1e-300)
    # Each ring's shares sum to one turn, so the running sum needs no restart.
    after = 2 * np.pi * np.cumsum(lengths / perimeters.repeat(counts))
    waves = np.cumprod(np.exp(1j * np.r_[0, after])[:, None].repeat(len(harmonics), 1), axis=1)
    ways = steps / np.maximum(lengths, 1e-300)[:, None]
    # Indexed by shape, harmonic and axis: the real part goes with the cosine, the imaginary with the sine.
    terms = np.add.reduceat(np.diff(waves, axis=0)[:, :, None] * ways[:, None], starts) / harmonics[:, None] ** 2
    terms = terms * np.exp(-0.5j * np.angle((terms[:, 0] ** 2).sum(1))[:, None] * harmonics)[..., None]
    # The first ellipse has two ends to start from. Taking the one that the second harmonic leans towards
    # keeps the choice with the shape.
    if len(harmonics) > 1:
        lean = np.where((terms[:, 1].real * terms[:, 0].real).sum(1) < 0, -1, 1)
        terms = terms * lean[:, None, None] ** harmonics[:, None]
    axis = terms[:, 0].real
    frame = np.stack([axis, axis[:, ::-1] * [-1, 1]], 2) / np.maximum(np.square(axis).sum(1), 1e-300)[:, None, None]
    return np.ascontiguousarray(terms @ frame).view(np.float64).reshape(len(shapes), -1)
