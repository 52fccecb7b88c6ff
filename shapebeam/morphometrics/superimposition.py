"""Aligning all the shapes of a selection, and saying what that took."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.progress import Progress
from shapebeam.morphometrics.alignment import SAMPLE, Aligned, Alignment
from shapebeam.morphometrics.procrustes import superimpose
from shapebeam.morphometrics.selection import Selection

_FAR = 50  # Degrees. The final fit may add a little to the slight turn that is allowed.


@dataclass(frozen=True)
class AlignmentSummary:
    """What the alignment did. As a string, it says so in words."""

    turn: str
    """`none`, `slight` or `any`."""
    agreement: float | None
    """The share of the shapes that lie like their nearest neighbour. None if the user chose `turn`."""
    mirror: str
    """As it was asked for."""
    shapes: int
    turned: int
    """By more than a slight turn."""
    mirrored: int

    @classmethod
    def of(cls, alignment: Alignment, mirror: str, angles: Array, mirrored: Array) -> "AlignmentSummary":
        turned = np.count_nonzero((np.abs(angles) > _FAR) & (~mirrored | (alignment.turn == "any")))
        return cls(alignment.turn, alignment.agreement, mirror, len(angles), int(turned), int(mirrored.sum()))

    def __str__(self) -> str:
        return f"{self._turning()} {self._mirroring()}"

    def _turning(self) -> str:
        if self.turn == "none":
            return "The outlines were not turned."
        if self.turn == "any":
            why = "" if self.agreement is None else "did not lie alike, so they "
            return f"The outlines {why}were turned freely to their best fit, {self.turned:,} by more than {_FAR}°."
        why = "" if self.agreement is None else "lay alike, so they "
        strays = f", except for {self.turned:,} that plainly lay another way" if self.turned else ""
        return f"The outlines {why}were kept that way up and turned only slightly{strays}."

    def _mirroring(self) -> str:
        if not self.mirrored:
            return "None was mirrored."
        some = f"{self.mirrored:,} of {self.shapes:,} {'was' if self.mirrored == 1 else 'were'} mirrored"
        reasons = {"auto": "as they were plainly of the other hand", "best": "as they fitted better so"}
        return f"{some}, {reasons.get(self.mirror, f'namely those with {self.mirror}')}."


def superimposed(selection: Selection, points: int, progress: Progress) -> tuple[Aligned, AlignmentSummary]:
    alignment = Alignment.fit(selection.shapes(SAMPLE), selection.turn, selection.fitted_mirror)
    count = len(selection)
    whole = Aligned(np.empty((count, points), complex), np.empty(count), np.empty(count), selection.flipped.copy())
    for rows, shapes in selection.batches():
        part = alignment.apply(shapes, points)
        whole.outlines[rows], whole.sizes[rows], whole.angles[rows] = part.outlines, part.sizes, part.angles
        whole.mirrored[rows] |= part.mirrored
        progress("Aligning", min(rows.stop, count), count)
    if alignment.turn != "none":
        whole.angles[:] += superimpose(whole.outlines)
    return whole, AlignmentSummary.of(alignment, selection.mirror, whole.angles, whole.mirrored)
