"""Bilateral asymmetry: how each outline differs from its own mirror image.

Outlines start on the mean's axis of best symmetry, so point j faces point -j across it.
"""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import TINY, Effect, Shuffles, squared, standing, sum_of_squares
from shapebeam.morphometrics.points import flat, reflected

_CHUNK = 64


@dataclass(frozen=True)
class Asymmetry:
    distances: Array
    """Each specimen's Procrustes distance from its own symmetric form."""
    share: float
    """Of the variance among the specimens."""
    mean: Array
    """The mean outline less its symmetric form, which is the directional asymmetry."""
    fluctuating: float
    """The root mean square of the specimens' asymmetries about that."""
    directional: Effect
    """Whether the specimens lean the same way."""

    @property
    def mean_distance(self) -> float:
        return float(np.linalg.norm(self.mean))


def asymmetric_parts(outlines: Array) -> Array:
    """An outline less this is symmetric."""
    mean = outlines.mean(0)
    parts = reflected(outlines)
    parts *= -np.exp(1j * np.angle(np.vdot(reflected(mean), mean)))  # Each image is turned back onto the mean's axis.
    parts += outlines
    parts /= 2
    return parts


def asymmetry(outlines: Array, shuffles: Shuffles) -> Asymmetry:
    """Directional asymmetry is tested by swapping the sides of specimens at random."""
    parts, count = flat(asymmetric_parts(outlines)), len(outlines)
    total, mean = sum_of_squares(parts), parts.mean(0)

    def ratios(sums: Array) -> Array:
        directional = squared(sums) / count
        f: Array = directional / np.maximum((total - directional) / (count - 1), 1e-12 * total + TINY)
        return f

    generator = np.random.default_rng(shuffles.seed)
    sizes = [min(_CHUNK, shuffles.count - done) for done in range(0, shuffles.count, _CHUNK)]
    shuffled = np.concatenate([ratios(generator.choice([-1.0, 1.0], (size, count)) @ parts) for size in sizes])
    observed, directional = float(ratios(mean * count)), count * sum_of_squares(mean)
    p, z = standing(observed, shuffled)
    variance = sum_of_squares(flat(outlines)) - count * sum_of_squares(flat(outlines.mean(0)))
    fluctuating = max(total - directional, 0)
    return Asymmetry(
        distances=np.sqrt(squared(parts)),
        share=min(fluctuating / (variance + TINY), 1.0),
        mean=mean.view(np.complex128),
        fluctuating=float(np.sqrt(fluctuating / (count - 1))),
        directional=Effect(1, count - 1, directional, directional / (total + TINY), observed, z, p),
    )
