"""Multiscale contour signatures, made independent of the start point by their Fourier magnitudes."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.signatures import CHANNELS, POINTS

_HARMONICS = 10
SIZE = CHANNELS * _HARMONICS
_WAVES = np.exp(-2j * np.pi * np.outer(range(POINTS), range(_HARMONICS)) / POINTS).astype(np.complex64) / POINTS


def signature_spectra(shapes: Shapes) -> Array:
    harmonics = (shapes.signatures.reshape(-1, POINTS) @ _WAVES.view(np.float32)).view(np.complex64)
    # The root keeps the few large magnitudes from drowning the rest; the floor keeps it from inflating noise.
    spectra: Array = np.sqrt(np.abs(harmonics) + 0.004).reshape(-1, SIZE)
    return spectra
