"""Finding a mean outline for a sample, and what the sample says about how its shapes lie. All work on spectra."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.poses import (
    ANY,
    LEFT_RIGHT,
    NONE,
    SAMPLES,
    SLIGHT,
    Poses,
    best_poses,
    posed_mean,
    restarting,
)

_ROUNDS = 6
_ASKED, _COMPARED = 100, 200
_ROUGH = np.r_[:16, -16:0]
"""The harmonics that suffice for finding an outline's nearest neighbour."""
ROUNDING = 2e-3
"""Spectra have single precision, so smaller distances mean nothing."""


@dataclass(frozen=True)
class Fit:
    mean: Array
    poses: Poses

    @property
    def variance(self) -> float:
        return float(np.mean(self.poses.distances**2))


def fit_mean(spectra: Array, limit: float, mirror: int | None = None) -> Fit:
    """With turns up to `limit`. Most of the outlines are left unmirrored."""
    mean = _typical(spectra) if limit == ANY else _unturned_mean(spectra)
    for _ in range(_ROUNDS):
        poses = best_poses(spectra, mean, limit)
        if mirror:
            other_side = best_poses(spectra, mean, limit, mirror)
            poses = poses.replaced(other_side.distances < poses.distances, other_side)
        previous, mean = mean, posed_mean(spectra, poses, mirror)
        if limit == SLIGHT:  # Or the mean would drift away from how the outlines lie.
            mean = mean * np.exp(-1j * np.median(poses.angles))
        if np.linalg.norm(mean - previous) < ROUNDING:
            break
    if mirror and poses.mirrored.mean() > 0.5:
        mean = mirror * mean.conj()
    return Fit(mean, poses)


def _typical(spectra: Array) -> Array:
    sizes = np.abs(spectra)
    typical: Array = spectra[np.square(sizes - np.median(sizes, axis=0)).sum(1).argmin()]
    return typical


def _unturned_mean(spectra: Array) -> Array:
    """Every outline starts where it fits a circle best, so that no single one decides which way is up."""
    clockwise_circle = np.zeros(SAMPLES, complex)
    clockwise_circle[-1] = 1
    return posed_mean(spectra, best_poses(spectra, clockwise_circle, NONE), None)


def agreement(spectra: Array) -> float:
    """The share of the outlines that lie as their nearest neighbour in shape does.

    The mean would not do for this: a pear fits the mean of many kinds of jar as well upside down as upright.
    """
    others = spectra[np.random.default_rng(0).permutation(len(spectra))[:_COMPARED]]
    asked = others[:_ASKED]
    likeness = np.abs(fft.fft(asked[:, None, _ROUGH] * others[None, :, _ROUGH].conj(), 64)).max(2)
    np.fill_diagonal(likeness, -1)
    nearest = others[likeness.argmax(1)]
    as_they_lie, turned = (best_poses(asked, nearest, limit).distances for limit in (SLIGHT, ANY))
    return float(np.mean(as_they_lie <= 1.1 * turned + ROUNDING))


def has_two_hands(spectra: Array) -> bool:
    """Whether each outline is plainly left-handed or right-handed, as otoliths are, and both kinds occur.

    Nearly symmetric shapes also fit one side better than the other, but by anything from nothing upward.
    """
    if len(spectra) < 6:
        return False
    mean = fit_mean(spectra, ANY, LEFT_RIGHT).mean
    plain, mirrored = (best_poses(spectra, mean, ANY, mirror).distances for mirror in (None, LEFT_RIGHT))
    gains = np.abs(plain**2 - mirrored**2)
    ratios = np.maximum(plain, mirrored) / (np.minimum(plain, mirrored) + ROUNDING)
    is_plain = np.median(ratios) >= 2 and gains.mean() >= 2.5 * gains.std()
    return bool(is_plain and (mirrored < plain).any())


def stood_up(fit: Fit) -> Array:
    """The mean of freely turned outlines, with its long axis upright or level, as most of them lie."""
    outline = fft.ifft(fit.mean)
    turn = 1j * np.exp(-0.5j * np.angle(np.sum(outline**2)))
    directions = np.exp(-1j * fit.poses.angles) / turn
    if _is_shared(directions):
        turn *= 1j ** round(np.angle(directions.mean()) / (np.pi / 2))
    else:
        heights = (outline * turn).imag
        turn *= 1 if heights.max() > -heights.min() else -1  # The more pointed end goes up.
        if _is_shared(directions**2) and np.mean(directions**2).real < 0:  # They lie level, pointing either way.
            turn *= -1j
    stood: Array = fit.mean * turn
    return stood


def _is_shared(directions: Array) -> bool:
    """Rayleigh's test, at 5%."""
    return bool(len(directions) * abs(directions.mean()) ** 2 > 3)


def started_on_axis(mean: Array) -> Array:
    """Its first point is where its axis of best symmetry leaves it: at the top, or else on the left."""
    half_way = best_poses(mean[None], mean, ANY, LEFT_RIGHT).starts[0] / 2
    ends = mean * restarting(np.array([-half_way, 0.5 - half_way]))
    points = ends.sum(1)
    started: Array = ends[np.argmax(2 * points.imag - points.real)]
    return started
