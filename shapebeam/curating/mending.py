"""Mending a silhouette by strokes of a brush, and by clicks on what belongs to the object and what does not."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from shapebeam.base.arrays import Array
from shapebeam.curating.clicks import added_by_click, removed_by_click
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.trace import trace
from shapebeam.silhouettes.pictures import DETAIL, FINEST, Picture, in_colour, resized

_SIDE = 1600


class Stroke(BaseModel):
    """In the picture's pixels. A click takes in what is alike around its first point."""

    model_config = ConfigDict(allow_inf_nan=False)
    tool: Literal["brush", "click"]
    adds: bool
    radius: float = Field(default=10, gt=0, lt=1e5)
    points: list[tuple[float, float]] = Field(min_length=1, max_length=5000)


def mended(shape: Shape, size: tuple[int, int], picture: Picture | None, strokes: Sequence[Stroke]) -> Shape:
    """It works on the shape's surroundings only, so that a small object on a large plate keeps its detail."""
    whole, window = np.array([(0, 0), size]), _surroundings(shape, size, strokes)
    result = _mended_within(window, shape, size, picture, strokes)
    if not result:
        return result
    points = np.concatenate(result)
    is_cut_off = (np.abs([points.min(0), points.max(0)] - window) < 2) & (window != whole)
    return _mended_within(whole, shape, size, picture, strokes) if is_cut_off.any() else result


def detail_needed(shape: Shape, size: tuple[int, int], strokes: Sequence[Stroke]) -> int:
    """How many pixels a side the picture should be read at."""
    first, last = _surroundings(shape, size, strokes)
    return min(int(DETAIL * max(size) / max(last - first)), FINEST)


def _surroundings(shape: Shape, size: tuple[int, int], strokes: Sequence[Stroke]) -> Array:
    """The first and last corner of a window that has the shape and the strokes, with room around them."""
    points = np.concatenate([*shape, *(stroke.points for stroke in strokes)]).clip(0, size)
    room = np.ptp(points, axis=0).max() / 2 + max((stroke.radius for stroke in strokes), default=0) + 4
    return np.array([points.min(0) - room, points.max(0) + room]).clip(0, size).astype(int)


def _mended_within(
    window: Array, shape: Shape, size: tuple[int, int], picture: Picture | None, strokes: Sequence[Stroke]
) -> Shape:
    corner, sides = window[0], window[1] - window[0]
    zoom = min(_SIDE / sides.max(), 2)
    width, height = (max(round(side * zoom), 1) for side in sides)
    mask = (draw([((ring - corner) * zoom).astype(np.float32) for ring in shape], width, height) > 127).view(np.uint8)
    colours, is_whole = None, tuple(sides) == size
    for stroke in strokes:
        points = ((stroke.points - corner) * zoom).clip(0, (width - 1, height - 1)).astype(np.int32)
        if stroke.tool == "brush" or picture is None:
            thickness = int(np.clip(2 * stroke.radius * zoom, 1, _SIDE))
            cv2.polylines(mask, [np.r_[points, points[-1:]]], False, (int(stroke.adds),), thickness)
            continue
        if colours is None:
            colours = _colours(picture, window / size, (height, width))
        start, is_done = tuple(points[0].tolist()), mask == stroke.adds
        if stroke.adds:
            mask[added_by_click(colours, is_done, start, is_whole, round(stroke.radius * zoom))] = 1
        else:
            mask[removed_by_click(colours, is_done, start)] = 0
    return [(ring / zoom + corner).astype(np.float32) for ring in trace(mask)]


def _colours(picture: Picture, shares: Array, size: tuple[int, int]) -> Array:
    """In Lab, of the window whose corners lie at these shares of the picture."""
    (left, top), (right, bottom) = (shares * picture.pixels.shape[1::-1]).round().astype(int)
    pixels = picture.pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
    return cv2.cvtColor(cv2.medianBlur(in_colour(resized(pixels, size)), 5), cv2.COLOR_RGB2LAB)
