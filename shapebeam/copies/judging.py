"""How far two rows are from being copies, by their fingerprints.

Distances are in units of what copying explains, so 1 is the limit for a sure copy.
"""

from typing import Any, NamedTuple

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.copies.aligning import Fit, Pose, fit, moved_by, terms_of
from shapebeam.copies.keys import likeness_by_turn, take_best_turn
from shapebeam.schemas.fingerprint import HAS_SEVERAL, IS_OUTLINE, SIDE

CLOSE_UP, WHOLE = 0, 1
NEVER = 1e9
_LEAST_LIKENESS = 0.8
_TURNS = 4  # A nearly symmetric shape fits in this many ways.
_CONTRADICTS = 2.5  # The distance in one view at which agreement in the other no longer counts.
_TINT = 10  # Levels of 255.


class Prints(NamedTuple):
    """The fingerprints of all rows. A row's views follow each other."""

    pages: Any
    """A typed list of arrays of views, which stay where the collection has them."""
    page: Array
    slot: Array
    """Of each row's first view within its page."""
    starts: Array
    """Of each row's first view among all of them, with the end of the last."""
    waves: Array
    """Of each view."""
    picture: Array
    """The same for the objects of one picture."""


@compiled
def view_of(prints: Prints, row: int, kind: int) -> Any:
    return prints.pages[prints.page[row]][prints.slot[row] + kind]


@compiled
def has_whole(prints: Prints, row: int) -> bool:
    return bool(prints.starts[row + 1] - prints.starts[row] > 1)


@compiled
def distance(prints: Prints, row: int, other: int, kind: int, limit: float) -> tuple[float, complex]:
    """By one kind of view, with the scale and turn that take the row's picture to the other's.

    Distances above `limit` are not exact.
    """
    ours, theirs = view_of(prints, row, kind), view_of(prints, other, kind)
    if prints.picture[row] == prints.picture[other] or (ours["traits"] ^ theirs["traits"]) & HAS_SEVERAL:
        return NEVER, 1 + 0j
    best, found = _aligned(prints, row, other, kind, limit)
    if best > limit:
        return best, 1 + 0j
    pose = _in_pictures(found.pose, ours, theirs)
    if has_whole(prints, row) and has_whole(prints, other):
        second = _distance_under(pose, view_of(prints, row, 1 - kind), view_of(prints, other, 1 - kind))
        is_comparable = second >= 0
        if ours["traits"] & HAS_SEVERAL:
            best = max(best, _distance_of_objects(prints, row, other, kind, pose, limit))
        elif is_comparable:
            best = max(best, second / _CONTRADICTS)
        elif kind == WHOLE and not (_is_in_sight(prints, row) and _is_in_sight(prints, other)):
            best = max(best, 1.5)  # The same backdrop may hold two different things.
    return best, pose.factor


@compiled
def _aligned(prints: Prints, row: int, other: int, kind: int, limit: float) -> tuple[float, Fit]:
    ours, theirs = view_of(prints, row, kind), view_of(prints, other, kind)
    likeness = likeness_by_turn(prints.waves[prints.starts[row] + kind], prints.waves[prints.starts[other] + kind])
    best, found, top = NEVER, Fit(Pose(1 + 0j, 0j, False), 0.0, 1.0, 1.0, NEVER, NEVER), likeness.max()
    if top < _least_likeness(prints, row, other):
        return best, found
    terms = terms_of(ours)
    for _ in range(_TURNS):
        alike, turn, mirrored = take_best_turn(likeness)
        if best <= 1 or 1 - alike > 3 * (1 - top) + 0.003:
            break
        trial = fit(terms, theirs, Pose(turn, 0j, mirrored), 0.15 * limit)
        far = _unexplained(trial, ours, theirs)
        if trial.overlap > 0.6 and far < best:
            best, found = far, trial
    return best, found


@compiled
def _least_likeness(prints: Prints, row: int, other: int) -> float:
    """A mask's close-up hardly moves with copying, so most masks are spared the closer comparison."""
    if has_whole(prints, row) or has_whole(prints, other):
        return _LEAST_LIKENESS
    return 0.99 - 0.05 * _coarseness(view_of(prints, row, CLOSE_UP), view_of(prints, other, CLOSE_UP))


@compiled
def _coarseness(ours: Any, theirs: Any) -> float:
    """The size of the coarser picture's pixels, in those of a thumbnail. Of a tiny picture too little is left."""
    if ours["traits"] & theirs["traits"] & IS_OUTLINE:
        return 0.0
    return float(min(SIDE / 2 / min(ours["radius"], theirs["radius"]), 0.5))


@compiled
def _unexplained(found: Fit, ours: Any, theirs: Any) -> float:
    """What is left between two views, over what resampling and compression leave."""
    off_grid = 0.0
    for corner in (6.5 + 2.5j, -3.5 + 7.5j, -7.5 - 4.5j, 1.5 - 8.5j):
        place = moved_by(found.pose, corner)
        off_grid += (abs(place.real % 1 - 0.5) + abs(place.imag % 1 - 0.5)) / 2
    resampling = found.curvature * (0.025 + 0.05 * min(off_grid, 1)) + 0.16 * _coarseness(ours, theirs) * found.slope
    noise = (0.25 + 0.012 * (100 - min(ours["quality"], theirs["quality"], 100))) * 255 / (ours["contrast"] + 1)
    allowed = resampling + noise + 0.01 * found.slope
    tint = max(abs(ours["tint"][0] - theirs["tint"][0]), abs(ours["tint"][1] - theirs["tint"][1]))
    # A close-up that lies elsewhere has another colour in its middle.
    spare = _TINT + 10 * (abs(found.pose.shift) + 8 * abs(abs(found.pose.factor) - 1))
    return float(max(found.mean_error / allowed, found.worst_error / (8 * allowed), min(tint / spare, 1.5)))


@compiled
def _in_pictures(pose: Pose, ours: Any, theirs: Any) -> Pose:
    """From a pose between two thumbnails to the one between their pictures."""
    zoom = theirs["radius"] * 2 / SIDE
    factor = pose.factor * theirs["radius"] / ours["radius"]
    middle = moved_by(Pose(factor, 0j, pose.mirrored), complex(ours["x"], ours["y"]))
    return Pose(factor, complex(theirs["x"], theirs["y"]) + zoom * pose.shift - middle, pose.mirrored)


@compiled
def _in_views(pose: Pose, ours: Any, theirs: Any) -> Pose:
    shift = moved_by(pose, complex(ours["x"], ours["y"])) - complex(theirs["x"], theirs["y"])
    return Pose(pose.factor * ours["radius"] / theirs["radius"], shift * SIDE / 2 / theirs["radius"], pose.mirrored)


@compiled
def _distance_under(pose: Pose, ours: Any, theirs: Any) -> float:
    """Between two views, given how their pictures lie on each other. -1 if they show too little of the same."""
    start = _in_views(pose, ours, theirs)
    if not 0.77 < abs(start.factor) < 1.3 or abs(start.shift) > SIDE / 5:
        return -1.0
    found = fit(terms_of(ours), theirs, start, 1.0)
    return _unexplained(found, ours, theirs)


@compiled
def _distance_of_objects(prints: Prints, row: int, other: int, kind: int, pose: Pose, limit: float) -> float:
    """One small cell is much like another, so the pictures must be copies, and the two lie in the same place."""
    if kind == WHOLE:
        return NEVER
    far, found = _aligned(prints, row, other, WHOLE, limit)
    whole = _in_pictures(found.pose, view_of(prints, row, WHOLE), view_of(prints, other, WHOLE))
    close = _in_views(whole, view_of(prints, row, CLOSE_UP), view_of(prints, other, CLOSE_UP))
    return far if abs(close.shift) < SIDE / 4 else NEVER


@compiled
def _is_in_sight(prints: Prints, row: int) -> bool:
    """Whether the view of the whole picture shows enough of the shape to tell it from another."""
    close, whole = view_of(prints, row, CLOSE_UP), view_of(prints, row, WHOLE)
    away = np.hypot(close["x"] - whole["x"], close["y"] - whole["y"])
    return bool(close["radius"] > 0.2 * whole["radius"] and away < whole["radius"] + 0.3 * close["radius"])
