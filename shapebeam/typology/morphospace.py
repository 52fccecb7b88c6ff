"""A space of outlines: Procrustes alignment, then principal components."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape, polygon
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.overlay import laid_on

COMPONENTS = 10
_POINTS = 128


@dataclass(frozen=True)
class Morphospace:
    mean: Array
    axes: Array
    shares: Array
    """Of the variance, for each axis."""

    @classmethod
    def fit(cls, shapes: Shapes) -> "Morphospace":
        contours = shapes.complex_contours(_POINTS)
        spectra = np.abs(np.fft.rfft(np.abs(contours)))
        mean = contours[np.square(spectra - np.median(spectra, axis=0)).sum(1).argmin()]
        for _ in range(5):
            mean = laid_on(contours, mean).mean(0)
        # Stood on its long axis, with its most pointed end up.
        mean = mean * 1j * np.exp(-0.5j * np.angle((mean**2).sum()))
        mean = -mean if mean.imag.max() > -mean.imag.min() else mean
        offsets = (laid_on(contours, mean) - mean).view(np.float64)
        variances, axes = np.linalg.eigh(offsets.T @ offsets)
        axes = axes[:, : -COMPONENTS - 1 : -1].T
        axes = axes * np.sign(np.sum((offsets @ axes.T) ** 3, axis=0) + 1e-30)[:, None]
        return cls(mean, axes, variances[: -COMPONENTS - 1 : -1].clip(0) / (variances.sum() + 1e-30))

    def offsets(self, shapes: Shapes) -> Array:
        """Each aligned outline less the mean, as x and y in turn."""
        return (laid_on(shapes.complex_contours(_POINTS), self.mean) - self.mean).view(np.float64)

    def scores(self, offsets: Array) -> Array:
        scores: Array = offsets @ self.axes.T / np.sqrt(_POINTS)
        return scores

    def outline(self, offset: Array) -> Shape:
        return polygon((self.mean.view(np.float64) + offset).reshape(-1, 2))

    def along(self, axis: int, score: float) -> Shape:
        return self.outline(self.axes[axis] * score * np.sqrt(_POINTS))
