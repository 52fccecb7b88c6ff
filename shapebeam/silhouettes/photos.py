"""Cutting objects out of a photo or scan, from the network's maps.

The network looks at the whole picture first. It looks again, closer, at what is small or thin.
"""

from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.confidence import object_clues, subject_clues
from shapebeam.silhouettes.cutout import WHOLE, Window, above, border_of, disc, touching, without_holes
from shapebeam.silhouettes.edges import place_edges, with_colour_odds, with_thin_parts, without_glow
from shapebeam.silhouettes.maps import SIDE, Look, Maps
from shapebeam.silhouettes.pictures import FINEST, in_colour, resized, shrunk

PLAIN = 0.1
"""A backdrop with less clutter than this is plain."""
_SMALL = 0.3  # Of the picture's area. A subject whose surroundings fit in this much gets a closer look.
_THIN = 7.5  # Pixels of the first map. So does one whose parts are no wider than this on average.
_OBJECT_SIDES = 26, 70  # Pixels across a typical object: enough to part it from others, and to see its notches.
_SEAM = -4.0  # Log-odds. A seam with a gap in it parts nothing, so faint ones count.
_ENLARGED, _LARGEST_LOOK = 3 * SIDE, 8 * SIDE  # The most pixels a side, for a small picture and for any.


class CloseUp(NamedTuple):
    """Where the network looks a second time, and at about how many pixels a side."""

    window: Window
    side: float

    def look(self, pixels: Array) -> Look:
        crop = self.window.crop(pixels)
        return Look(crop) if self.side == SIDE else Look.in_detail(crop, self.side)


def clutter(pixels: Array, maps: Maps) -> float:
    """The share of the backdrop near the objects that has edges in it."""
    small = cv2.medianBlur(in_colour(resized(pixels, maps.objects.shape)), 3)
    steps = cv2.transform(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, disc(1)), np.full((1, 3), 1 / 3))
    taken = cv2.dilate(above(np.maximum(maps.objects, maps.furniture), -1), disc(2))
    backdrop = (1 - taken).view(bool)
    return float(np.mean(steps[backdrop] > 10)) if backdrop.any() else 0.0


def subject_close_up(maps: Maps, pixels: tuple[int, int]) -> CloseUp | None:
    """None if the first look has seen all that there is. `pixels` is the picture's full width and height."""
    inside = above(maps.subject, -1)
    if not (area := cv2.countNonZero(inside)):
        return None
    window = Window.around(inside, 0.15)
    share = (window.right - window.left) * (window.bottom - window.top)
    available = np.sqrt(share * pixels[0] * pixels[1])
    edge = sum(map(len, cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]))
    if 2 * area / edge < _THIN and available > 1.3 * SIDE:
        return CloseUp(window, min(available, 2 * SIDE))
    return CloseUp(window, SIDE) if share < _SMALL else None


def objects_close_up(maps: Maps, pixels: tuple[int, int]) -> CloseUp | None:
    """The whole picture again, at a size that suits its objects."""
    areas = np.sort(cv2.connectedComponentsWithStats(above(maps.subject, -1))[2][1:, cv2.CC_STAT_AREA])
    # With nothing found, the objects may be too small for the first look.
    typical = np.sqrt(areas[np.searchsorted(areas.cumsum(), areas.sum() / 3)]) if len(areas) else 1
    fewest, most = (SIDE * across / typical for across in _OBJECT_SIDES)
    available = np.sqrt(pixels[0] * pixels[1])
    wanted = max(fewest, min(available / 2, most, _ENLARGED))
    side = min(wanted, np.clip(available, _ENLARGED, _LARGEST_LOOK))
    return CloseUp(WHOLE, side) if side > 1.15 * SIDE else None


class Subject(NamedTuple):
    mask: Array
    window: Window
    clues: Array


def cut_subject(pixels: Array, first: Maps, second: tuple[Window, Maps] | None, busy: float) -> Subject:
    """`busy` is the picture's `clutter`."""
    window = (second[0] if second else Window.around(above(first.subject, -1), 0.15)).on_pixels_of(pixels)
    if second:
        earlier = window.sample(first.subject, second[1].subject.shape)
        log_odds, furniture = _reconciled(earlier, second[1].subject), second[1].furniture
        furniture = np.maximum(furniture, window.sample(first.furniture, furniture.shape))
    else:
        size = window.crop(first.subject).shape
        log_odds = earlier = window.sample(first.subject, size)
        furniture = window.sample(first.furniture, size)
    crop = shrunk(window.crop(pixels), FINEST)
    small = resized(crop, log_odds.shape)
    mended = without_glow(small, log_odds) if busy < PLAIN else _without_faint_holes(log_odds)
    mask, clarity = place_edges(crop, with_colour_odds(small, mended))
    clues = subject_clues(log_odds, earlier, above(resized(mask * np.uint8(255), log_odds.shape), 127), clarity, busy)
    if busy < PLAIN and crop.shape[0] * crop.shape[1] > 2 * log_odds.size:
        body, mask = mask, with_thin_parts(crop, mask, furniture)
        if window != WHOLE and border_of(mask - body).any():  # A stem leads out of the window.
            crop = shrunk(pixels, FINEST)
            mask, window = with_thin_parts(crop, window.placed(mask, crop.shape), first.furniture), WHOLE
    return Subject(mask, window, clues)


def _reconciled(earlier: Array, closer: Array) -> Array:
    """The first look knows what the subject is, and the closer one where it ends."""
    log_odds = closer + 0.3 * earlier.clip(-4, 6)
    inside = above(log_odds)
    unrelated = inside - touching(inside, above(earlier, -1))
    return np.asarray(np.where(unrelated, -log_odds, log_odds))


def _without_faint_holes(log_odds: Array) -> Array:
    """Among clutter, a patch of an object often looks like the backdrop. Only a hole that is sure stays."""
    inside = above(log_odds)
    holes = without_holes(inside) - inside
    faint = holes - touching(holes, above(-log_odds, 3))
    return np.where(cv2.dilate(faint, disc(1)), 3, log_odds)


class Objects(NamedTuple):
    numbers: Array
    """Each object's pixels hold its number, from 1."""
    clues: Array


def cut_objects(pixels: Array, maps: Maps) -> Objects:
    size = maps.subject.shape
    objects, seams = (resized(values, size) for values in (maps.objects, maps.seams))
    # The subject's map is the sharper one, so the other only adds what that leaves out.
    log_odds = np.where(cv2.dilate(above(maps.subject), disc(1)), maps.subject, np.maximum(objects, maps.subject))
    if pixels.shape[0] > size[0]:  # Cells that had to be enlarged are mostly blur, whose colour misleads.
        log_odds = with_colour_odds(pixels, log_odds)
    coarse = _parted(above(log_odds), above(seams, _SEAM))
    if not coarse.any():
        return Objects(coarse, np.empty((0, 0)))
    mask, clarity = place_edges(shrunk(pixels, FINEST), log_odds)
    grown = np.where(coarse, coarse, cv2.dilate(coarse.astype(np.float32), disc(3))).astype(np.int32)
    numbers = cv2.resize(grown, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) * mask
    return Objects(numbers, object_clues(coarse, log_odds, seams, clarity))


def _parted(inside: Array, seams: Array) -> Array:
    """Numbered objects. Each pixel of a seam goes to the nearest object beside it."""
    cores: Array = cv2.morphologyEx(inside & (1 - seams), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    cores = touching(inside & (1 - seams), cores)
    cores |= inside - touching(inside, cores)  # An object that is all seam is kept whole.
    if not cores.any():
        return np.zeros(inside.shape, np.int32)
    nearest = cv2.distanceTransformWithLabels(1 - cores, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_CCOMP)[1]
    return np.asarray(nearest * inside)
