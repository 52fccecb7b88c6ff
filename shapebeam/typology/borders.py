"""How empty it is between each two groups of points."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import group_means

_DEEP, _SURE = 0.5, 0.02
"""A gap holds at most half as many points as the places on either side, and chance seldom leaves so few."""


@dataclass(frozen=True)
class Borders:
    """Each is a matrix over the pairs of groups."""

    distances: Array
    depths: Array
    """From 0, for no thinning out, to 1, for nothing in between."""
    chances: Array
    """Of so few points in between, if there were no gap, times the number of pairs that were tried."""

    @classmethod
    def of(cls, points: Array, groups: Array) -> "Borders":
        """Along the line between two centres, the points about the middle are set against those about each centre.

        In one cloud, however skewed, the middle has no fewer than the sparser centre.
        """
        centres = group_means(points, groups)
        distances = cdist(centres, centres)
        # Each group's points on the lines to the others, where 0 is its own centre and 1 is theirs.
        places = [
            (points[groups == group] - centre) @ (centres - centre).T / (distances[group] ** 2 + 1e-30)
            for group, centre in enumerate(centres)
        ]
        depths, chances = _thinning(places, 0.25)
        # Small groups can show a gap only by how tight they are.
        chances = np.minimum(chances, _thinning(places, 0.1)[1])
        pairs = len(centres) * (len(centres) - 1) / 2
        np.fill_diagonal(depths, 1)
        return cls(distances, depths, chances * pairs)

    @property
    def is_gap(self) -> Array:
        """A group counts as having one with itself."""
        found: Array = ((self.depths >= _DEEP) & (self.chances <= _SURE)) | np.eye(len(self.depths), dtype=bool)
        return found

    def joining(self, first: int, second: int) -> "Borders":
        """The second becomes part of the first. Of their two borders with any other, the nearer and shallower count."""
        distances, depths, chances = (matrix.copy() for matrix in (self.distances, self.depths, self.chances))
        is_nearer = distances[second] < distances[first]
        chances[first] = chances[:, first] = np.where(is_nearer, chances[second], chances[first])
        distances[first] = distances[:, first] = np.minimum(distances[first], distances[second])
        depths[first] = depths[:, first] = np.minimum(depths[first], depths[second])
        np.fill_diagonal(depths, 1)
        others = np.delete(np.arange(len(depths)), second)
        return Borders(*(matrix[np.ix_(others, others)] for matrix in (distances, depths, chances)))


def _thinning(places: list[Array], reach: float) -> tuple[Array, Array]:
    """Depths and chances, where a centre has the points within `reach` of it, and the middle has those between."""
    at_home = np.array([(np.abs(own) < reach).sum(0) for own in places])
    outward = np.array([(own >= reach).sum(0) for own in places])
    ends, middle = np.minimum(at_home, at_home.T), outward + outward.T
    width = 1 - 2 * reach
    depths = 1 - (middle / width) / (np.maximum(ends, 1e-9) / (2 * reach))
    return depths.clip(0), special.bdtr(middle, middle + ends, width)
