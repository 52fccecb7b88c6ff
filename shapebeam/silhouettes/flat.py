"""Pictures that are masks already: two levels, or a flat value for each object."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import Cutout, above
from shapebeam.silhouettes.label_images import labelled
from shapebeam.silhouettes.pictures import Picture, in_grey, shrunk
from shapebeam.silhouettes.polarity import light_is_object

_NEAR = 0.1  # Of the gap between the two levels: what still counts as one of them.


def flat_mask(picture: Picture, light: bool | None = None) -> Cutout | None:
    """The mask that the picture is, or None for a photo. `light` is the likely colour of the object."""
    if picture.is_mask:
        return Cutout(above(picture.pixels), "mask", 1.0)
    channels = [picture.pixels] if picture.pixels.ndim == 2 else list(cv2.split(picture.pixels))
    if len(channels) == 3 and not any(cv2.norm(channels[0], other, cv2.NORM_INF) for other in channels[1:]):
        channels = channels[:1]
    if len(channels) == 1:
        values = channels[0] if picture.values is None else picture.values
        low, high = values.min(), values.max()
        lighter = values > low
        if np.count_nonzero(lighter) == np.count_nonzero(values == high) or low == high:
            return _with_polarity(lighter.view(np.uint8), light)
    if not picture.lossy and (labels := labelled(picture, channels, bool(light))):
        return labels
    mask = _two_levels(channels, picture.lossy)
    return None if mask is None else _with_polarity(mask, light)


def thresholded(picture: Picture, light: bool | None) -> Cutout:
    """Split any picture by brightness. `light` says which side is the object, if the user does."""
    mask = cv2.threshold(in_grey(picture.pixels), 0, 1, cv2.THRESH_OTSU)[1]
    if light is None:
        return _with_polarity(mask, None)
    return Cutout(mask if light else 1 - mask, "light" if light else "dark", 1.0)


def _with_polarity(light_pixels: Array, light: bool | None) -> Cutout:
    chance = light_is_object(light_pixels, light)
    return Cutout(light_pixels if chance >= 0.5 else 1 - light_pixels, "mask", abs(2 * chance - 1) ** 4)


def _two_levels(channels: list[Array], lossy: bool) -> Array | None:
    """The lighter level, if whatever is of neither lies in thin bands, as soft edges and ringing do."""
    step = max(1, max(channels[0].shape) // 700)
    samples = [np.ascontiguousarray(channel[::step, ::step]) for channel in channels]
    best = int(np.argmax([cv2.meanStdDev(sample)[1] for sample in samples]))
    light = cv2.threshold(samples[best], 0, 1, cv2.THRESH_OTSU)[1]
    sides = 1 - light, light
    smaller = min(map(cv2.countNonZero, sides))
    levels = [[_median(sample, side) for side in sides] for sample in samples]
    gap = levels[best][1] - levels[best][0]
    if not smaller or gap < (12 if lossy else 3):
        return None
    level, wanted = cv2.merge(samples), np.array(levels, float).T.copy()
    near = [cv2.inRange(level, colour - _NEAR * gap, colour + _NEAR * gap) for colour in wanted]
    between = cv2.bitwise_not(cv2.bitwise_or(near[0], near[1]))
    edges = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, np.ones((13, 13), np.uint8))
    if cv2.countNonZero(between) > 0.2 * light.size or np.count_nonzero(between[edges == 0]) > 0.01 * smaller:
        return None
    # Small cells that glow on black are mostly edge, but unlike a mask's they are not flat within.
    core = cv2.erode(min(sides, key=cv2.countNonZero), np.ones((5, 5), np.uint8))
    if cv2.countNonZero(core) > 0.15 * smaller and cv2.mean(between, core)[0] > 0.35 * 255:
        return None
    # Noise alone splits into two levels too, but into no regions.
    if np.count_nonzero(light[1:] != light[:-1]) > 0.25 * light.size:
        return None
    return cv2.threshold(channels[best], sum(levels[best]) / 2, 1, cv2.THRESH_BINARY)[1]


def _median(channel: Array, where: Array) -> int:
    step = 3 if cv2.countNonZero(where) > 20_000 else 1
    counts = cv2.calcHist([channel[::step, ::step]], [0], where[::step, ::step], [256], [0, 256]).ravel().cumsum()
    return int(np.searchsorted(counts, counts[-1] / 2))


def transparency(picture: Picture) -> Cutout | None:
    """The opaque pixels, unless nearly all are: rounded corners do not make a photo a cut-out."""
    if picture.alpha is None:
        return None
    mask = cv2.threshold(picture.alpha, int(picture.alpha.max()) // 2, 1, cv2.THRESH_BINARY)[1]
    share = cv2.countNonZero(mask) / mask.size
    if share == 1 or (share > 0.95 and shrunk(picture.pixels, 64).std((0, 1)).max() > 8):
        return None
    return Cutout(mask, "alpha", 1.0)
