"""Magnitudes of the Zernike moments up to degree 12."""

from functools import cache

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.canvas import CANVAS, canvases
from shapebeam.geometry.shapes import Shapes

DEGREE = 12


def zernike(shapes: Shapes) -> Array:
    """On the disc about the centroid that just holds the shape, in order of degree and then repetition."""
    pictures = canvases(shapes).reshape(-1, CANVAS**2).astype(np.float32)
    magnitudes: Array = np.abs((pictures @ _basis()).view(np.complex64))
    return magnitudes / np.maximum(pictures.sum(1, keepdims=True), 1)  # type: ignore[no-any-return]


@cache
def _basis() -> Array:
    from scipy.special import eval_jacobi

    axis = (np.arange(CANVAS) + 0.5 - CANVAS / 2) / (CANVAS / 2)
    z = (axis + 1j * axis[:, None]).ravel()
    inside = np.abs(z) <= 1
    polynomials = [
        (n + 1) / np.pi * z.conj() ** m * eval_jacobi((n - m) // 2, m, 0, 1 - 2 * np.abs(z) ** 2) * inside
        for n in range(DEGREE + 1)
        for m in range(n % 2, n + 1, 2)
    ]
    return np.stack(polynomials, 1).astype(np.complex64).view(np.float32)
