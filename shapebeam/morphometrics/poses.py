"""The turn and the first point with which an outline fits a target best.

The work is done on Fourier spectra, where one transform compares all first points, and a first point may lie between
two samples.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from shapebeam.base.arrays import Array

SAMPLES = 128
ANY, SLIGHT, NONE = np.pi, np.pi / 4, 0.0
"""How far an outline may be turned."""
LEFT_RIGHT, TOP_BOTTOM = -1, 1
"""The two ways to mirror. Each is the factor that follows a complex conjugation."""


@dataclass(frozen=True)
class Poses:
    distances: Array
    """The Procrustes distance that is left."""
    starts: Array
    """As a share of the perimeter."""
    angles: Array
    """Counter-clockwise, in radians."""
    mirrored: Array

    def replaced(self, chosen: Array, others: "Poses") -> "Poses":
        return Poses(*(np.where(chosen, getattr(others, name), mine) for name, mine in vars(self).items()))


def spectra_of(outlines: Array) -> Array:
    spectra: Array = fft.fft(outlines.astype(np.complex64), norm="ortho")
    return spectra


def best_poses(spectra: Array, target: Array, limit: float, mirror: int | None = None) -> Poses:
    """With turns up to `limit`. The target is one spectrum for all, or one for each."""
    sides = mirror * spectra.conj() if mirror else spectra
    products = target.astype(np.complex64) * sides.conj()
    merits = _merits(fft.fft(products), limit)
    rows, best = np.arange(len(merits)), merits.argmax(1)
    # The top of a parabola through the best sample and its neighbours.
    before, at, after = (merits[rows, (best + step) % SAMPLES].astype(np.float64) for step in (-1, 0, 1))
    starts = (best + 0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-9)) / SAMPLES
    fits = (products * restarting(-starts)).sum(1)
    distances = np.sqrt((2 - 2 * _merits(fits, limit)).clip(0))
    return Poses(distances, starts, np.angle(fits).clip(-limit, limit), np.full(len(spectra), bool(mirror)))


def _merits(fits: Array, limit: float) -> Array:
    """The correlation after the best turn that is allowed. A fit's angle is the turn that it asks for."""
    whole: Array = np.abs(fits)
    if limit == ANY:
        return whole
    cos, sin = float(np.cos(limit)), float(np.sin(limit))
    return np.where(fits.real >= whole * cos, whole, fits.real * cos + np.abs(fits.imag) * sin)


def restarting(starts: Array) -> Array:
    """The factors that move the first point of spectra along the outline."""
    phases = (2 * np.pi * np.multiply.outer(starts, fft.fftfreq(SAMPLES, 1 / SAMPLES))).astype(np.float32)
    factors = np.empty(phases.shape, np.complex64)
    factors.real, factors.imag = np.cos(phases), np.sin(phases)  # Many times faster than the complex exponential.
    return factors


def posed_mean(spectra: Array, poses: Poses, mirror: int | None) -> Array:
    sides = np.where(poses.mirrored[:, None], mirror * spectra.conj(), spectra) if mirror else spectra
    mean = np.exp(1j * poses.angles).astype(np.complex64) @ (sides * restarting(poses.starts))
    unit: Array = mean / np.linalg.norm(mean)
    return unit
