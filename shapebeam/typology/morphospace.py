"""A space of outlines, fitted to a sample, into which any number of shapes can then be put."""

from dataclasses import dataclass, replace

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.shapes import Shapes
from shapebeam.morphometrics.alignment import Aligned, Alignment
from shapebeam.morphometrics.points import as_shape, flat
from shapebeam.morphometrics.procrustes import Components, superimpose, turn_onto

COMPONENTS = 10
_POINTS = 128


@dataclass(frozen=True)
class Morphospace:
    alignment: Alignment
    components: Components

    @classmethod
    def fit(cls, shapes: Shapes, turn: str = "auto", mirror: str = "auto") -> "Morphospace":
        alignment = Alignment.fit(shapes, turn, mirror)
        outlines = alignment.apply(shapes, _POINTS).outlines
        if alignment.turn != "none":
            superimpose(outlines)
        return cls(alignment, Components.fit(outlines, fewest=COMPONENTS))

    @property
    def shares(self) -> Array:
        """Of the variance, for each axis."""
        return self.components.shares[:COMPONENTS]

    def aligned(self, shapes: Shapes) -> Aligned:
        aligned = self.alignment.apply(shapes, _POINTS)
        if self.alignment.turn == "none":
            return aligned
        turns = turn_onto(aligned.outlines, self.components.mean)
        return replace(aligned, angles=aligned.angles + np.angle(turns, deg=True))

    def offsets(self, shapes: Shapes) -> Array:
        """Each aligned outline less the mean, as x and y in turn."""
        return flat(self.aligned(shapes).outlines - self.components.mean)

    def scores(self, offsets: Array) -> Array:
        scores: Array = offsets @ self.components.axes[:COMPONENTS].T
        return scores

    def outline(self, offset: Array) -> Shape:
        return self._shape(self.components.mean + np.ascontiguousarray(offset).view(np.complex128))

    def along(self, axis: int, score: float) -> Shape:
        return self._shape(self.components.along(axis, score))

    def _shape(self, outline: Array) -> Shape:
        """With a root-mean-square radius of 1."""
        return as_shape(outline * np.sqrt(_POINTS))
