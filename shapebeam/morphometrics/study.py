"""All the measurements and tests of one comparison of groups."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress
from shapebeam.morphometrics import differences
from shapebeam.morphometrics.allometry import Allometry, allometry
from shapebeam.morphometrics.asymmetry import Asymmetry, asymmetric_parts, asymmetry
from shapebeam.morphometrics.discrimination import Discrimination, discriminate
from shapebeam.morphometrics.disparity import Disparity, disparity
from shapebeam.morphometrics.permutations import Effect, Shuffles, group_means
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.procrustes import Components
from shapebeam.morphometrics.sizes import Sizes, specimen_sizes
from shapebeam.morphometrics.specimens import Specimens
from shapebeam.morphometrics.superimposition import AlignmentSummary, superimposed

_DISCRIMINATING = 0.99
"""The share of the variance whose components the discriminant analysis may use."""
_ALIKE = 1e-4
"""Outlines that lie nearer than this to their mean differ only by rounding."""


@dataclass(frozen=True)
class Settings:
    by: str
    group: str | None
    size: str | None
    symmetric: bool
    points: int
    shuffles: Shuffles


@dataclass(frozen=True)
class Study:
    settings: Settings
    specimens: Specimens
    alignment: AlignmentSummary
    angles: Array
    mirrored: Array
    """These two are of each specimen's first view."""
    repeatability: float | None
    outlines: Array
    components: Components
    scores: Array
    means: Array
    effect: Effect
    pairs: differences.Pairs
    disparity: Disparity
    disparity_pairs: differences.Pairs
    discrimination: Discrimination | None
    sizes: Sizes
    allometry: Allometry | None
    asymmetry: Asymmetry
    asymmetry_effect: Effect
    """Whether the groups differ in how asymmetric their specimens are."""


def study(specimens: Specimens, settings: Settings, progress: Progress) -> Study:
    groups, shuffles = specimens.groups, settings.shuffles
    aligned, summary = superimposed(specimens.selection, settings.points, progress)
    sizes = specimen_sizes(specimens, aligned.sizes, settings.size)
    outlines = specimens.averaged(aligned.outlines)
    repeatability = specimens.repeatability(aligned.outlines, outlines)
    sides = asymmetry(outlines, shuffles)
    if settings.symmetric:
        outlines -= asymmetric_parts(outlines)
    components = Components.fit(outlines)
    if components.variances.sum() < _ALIKE**2:
        raise ShapebeamError("all the specimens have the same shape, so there is nothing to compare")
    # All the components together keep every distance, so the tests lose nothing by working on the scores.
    scores = components.scores(outlines)

    progress("Testing", 0, 3)
    effect, pairs = differences.anova(scores, groups, shuffles), differences.pairwise(scores, groups, shuffles)
    spread = disparity(scores, groups, shuffles)
    progress("Testing", 1, 3)
    against_size = None
    if len(sized := sizes.testable):
        values = scores if len(sized) == len(scores) else scores[sized]
        against_size = allometry(values, np.log(sizes.values[sized]), groups[sized], shuffles)
    progress("Testing", 2, 3)
    discrimination = discriminate(scores[:, : components.holding(_DISCRIMINATING)], groups, shuffles.seed)
    progress("Testing", 3, 3)
    return Study(
        settings=settings,
        specimens=specimens,
        alignment=summary,
        angles=aligned.angles[specimens.firsts],
        mirrored=aligned.mirrored[specimens.firsts],
        repeatability=repeatability,
        outlines=outlines,
        components=components,
        scores=scores,
        means=group_means(flat(outlines), groups).view(np.complex128),
        effect=effect,
        pairs=pairs,
        disparity=spread,
        disparity_pairs=differences.pairwise(spread.distances[:, None], groups, shuffles),
        discrimination=discrimination,
        sizes=sizes,
        allometry=against_size,
        asymmetry=sides,
        asymmetry_effect=differences.anova(sides.distances[:, None], groups, shuffles),
    )
