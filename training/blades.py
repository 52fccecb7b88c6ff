"""Species of leaves and points that differ only finely: in their proportions, ends and edges.

What the two sides share tells the species. Bending and lopsidedness belong to the specimen.
"""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.generated.sketch import Traits, profile
from shapebeam.geometry.rings import Shape, signed_area

_POINTS = 200
_ALONG = (1 - np.cos(np.linspace(0, np.pi, _POINTS))) / 2  # Closer together at the ends, which curve most.


def blade(species: int, member: int) -> Shape:
    traits = Traits(np.random.default_rng([2, species]), np.random.default_rng([3, species, member]))
    rng = traits.member
    width, edge = _half_width(traits), _Edge(traits)
    # The base reaches back into ears or barbs, or the tip is notched.
    ears = traits.between(0, 1.1, 0.07) * traits.chance(0.3) * (1 - 2 * _ALONG).clip(0) ** 3
    notch = traits.between(0, 0.8, 0.07) * traits.chance(0.08) * (2 * _ALONG - 1).clip(0) ** 3
    stalk_along, stalk_width = _stalk(traits)
    sides = []
    for side in (1, -1):
        own = edge.cut_into(width * np.exp(_wave(rng.normal(0, 0.045, 6)) + rng.normal(0, 0.03)), rng)
        own = np.maximum(own, stalk_width * (_ALONG < 0.3))
        points = np.r_[stalk_along + 1j * stalk_width, _ALONG + (notch - ears) * own + 1j * own]
        sides.append((points.real + side * 1j * points.imag)[::side])
    ring = _bent(np.concatenate(sides), rng).view(np.float64).reshape(-1, 2).astype(np.float32) * 200
    return [ring if signed_area(ring) > 0 else ring[::-1].copy()]


def _wave(knots: Array) -> Array:
    return np.asarray(np.interp(_ALONG, np.linspace(0, 1, _POINTS), profile(knots, _POINTS, 0.06)))


def _half_width(traits: Traits) -> Array:
    base, tip = np.exp(traits.between(-1.2, 0.25, 0.055)), np.exp(traits.between(-1, 0.4, 0.055))
    width = _ALONG**base * (1 - _ALONG) ** tip * np.exp(_wave(traits.several(6, -0.14, 0.14, 0.1)))
    drawn_out = traits.between(0, 0.8, 0.1) * traits.chance(0.4)
    width *= 1 - drawn_out / (1 + np.exp((traits.between(0.75, 0.92, 0.1) - _ALONG) / 0.04))
    slenderness = traits.between(0, 1.3, 0.06) + traits.between(0, 1.7) * traits.chance(0.3) + traits.between(0, 0.4)
    return np.asarray(width / width.max() * 0.58 * np.exp(-slenderness))


class _Edge:
    def __init__(self, traits: Traits) -> None:
        self._teeth = traits.between(6, 30, 0.08), traits.between(0.004, 0.03, 0.12) * traits.chance(0.35)
        self._lobes = traits.between(1.5, 6, 0.06), traits.between(0.05, 0.5, 0.12) * traits.chance(0.12)

    def cut_into(self, width: Array, rng: np.random.Generator) -> Array:
        (teeth, bite), (lobes, depth) = self._teeth, self._lobes
        phase = _ALONG + _wave(rng.normal(0, 0.015, 6))
        lobed = width * (1 - depth * np.sin(np.pi * lobes * phase) ** 2)
        return np.asarray(lobed - np.minimum(bite, 0.3 * lobed) * (teeth * phase % 1))


def _stalk(traits: Traits) -> tuple[Array, float]:
    """Where its points lie along the midrib, and its half width. Some are broken short."""
    length = traits.between(0.15, 0.75, 0.08) ** 2 * traits.chance(0.5)
    width = 0.006 * np.exp(traits.between(0, 0.8) + traits.between(0, 2) * traits.chance(0.2))
    if traits.member.random() < 0.15:
        length *= traits.member.random()
    return np.linspace(-length, 0, 12, endpoint=False), float(width * (length > 0))


def _bent(points: Array, rng: np.random.Generator) -> Array:
    along = points.real
    midrib = rng.normal(0, 0.1) * (along - 0.5) ** 2 + rng.normal(0, 0.1) * (along - 0.5) ** 3
    ends = rng.normal(0, 0.5) * along.clip(None, 0) ** 2 + rng.normal(0, 0.5) * (along - 0.8).clip(0) ** 2
    return np.asarray(points + 1j * (midrib + ends) + rng.normal(0, 0.04) * points.imag)
