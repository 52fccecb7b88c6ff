"""Generalised Procrustes analysis and principal components, of outlines whose points correspond."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.points import flat

_MOST_ROUNDS, _SETTLED = 50, 1e-10
_STEP = 8192


def turn_onto(outlines: Array, target: Array) -> Array:
    """Turn each in place to fit the target best. Returns the turns, as factors."""
    turns: Array = np.exp(-1j * np.angle(outlines @ target.conj()))
    outlines *= turns[:, None]
    return turns


def superimpose(outlines: Array) -> Array:
    """Turn them in place until they fit their own mean best. Returns the degrees by which each was turned."""
    total = np.ones(len(outlines), complex)
    for _ in range(_MOST_ROUNDS):
        turns = turn_onto(outlines, outlines.mean(0))
        total *= turns
        if np.abs(turns - 1).max() < _SETTLED:
            break
    degrees: Array = np.angle(total, deg=True)
    return degrees


@dataclass(frozen=True)
class Components:
    mean: Array
    """An outline."""
    axes: Array
    """A row for each component that has any variance, over x1, y1, x2, y2 and so on."""
    variances: Array

    @classmethod
    def fit(cls, outlines: Array, fewest: int = 2) -> "Components":
        mean = outlines.mean(0)
        offsets = flat(outlines - mean)
        variances, axes = linalg.eigh(offsets.T @ offsets / max(len(outlines) - 1, 1), driver="evd")
        count = max(fewest, np.count_nonzero(variances > 1e-12 * variances[-1]))
        variances, axes = variances[::-1][:count].clip(0), axes.T[::-1][:count]
        # An axis has no sign of its own. Its longer tail is made the positive one, so that reruns agree.
        some = offsets[:: len(offsets) // _STEP + 1] @ axes.T
        return cls(mean, axes * np.where((some * some * some).sum(0) < 0, -1, 1)[:, None], variances)

    @property
    def shares(self) -> Array:
        shares: Array = self.variances / (self.variances.sum() + 1e-300)
        return shares

    def holding(self, share: float) -> int:
        """How many components it takes to hold this share of the variance."""
        return min(int(np.searchsorted(self.shares.cumsum(), share)) + 1, len(self.axes))

    def scores(self, outlines: Array) -> Array:
        scores: Array = flat(outlines) @ self.axes.T
        scores -= flat(self.mean) @ self.axes.T
        return scores

    def along(self, axis: int, score: float) -> Array:
        """The outline with this score on one component, and 0 on all others."""
        outline: Array = self.mean + score * np.ascontiguousarray(self.axes[axis]).view(np.complex128)
        return outline
