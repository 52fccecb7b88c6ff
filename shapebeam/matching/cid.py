"""Correlation on incomplete data: comparing two shapes by the radii of their corners."""

import numpy as np

from shapebeam.base.arrays import Array, compiled

_APART = 0.3  # Radians within which two corners may be the same one.


def cid(query: Array, candidates: Array, variant: int) -> Array:
    """For each candidate: CID1 or CID2, the angle in degrees by which it is turned, and 1 if it is mirrored."""
    results = np.empty((len(candidates), 3))
    for candidate, result in zip(candidates, results, strict=True):
        a, b = (corners[corners != 0].astype(np.complex128) for corners in (query, candidate))
        if not (len(a) and len(b)):
            result[:] = float(len(a) != len(b)), 0, 0
            continue
        a, b = a / np.abs(a).max(), b / np.abs(b).max()
        # The shorter list is the object, and the longer the sample that it is laid on.
        swap = len(a) > len(b)
        tries = [
            (*_best_shift(*((b, side) if swap else (side, b)), variant), flip)
            for flip, side in enumerate((a, -a.conj()))
        ]
        error, angle, mirrored = min(tries)
        result[:] = error, np.degrees(angle if swap else -angle) % 360, mirrored
    return results


@compiled
def _best_shift(object_: Array, sample: Array, variant: int) -> tuple[float, float]:
    """Each shift lays one of the object's corners on one of the sample's. The others pair by angle.

    Pairing by position in the list would be thrown by one missing corner.
    """
    radii, others = np.abs(object_), np.abs(sample)
    apart = np.angle(sample).reshape(1, -1) - np.angle(object_).reshape(-1, 1)
    errors = np.empty(len(radii))
    best, best_angle, least_gap = np.inf, 0.0, np.inf
    for turn in apart.ravel():
        total_gap = 0.0
        for j in range(len(radii)):
            nearest = closest = np.inf
            for k in range(len(others)):
                gap = abs((apart[j, k] - turn + 5 * np.pi) % (2 * np.pi) - np.pi)
                error = abs(others[k] - radii[j]) + radii[j] * max(gap - _APART / 3, 0.0)
                if error < nearest:
                    nearest, errors[j] = error, min(error, radii[j])
                    closest = gap
            total_gap += closest
        mean = errors.mean()
        score = mean if variant == 1 else np.abs(errors - mean).mean() + (0.0 if len(radii) > 2 else mean)
        score += 0.1 * (1 - len(radii) / len(others))
        if score + 1e-3 * total_gap < best + 1e-3 * least_gap:
            best, best_angle, least_gap = score, turn, total_gap
    return best, best_angle


def tolerance(same: Array, different: Array) -> float:
    """Midway between the mean scores of the same shape and of different ones."""
    return float(same.mean() + different.mean()) / 2
