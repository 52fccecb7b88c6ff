"""Curvature, and how its changes of sign vanish as the contour is smoothed."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes

_POINTS = 256
_WAVES = np.fft.fftfreq(_POINTS, 1 / _POINTS)
_SCALES = np.geomspace(0.004, 0.25, 64)  # Of the perimeter.
_ARCHES = 12


def _turning(spectrum: Array, scale: float) -> tuple[Array, Array]:
    """Radians turned for each radian of the parameter, and the speed, after Gaussian smoothing."""
    smooth = spectrum * np.exp(-2 * (np.pi * scale * _WAVES) ** 2)
    velocity, acceleration = np.fft.ifft(1j * _WAVES * smooth), np.fft.ifft(-(_WAVES**2) * smooth)
    speed = np.abs(velocity)
    return (velocity.conj() * acceleration).imag / (speed**2 + 1e-9), speed


def _spectrum(shapes: Shapes) -> Array:
    return np.fft.fft(shapes.complex_contours(_POINTS))


def curvature(shapes: Shapes) -> Array:
    """Fourier magnitudes 0 to 31 of the curvature, in units where a circle's is 1."""
    turning, speed = _turning(_spectrum(shapes), 0.01)
    # Weighed by speed, so that the cusps which smoothing leaves at thin tips do not rule.
    weighed = turning * speed / (speed.mean(1, keepdims=True) + 1e-9)
    return np.abs(np.fft.rfft(weighed)[:, :32]) / _POINTS


def scale_space(shapes: Shapes) -> Array:
    """The heights of the twelve highest arches of the curvature scale space, as shares of the perimeter."""
    spectrum, heights = _spectrum(shapes), np.zeros((len(shapes), _ARCHES))
    for scale in _SCALES:
        concave = _turning(spectrum, scale)[0] < -0.02
        arches = np.count_nonzero(concave & ~np.roll(concave, 1, 1), axis=1)
        heights[np.arange(_ARCHES) < arches[:, None]] = scale
    return heights
