"""Laying outlines on a common reference, with no more turning and mirroring than they need."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.morphometrics import fitting
from shapebeam.morphometrics.points import even_points, reflected
from shapebeam.morphometrics.poses import (
    ANY,
    LEFT_RIGHT,
    NONE,
    SAMPLES,
    SLIGHT,
    TOP_BOTTOM,
    Poses,
    best_poses,
    spectra_of,
)

LIMITS = {"none": NONE, "slight": SLIGHT, "any": ANY}
SAMPLE = 500
"""So many shapes settle the reference and the choices."""
_AGREED = 0.75
_PLAINLY_TURNED, _PLAINLY_MIRRORED = 2.0, 1.5
"""How many times nearer to the reference a shape must come, to be turned or mirrored unasked."""


@dataclass(frozen=True)
class Aligned:
    outlines: Array
    sizes: Array
    """Centroid sizes, in the shapes' own coordinates."""
    angles: Array
    """Counter-clockwise degrees, after any mirroring left to right."""
    mirrored: Array


@dataclass(frozen=True)
class Alignment:
    reference: Array
    """A spectrum."""
    turn: str
    """One of `LIMITS`."""
    agreement: float | None
    """The share of the shapes that lie like their nearest neighbour, if `turn` was chosen by it."""
    usual_distance: float
    mirror: int | None
    mirrors_for_any_gain: bool

    @classmethod
    def fit(cls, shapes: Shapes, turn: str = "auto", mirror: str = "auto") -> "Alignment":
        """`turn` is `auto` or one of `LIMITS`. `mirror` is `auto`, `never` or `best`."""
        outlines, _ = even_points(shapes, SAMPLES)
        spectra = spectra_of(outlines[np.random.default_rng(0).permutation(len(outlines))[:SAMPLE]])
        is_handed = mirror != "never" and fitting.has_two_hands(spectra)
        agreement = fitting.agreement(spectra) if turn == "auto" else None
        if agreement is not None:
            turn = "slight" if agreement >= _AGREED and not _lie_in_several_ways(spectra, is_handed) else "any"
        way = None
        if is_handed or mirror == "best":
            way = _way_to_mirror(spectra, LIMITS[turn], is_handed)
        fit = fitting.fit_mean(spectra, LIMITS[turn], way)
        mean = fitting.stood_up(fit) if turn == "any" else fit.mean
        usual_distance = float(np.median(fit.poses.distances))
        return cls(fitting.started_on_axis(mean), turn, agreement, usual_distance, way, mirror == "best")

    def apply(self, shapes: Shapes, points: int) -> Aligned:
        spectra = spectra_of(even_points(shapes, SAMPLES)[0])
        poses = self._poses(spectra, None)
        if self.mirror:
            other_side = self._poses(spectra, self.mirror)
            gain = 1 if self.mirrors_for_any_gain else _PLAINLY_MIRRORED
            poses = poses.replaced(gain * other_side.distances < poses.distances, other_side)
        # Points are taken from the polygons again, so that they lie on the outlines wherever they start.
        outlines, sizes = even_points(shapes, points, np.where(poses.mirrored, -poses.starts, poses.starts))
        angles = poses.angles
        if self.mirror:
            outlines[poses.mirrored] = self.mirror * reflected(outlines[poses.mirrored])
        outlines *= np.exp(1j * angles.astype(np.float64))[:, None]
        if self.mirror == TOP_BOTTOM:
            angles = angles + np.pi * poses.mirrored
        return Aligned(outlines, sizes, (np.degrees(angles) + 180) % 360 - 180, poses.mirrored)

    def _poses(self, spectra: Array, mirror: int | None) -> Poses:
        poses = best_poses(spectra, self.reference, LIMITS[self.turn], mirror)
        if self.turn == "slight" and self.agreement is not None:
            # A stray is an ordinary shape that lies another way. An odd shape fits badly however it lies.
            turned = best_poses(spectra, self.reference, ANY, mirror)
            is_nearer = _PLAINLY_TURNED * turned.distances + fitting.ROUNDING < poses.distances
            is_ordinary = turned.distances <= 3 * self.usual_distance + fitting.ROUNDING
            poses = poses.replaced(is_nearer & is_ordinary, turned)
        return poses


def _lie_in_several_ways(spectra: Array, is_handed: bool) -> bool:
    """Neighbours also agree when each site or species was laid out in a way of its own."""
    way = _way_to_mirror(spectra, SLIGHT, is_handed) if is_handed else None
    slight, free = fitting.fit_mean(spectra, SLIGHT, way), fitting.fit_mean(spectra, ANY, way)
    held_back = np.abs(slight.poses.angles) > 0.99 * SLIGHT
    return bool(held_back.mean() > 0.1 or free.variance + fitting.ROUNDING**2 < slight.variance / 2)


def _way_to_mirror(spectra: Array, limit: float, is_handed: bool) -> int:
    """Which way matters only if the shapes may not be turned freely."""
    ways = (LEFT_RIGHT, TOP_BOTTOM)
    if is_handed:
        return min(ways, key=lambda way: fitting.fit_mean(spectra, limit, way).variance)
    # Across the mean's own axis of symmetry, so that no shape is stood on its head.
    mean = fitting.fit_mean(spectra, limit).mean
    return min(ways, key=lambda way: best_poses(mean[None], mean, limit, way).distances[0])
