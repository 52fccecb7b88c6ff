"""The fingerprint of a shape and its picture, which `schemas/fingerprint.py` describes."""

from functools import cached_property

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.raster import fill
from shapebeam.geometry.rings import Shape, packed, signed_area
from shapebeam.schemas import fingerprint
from shapebeam.schemas.fingerprint import VIEW
from shapebeam.silhouettes.margins import within_margins
from shapebeam.silhouettes.pictures import Picture, in_grey
from shapebeam.silhouettes.thumbnails import FINE, close_up_of, mass_of, sampled, store

FLAT_METHODS = ("mask", "labels", "outline")
"""The shape is all that these show."""
_WHOLE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_PATCH = 24  # Half the side of the patch on the outline whose sharpness is judged.


class Appearance:
    """Of one picture, for any of its shapes."""

    def __init__(self, picture: Picture, method: str, several: bool = False) -> None:
        self._picture, self._is_flat, self._several = picture, method in FLAT_METHODS, several
        self._pixels = picture.pixels if picture.alpha is None else _flattened(picture.pixels, picture.alpha)
        self._zoom = picture.pixels.shape[1] / picture.width

    def of(self, shape: Shape) -> bytes:
        points, starts = packed(shape)
        place = close_up_of(points, starts)
        if self._is_flat:
            close_up, drawn = _placed(*place), _drawn(points, starts, *place)
            store(close_up, _light_on_black(in_grey(self._sampled(*place)), drawn, self._within(*place, None)))
        else:
            close_up = self._view(*place)
        close_up["area"], close_up["perimeter"] = _measures(points, starts, place[2])
        is_plain_mask = self._is_flat and not (self._several or self._may_be_drawing(shape))
        views = np.array([close_up] if is_plain_mask else [close_up, *self._wider], VIEW)
        views["quality"] = self._picture.quality
        views["traits"] = self._traits(shape) | (0 if is_plain_mask or self._corners is None else fingerprint.HAS_FILL)
        return views.tobytes()

    def _may_be_drawing(self, shape: Shape) -> bool:
        """Lines on paper may pass for a mask. So may the paper itself, if it has black margins."""
        step = max(self._pixels.shape[:2]) // 40 + 1
        light = (in_grey(np.ascontiguousarray(self._pixels[::step, ::step])) > 127).view(np.uint8)
        share = cv2.countNonZero(light) / light.size
        if share < 0.25 or (share > 0.6 and len(shape) > 1):
            return share > 0.6
        hull = cv2.convexHull(cv2.findNonZero(light))
        area, (_, sides, _) = cv2.contourArea(hull), cv2.minAreaRect(hull)
        return bool(0.9 * sides[0] * sides[1] < area < 0.85 * light.size)

    @cached_property
    def _corners(self) -> Array | None:
        return within_margins(self._pixels)

    @cached_property
    def _wider(self) -> list[Array]:
        """The views that do not depend on the cut-out."""
        width, height = self._picture.width, self._picture.height
        # The largest circle in the picture is what any turn leaves of it.
        x, y, radius = width / 2, height / 2, min(width, height) / 2
        if self._corners is not None:
            corners = (self._corners * (width, height)).astype(np.float32)
            x, y, _ = close_up_of(*packed([corners]))
            radius = cv2.pointPolygonTest(corners, (x, y), True) + 0.003 * max(width, height)
        mass = None if self._several else mass_of(self._pixels, self._corners)
        views = [self._view(x, y, radius)]
        if mass:
            views.append(self._view(*(share * width for share in mass)))
        return views

    def _view(self, x: float, y: float, radius: float) -> Array:
        store(view := _placed(x, y, radius), self._sampled(x, y, radius), self._within(x, y, radius, self._corners))
        return view

    def _sampled(self, x: float, y: float, radius: float) -> Array:
        return sampled(self._pixels, x * self._zoom, y * self._zoom, radius * self._zoom)

    def _within(self, x: float, y: float, radius: float, corners: Array | None) -> Array:
        """Which pixels of a sampled square show the picture. Those next to a margin have some of its colour."""
        shares = _WHOLE if corners is None else corners
        places = shares * (self._picture.width, self._picture.height) - (x - radius, y - radius)
        places = (places * FINE / (2 * radius) - 0.5).clip(-1e5, 1e5)
        within = cv2.fillConvexPoly(np.zeros((FINE, FINE), np.uint8), (places * 16).astype(np.int32), (1,), shift=4)
        return within if corners is None else cv2.erode(within, np.ones((3, 3), np.uint8))

    def _traits(self, shape: Shape) -> int:
        x, y = (max(int(place * self._zoom), _PATCH) for place in shape[0][len(shape[0]) // 8])
        patch = self._pixels[y - _PATCH : y + _PATCH, x - _PATCH : x + _PATCH]
        is_sharp, is_two_level = _grain(np.ascontiguousarray(in_grey(patch))) if patch.size else (False, False)
        return (
            fingerprint.IS_SHARP * (is_sharp and self._zoom == 1)
            | fingerprint.IS_TWO_LEVEL * is_two_level
            | fingerprint.IS_PLAIN * self._is_flat
            | fingerprint.HAS_SEVERAL * self._several
        )


def appearance_of_shape(shape: Shape, has_pixels: bool = False) -> bytes:
    """For an outline, or for a picture that is out of reach."""
    points, starts = packed(shape)
    place = close_up_of(points, starts)
    store(view := _placed(*place), _drawn(points, starts, *place))
    view["area"], view["perimeter"] = _measures(points, starts, place[2])
    view["quality"] = fingerprint.LOSSLESS
    view["traits"] = fingerprint.IS_PLAIN | (0 if has_pixels else fingerprint.IS_OUTLINE)
    return view.tobytes()


def _placed(x: float, y: float, radius: float) -> Array:
    view = np.zeros((), VIEW)
    view["x"], view["y"], view["radius"] = x, y, radius
    return view


def _flattened(pixels: Array, alpha: Array) -> Array:
    """On white, as most programs would save it, unless the object is white itself."""
    cover = alpha if pixels.ndim == 2 else cv2.merge([alpha] * 3)
    shown = cv2.multiply(pixels, cover, scale=1 / 255)
    return shown if min(cv2.mean(pixels, alpha)[: pixels.size // alpha.size]) > 230 else cv2.add(shown, 255 - cover)


@compiled
def _measures(points: Array, starts: Array, radius: float) -> tuple[float, float]:
    area = perimeter = 0.0
    for ring in range(len(starts) - 1):
        area += signed_area(points[starts[ring] : starts[ring + 1]])
        before = starts[ring + 1] - 1
        for i in range(starts[ring], starts[ring + 1]):
            perimeter += np.sqrt((points[i, 0] - points[before, 0]) ** 2 + (points[i, 1] - points[before, 1]) ** 2)
            before = i
    return area / radius**2, perimeter / radius


@compiled
def _drawn(points: Array, starts: Array, x: float, y: float, radius: float) -> Array:
    picture = np.empty((FINE, FINE), np.uint8)
    moved = (points - np.array([x - radius, y - radius])) * (FINE / (2 * radius))
    fill(np.minimum(np.maximum(moved, 0.0), float(FINE)), starts, picture)
    return picture


@compiled
def _light_on_black(grey: Array, drawn: Array, within: Array) -> Array:
    """A mask in either polarity and any two levels. Beyond the picture it has background."""
    inner = outer = 0.0
    inside = outside = 1e-9
    for y in range(FINE):
        for x in range(FINE):
            if within[y, x] and drawn[y, x] > 200:
                inner, inside = inner + grey[y, x], inside + 1
            elif within[y, x] and drawn[y, x] == 0:
                outer, outside = outer + grey[y, x], outside + 1
    if min(inside, outside) < 20 or abs(inner / inside - outer / outside) < 0.5:
        return drawn
    result, gain = drawn.copy(), 255 / (inner / inside - outer / outside)
    for y in range(1, FINE - 1):
        for x in range(1, FINE - 1):
            if within[y - 1, x] and within[y + 1, x] and within[y, x - 1] and within[y, x + 1]:
                result[y, x] = min(max((grey[y, x] - outer / outside) * gain + 0.5, 0.0), 255.0)
    return result


@compiled
def _grain(patch: Array) -> tuple[bool, bool]:
    """Whether it has steps from one pixel to the next in neighbouring columns, and whether it has two levels."""
    steps = np.zeros(patch.shape[1])
    jolts, low, high, between = 0.0, patch.min(), patch.max(), 0
    for y in range(patch.shape[0]):
        for x in range(1, patch.shape[1] - 2):
            a, b, c, d = float(patch[y, x - 1]), float(patch[y, x]), float(patch[y, x + 1]), float(patch[y, x + 2])
            steps[x] += (c - b) ** 2
            jolts += (d - 3 * c + 3 * b - a) ** 2
            between += low < patch[y, x] < high
    # Enlarging by repeating pixels leaves sharp steps, but never side by side.
    is_fine = np.minimum(steps[1:], steps[:-1]).sum() > 0.3 * steps.sum()
    return is_fine and jolts > 3 * steps.sum() > 30 * patch.size, between == 0
