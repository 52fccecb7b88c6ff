"""How far two rows are from being copies, by their fingerprints.

Distances are in units of what copying explains, so 1 is the limit for a sure copy.
"""

from typing import Any, NamedTuple

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.copies.aligning import Fit, Pose, fit, moved_by, terms_of
from shapebeam.copies.keys import likeness_by_turn, take_best_turn
from shapebeam.schemas.fingerprint import CLOSE_UP, HAS_SEVERAL, IS_OUTLINE, IS_PLAIN, SIDE, WHOLE

NEVER = 1e9
_LEAST_LIKENESS = 0.8
_TURNS = 16  # A nearly symmetric shape fits in this many ways.
_CONTRADICTS = 3.0  # The distance in one view at which agreement in the other no longer counts.
_UNSURE = 1.5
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
    is_one_of_several = ours["traits"] & HAS_SEVERAL
    if prints.picture[row] == prints.picture[other] or is_one_of_several != theirs["traits"] & HAS_SEVERAL:
        return NEVER, 1 + 0j
    if is_one_of_several and kind != CLOSE_UP:
        return NEVER, 1 + 0j
    least = _of_measures(ours, theirs) if kind == CLOSE_UP else 0.0
    if least > limit:
        return least, 1 + 0j
    far, found = _aligned(prints, row, other, kind, limit)
    far = max(far, least)
    pose = _in_pictures(found.pose, ours, theirs)
    if far > limit or not (has_whole(prints, row) and has_whole(prints, other)):
        return far, pose.factor
    if is_one_of_several:
        return max(far, _distance_of_objects(prints, row, other, limit)), pose.factor
    # Two different things may lie on one backdrop, and two different pictures may have one ruler cut out.
    check = WHOLE if kind == CLOSE_UP else CLOSE_UP
    second = _distance_under(pose, view_of(prints, row, check), view_of(prints, other, check))
    if second < 0 and not (_is_in_sight(prints, row, kind) and _is_in_sight(prints, other, kind)):
        return max(far, _UNSURE), pose.factor
    if (ours["traits"] ^ theirs["traits"]) & IS_PLAIN:  # One close-up is of a mask and the other of a photo.
        return far, pose.factor
    return max(far, second / _CONTRADICTS), pose.factor


@compiled
def _of_measures(ours: Any, theirs: Any) -> float:
    """A thumbnail shows neither how wide a needle is nor a fine cut. For masks and outlines, area and perimeter do."""
    both = ours["traits"] & theirs["traits"]
    if not both & IS_PLAIN:
        return 0.0
    area, perimeter = (ours["area"] + theirs["area"]) / 2, (ours["perimeter"] + theirs["perimeter"]) / 2
    pixel = 0.0 if both & IS_OUTLINE else 1 / min(ours["radius"], theirs["radius"])
    of_area = abs(ours["area"] - theirs["area"]) / (0.006 * area + 0.4 * pixel * perimeter + 1e-9)
    of_perimeter = abs(ours["perimeter"] - theirs["perimeter"]) / (
        (0.01 if both & IS_OUTLINE else 0.3) * perimeter + 1e-9
    )
    return float(max(of_area, min(of_perimeter, _UNSURE)))


@compiled
def _aligned(prints: Prints, row: int, other: int, kind: int, limit: float) -> tuple[float, Fit]:
    ours, theirs = view_of(prints, row, kind), view_of(prints, other, kind)
    likeness = likeness_by_turn(prints.waves[prints.starts[row] + kind], prints.waves[prints.starts[other] + kind])
    best, found, top = NEVER, Fit(Pose(1 + 0j, 0j, False), 0.0, 1.0, 1.0, NEVER, NEVER), likeness.max()
    if top < _least_likeness(prints, row, other, limit):
        return best, found
    terms = terms_of(ours)
    for _ in range(_TURNS):
        alike, turn, mirrored = take_best_turn(likeness)
        if best <= 1 or 1 - alike > 3 * (1 - top) + 0.003:
            break
        trial = fit(terms, theirs, Pose(turn, 0j, mirrored), 0.25 * limit)
        far = _unexplained(trial, ours, theirs)
        if trial.overlap > 0.6 and far < best:
            best, found = far, trial
    return best, found


@compiled
def _least_likeness(prints: Prints, row: int, other: int, limit: float) -> float:
    """A mask's close-up hardly moves with copying, so most masks are spared the closer comparison."""
    if has_whole(prints, row) or has_whole(prints, other):
        return _LEAST_LIKENESS
    return 1 - limit * (0.01 + 0.05 * _coarseness(view_of(prints, row, CLOSE_UP), view_of(prints, other, CLOSE_UP)))


@compiled
def _coarseness(ours: Any, theirs: Any) -> float:
    """The size of the coarser picture's pixels, in those of a thumbnail. Of a tiny picture too little is left."""
    if ours["traits"] & theirs["traits"] & IS_OUTLINE:
        return 0.0
    return float(min(SIDE / 2 / min(ours["radius"], theirs["radius"]), 0.5))


@compiled
def _unexplained(found: Fit, ours: Any, theirs: Any) -> float:
    """What is left between two views, over what resampling and compression leave."""
    factor = found.pose.factor * theirs["radius"] / ours["radius"]
    slant = min(3 * abs(np.sin(2 * np.angle(factor))), 1.0)
    is_resampled = max(slant, min(10 * abs(np.log(abs(factor) + 1e-9)), 1.0))
    # A mask's thumbnails lie more exactly alike than a photo's, and different masks are more alike too.
    of_thumbnails = (0.022 if ours["traits"] & theirs["traits"] & IS_PLAIN else 0.032) * (1 + slant) * found.curvature
    of_pictures = (0.03 + 0.09 * is_resampled) * _coarseness(ours, theirs) * found.slope
    noise = (0.15 + 0.007 * (100 - min(ours["quality"], theirs["quality"], 100))) * 255 / (ours["contrast"] + 1)
    if ours["traits"] & theirs["traits"] & IS_OUTLINE:
        of_thumbnails *= 0.7
    allowed = of_thumbnails + of_pictures + noise
    tint = max(abs(ours["tint"][0] - theirs["tint"][0]), abs(ours["tint"][1] - theirs["tint"][1]))
    # A close-up that lies elsewhere has another colour in its middle.
    spare = _TINT + 10 * (abs(found.pose.shift) + 8 * abs(abs(found.pose.factor) - 1))
    return float(max(found.mean_error / allowed, found.worst_error / (10 * allowed), min(tint / spare, _UNSURE)))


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
def _distance_of_objects(prints: Prints, row: int, other: int, limit: float) -> float:
    """One small cell is much like another, so the pictures must be copies, and the two lie in the same place."""
    far, found = _aligned(prints, row, other, WHOLE, limit)
    whole = _in_pictures(found.pose, view_of(prints, row, WHOLE), view_of(prints, other, WHOLE))
    close = _in_views(whole, view_of(prints, row, CLOSE_UP), view_of(prints, other, CLOSE_UP))
    return far if abs(close.shift) < SIDE / 4 else NEVER


@compiled
def _is_in_sight(prints: Prints, row: int, kind: int) -> bool:
    """Whether a view shows enough of the shape to tell it from another."""
    close, whole = view_of(prints, row, CLOSE_UP), view_of(prints, row, kind)
    away = np.hypot(close["x"] - whole["x"], close["y"] - whole["y"])
    return bool(close["radius"] > 0.2 * whole["radius"] and away < whole["radius"] + 0.3 * close["radius"])
