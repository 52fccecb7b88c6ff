"""Measuring a picture's scale bar or ruler. The network says where it is, and its marks say how long."""

from collections.abc import Sequence

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import above, border_of, disc
from shapebeam.silhouettes.maps import SIDE, Look, Maps, chance
from shapebeam.silhouettes.pictures import Picture, in_colour, in_grey, resized
from shapebeam.silhouettes.scales.ticks import tick_span

_CANDIDATES = 3
_SHORTEST = 10  # Pixels. A shorter bar cannot be measured to within a tenth.
_LEAST_CONTRAST = 20  # Levels of 255.
_Box = tuple[int, int, int, int]
"""Left, top, width and height."""


def look_for_bar(picture: Picture) -> Look:
    """A thin bar is lost at the size of the first look."""
    return Look.in_detail(_on_paper(picture), 1.5 * SIDE)


def _on_paper(picture: Picture) -> Array:
    if picture.alpha is None:
        return picture.pixels
    clear = in_colour(255 - picture.alpha)
    return cv2.add(cv2.multiply(in_colour(picture.pixels), 255 - clear, scale=1 / 255), clear)


def bar_length(picture: Picture, looks: Sequence[Maps]) -> float | None:
    """In pixels of the upright image: from the first mark to the last. None if there is no bar to measure.

    Of several looks at the picture, a distant one sees a large bar whole, and a close one sees a thin bar at all.
    """
    pixels, size = _on_paper(picture), looks[0].bar.shape
    belief = chance(np.max([resized(maps.bar, size) for maps in looks], 0))
    # A guitar's neck or a banded tail may look like a ruler.
    belief *= 1 - chance(np.max([resized(maps.subject, size) for maps in looks], 0))
    zoom = np.divide(pixels.shape[1::-1], size[::-1])
    for region in _candidates(belief):
        length = _measured(pixels, ((region + 0.5) * zoom - 0.5).astype(np.float32), zoom.max())
        if length and length >= _SHORTEST:
            return float(length * picture.width / pixels.shape[1])
    return None


def _candidates(belief: Array) -> list[Array]:
    """The points of each stretch that the network takes for a bar, the likeliest first."""
    count, numbers = cv2.connectedComponents(cv2.morphologyEx(above(belief, 0.25), cv2.MORPH_CLOSE, disc(2)))
    weights = np.bincount(numbers.ravel(), (belief * (belief > 0.6)).ravel(), count)
    likeliest = [number for number in np.argsort(-weights)[:_CANDIDATES] if number and weights[number] > 3]
    return [np.argwhere(numbers == number)[:, ::-1] for number in likeliest]


def _measured(pixels: Array, points: Array, slack: float) -> float | None:
    """`slack` is how far the network's region may be off."""
    centre, (length, height), degrees = cv2.minAreaRect(points)
    if height > length:
        length, height, degrees = height, length, degrees + 90
    if length + slack < 1.5 * (height + slack):
        return None
    rows = int(1.6 * height + 5 * slack)
    degrees = _level(pixels, centre, (int(length), rows), degrees)
    for columns in (int(1.5 * length + 6 * slack), int(6 * length)):  # The network may have seen only a part of it.
        strip = _strip(pixels, centre, (columns, rows), degrees)
        core = round((columns - length) / 2), round((rows - height) / 2), round(length) + 1, round(height) + 1
        if box := _extent(_standing_out(strip), core, round(slack)):
            if length_of_ruler := _ruler(strip, box, core, slack):
                return length_of_ruler
            on_card = _on_card(strip, box)
            return _bar(*on_card) if on_card else _bar(strip, box)
    return None


def _ruler(strip: Array, box: _Box, core: _Box, slack: float) -> float | None:
    """A white ruler on white paper has no body, so its ticks are sought in the network's region as well."""
    first, last = min(box[0], core[0]), max(box[0] + box[2], core[0] + core[2])
    top, bottom = max(min(box[1], core[1]) - 1, 0), max(box[1] + box[3], core[1] + core[3]) + 1
    return tick_span(in_grey(strip[top:bottom]), first - slack, last + slack, fewest=4)


def _bar(strip: Array, box: _Box) -> float | None:
    """A line with a tick at each end runs from middle to middle, and a solid or chequered bar from edge to edge."""
    left, top, width, height = box
    if width < 2.5 * height:
        return None
    ticks = tick_span(in_grey(strip[top : top + height]), left - 1, left + width, fewest=2)
    if ticks and ticks > 0.9 * width:
        return ticks
    return None if _is_unread_ruler(strip, box) else _edge_to_edge(strip, box)


def _is_unread_ruler(strip: Array, box: _Box) -> bool:
    """Whether it is a card with fine marks. Its edges lie beyond its scale, so they must not be measured."""
    left, top, width, height = box
    inner = strip[top + height // 6 : top + height - height // 6, left + width // 20 : left + width - width // 20]
    paper = np.median(inner, (0, 1))
    is_card = np.abs(paper - np.median(border_of(strip), 0)).max() > _LEAST_CONTRAST
    return bool(is_card and height > 10 and 0.005 < np.mean(_contrast(inner, paper) > 50) < 0.2)


def _strip(pixels: Array, centre: Sequence[float], size: tuple[int, int], degrees: float) -> Array:
    """The part of the picture around the centre, turned so that the bar lies level."""
    matrix: Array = cv2.getRotationMatrix2D(tuple(centre), degrees, 1)
    matrix[:, 2] += np.subtract(size, 1) / 2 - centre
    if degrees % 90 == 0:  # Whole pixels keep a drawn bar sharp.
        matrix = matrix.round()
    return in_colour(cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE))


def _level(pixels: Array, centre: Sequence[float], size: tuple[int, int], degrees: float) -> float:
    """The angle at which the bar's long edges are sharpest."""

    def sharpness(angle: float) -> float:
        grey = in_grey(_strip(pixels, centre, size, angle))
        steps = np.abs(cv2.Sobel(resized(grey, (size[1], min(size[0], 128))), cv2.CV_32F, 0, 1)).mean(1)
        return float(steps @ steps)

    for step in (1.5, 0.4):
        degrees = max((degrees + step * np.arange(-3, 4)).tolist(), key=sharpness)
    upright = 90.0 * round(degrees / 90)
    return upright if abs(upright - degrees) < 0.4 else degrees


def _contrast(strip: Array, colour: Array) -> Array:
    return np.asarray(np.abs(strip.astype(np.float32) - colour).max(2))


def _standing_out(strip: Array) -> Array:
    """Black blocks on dark cloth stand out far less than the white ones, and count all the same."""
    contrast = _contrast(strip, np.median(border_of(strip), 0))
    noise = float(np.median(border_of(contrast)))
    return above(contrast, max(_LEAST_CONTRAST + 2 * noise, min(0.35 * np.percentile(contrast, 99), 45)))


def _extent(marks: Array, core: _Box, slack: int) -> _Box | None:
    """The box of the marks that make up the bar: the longest one in its region, and its likes in the same rows."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(marks)
    left, top, width, height = stats[1:, :4].T
    inside = (
        (top < core[1] + core[3]) & (top + height > core[1]) & (left < core[0] + core[2]) & (left + width > core[0])
    )
    if not inside.any():
        return None
    main = np.argmax(np.where(inside, width * np.sqrt(height), 0))
    alike = inside & (np.abs(top - top[main]) <= 0.2 * height[main] + 1) & (np.abs(height / height[main] - 1) < 0.3)
    if width[main] > 0.8 * (core[2] - 2 * slack):
        alike = np.arange(len(left)) == main
    first, last = left[alike].min(), (left + width)[alike].max()
    if first == 0 or last == marks.shape[1]:  # It runs on, out of the picture or into something else.
        return None
    return int(first), int(top[main]), int(last - first), int(height[main])


def _on_card(strip: Array, card: _Box) -> tuple[Array, _Box] | None:
    """The card, and the box of the bar that is printed on it. None if this is no card, but the bar itself."""
    left, top, width, height = card
    if min(width, height) < 12:
        return None
    inner = strip[top + 2 : top + height - 2, left + 2 : left + width - 2]
    paper = np.median(border_of(inner), 0)
    marks = above(_contrast(inner, paper), 70)
    bare_rows = np.mean(marks.mean(1) < 0.02)
    if border_of(marks).mean() > 0.35 or marks[:, [0, -1]].mean() > 0.3 or bare_rows < 0.1 or paper.mean() < 100:
        return None
    box = _extent(np.pad(marks, 1), (0, 0, inner.shape[1], inner.shape[0]), 0)
    return (inner, (box[0] - 1, box[1] - 1, *box[2:])) if box and box[2] > 0.4 * inner.shape[1] else None


def _edge_to_edge(strip: Array, box: _Box) -> float:
    """The box's width to a part of a pixel: each end is where the contrast reaches half of what it is just inside."""
    left, top, width, height = box
    profile = _contrast(strip[top : top + height], np.median(border_of(strip), 0)).max(0)

    def overshoot(inward: Array) -> float:
        level = inward[:4].max()
        return float(np.sum(1 - inward[: int(np.argmax(inward[:4] > 0.9 * level))] / level))

    within = profile[left : left + width]
    return width - overshoot(within) - overshoot(within[::-1])
