"""Objects on a plain backdrop, which may be unevenly lit and carry their shadows.

Light and shade change a backdrop gently or leave its hue alone, whereas an object starts at a sharp
edge. So the backdrop is what can be reached from the picture's edge without crossing one.
"""

import cv2
import numpy as np

from shapebeam.arrays import Array
from shapebeam.silhouettes.barrier import edge_distance
from shapebeam.silhouettes.cutout import Cutout, border_of, disc
from shapebeam.silhouettes.decode import in_colour, shrunk

_LOG = np.log(np.arange(256, dtype=np.float32) + 24)  # The offset keeps noise in the dark from ruling.
# Brightness, which counts for less, and two axes of hue.
_AXES = np.array([[0.2, 0.2, 0.2], [1, -1, 0], [0.58, 0.58, -1.16]], np.float32)
_HUES, _HUE_STEP = 256, 0.02


def _colours(pixels: Array) -> Array:
    return cv2.transform(cv2.LUT(pixels, _LOG), _AXES)


def _length(colours: Array) -> Array:
    return cv2.sqrt(cv2.transform(colours * colours, np.ones((1, 3))))


def is_plain(pixels: Array) -> bool:
    """Whether the picture's margins are free of clutter."""
    small = cv2.medianBlur(in_colour(shrunk(pixels, 128)), 3)
    steps = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return float(np.mean(border_of(steps, max(min(small.shape[:2]) // 16, 1)).max(1) > 16)) < 0.14


def backdrop(pixels: Array, side: int) -> Cutout:
    """Objects are found at `side` pixels, and their edges then placed at four times that."""
    fine = in_colour(shrunk(pixels, 4 * side))
    small = shrunk(fine, side)
    colours = _colours(small)
    if (noise := _noise(colours)) > 0.012:
        colours = cv2.GaussianBlur(colours, (3, 3), 0.8)
        noise = 1.6 * _noise(colours)  # Neighbours now share some of it.
    seeds = _seeds(colours)
    hue = _hue_contrast(small, colours, seeds)
    # An object whose edge is faint in one place must not be flooded through it.
    passable = (edge_distance(colours, seeds, 0.012 + 1.5 * noise) < 0.03) & (hue < 0.12 + 3 * noise)
    edge = colours[..., 0][seeds]
    passable &= (colours[..., 0] < edge.max() + 0.35) & (colours[..., 0] > edge.min() - 0.55)
    reached = _touching(passable.view(np.uint8), seeds).view(np.uint8)
    behind = _spread(colours, cv2.erode(reached, disc(1)))
    contrast = _length(colours - behind)
    floor = 0.045 + 3 * noise
    objects = (1 - reached) & (contrast > floor)
    if not objects.any():
        return Cutout(objects, "backdrop", 0.0)
    typical = float(np.median(contrast[objects > 0]))
    # Hard shadows: darker than the backdrop, but of its hue, beside an object that has a hue of its own.
    typical_hue = float(np.median(hue[objects > 0]))
    if typical_hue > 2 * floor:
        darker = behind[..., 0] - colours[..., 0]
        shade = (hue < min(0.25 * typical_hue, 0.12)) & (darker > -0.25) & (darker < 0.6)
        shade_or_hole = cv2.morphologyEx(shade.view(np.uint8), cv2.MORPH_OPEN, disc(1))
        objects &= ~_touching(shade_or_hole, 1 - objects)
    objects &= contrast > min(0.3 * typical, 2.5 * floor)
    mask = _snapped(fine, objects)
    rim = cv2.morphologyEx(objects, cv2.MORPH_GRADIENT, disc(1)) > 0
    clear = float(np.mean(cv2.dilate(contrast, disc(2))[rim] > 2 * floor)) if rim.any() else 0.0
    return Cutout(mask, "backdrop", 0.95 * clear**2 * (0.5 if border_of(objects).mean() > 0.02 else 1))


def _noise(colours: Array) -> float:
    return float(np.median(_length(colours[1::3] - colours[:-1:3])))


def _seeds(colours: Array) -> Array:
    """The picture's edge, less any stretch where an object runs out of it."""
    seeds = np.ones(colours.shape[:2], bool)
    seeds[1:-1, 1:-1] = False
    edge = colours[seeds] * np.array([0.7, 1, 1], np.float32)
    samples = edge[:: max(len(edge) // 64, 1)]
    apart = np.square(edge).sum(1)[:, None] + np.square(samples).sum(1) - 2 * edge @ samples.T
    company = (apart < 0.2**2).mean(1)
    seeds[seeds.copy()] = company >= min(0.2, company.max())
    return seeds


def _hue_contrast(pixels: Array, colours: Array, seeds: Array) -> Array:
    """How far each pixel's hue is from every hue that the backdrop has in light or shade."""
    samples = pixels[seeds].astype(np.float32)
    shades = np.stack([samples * light for light in (1, 0.7, 0.5)]).astype(np.uint8)
    known = np.ones((_HUES, _HUES), np.uint8)

    def cells(values: Array) -> tuple[Array, ...]:
        return tuple((values[..., axis] / _HUE_STEP + _HUES / 2).clip(0, _HUES - 1).astype(np.intp) for axis in (1, 2))

    known[cells(_colours(shades))] = 0
    apart: Array = cv2.distanceTransform(known, cv2.DIST_L2, 3)[cells(colours)] * np.float32(_HUE_STEP)
    return apart


def _spread(colours: Array, known: Array) -> Array:
    """The colours where they are known, continued smoothly into the rest."""
    levels: list[Array] = [cv2.copyTo(cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA), known)]  # The fourth channel counts.
    while min(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    while len(levels) > 1:
        level = levels.pop()
        total = level + 0.1 * cv2.pyrUp(total, dstsize=level.shape[1::-1])
    spread: Array = total[..., :3] / (total[..., 3:] + 1e-30)
    return cv2.resize(spread, colours.shape[1::-1])


def _touching(regions: Array, seeds: Array) -> Array:
    count, labels = cv2.connectedComponents(regions, connectivity=4)
    labels = labels.astype(np.intp)
    touched = np.zeros(count, bool)
    touched[labels[seeds > 0]] = True
    touched[0] = False
    return touched[labels]


def _snapped(fine: Array, objects: Array) -> Array:
    """The mask at the fine picture's size. A pixel at its edge joins the side whose colour is nearer."""
    size = fine.shape[1::-1]
    small = shrunk(fine, max(objects.shape))
    core = cv2.erode(objects, disc(1))
    thin = objects & (1 - cv2.dilate(core, disc(2)))
    inner, outer = _nearby(small, core | thin), _nearby(small, 1 - cv2.dilate(objects, disc(1)))
    # The sign of a linear function of colour, whose coefficients vary slowly enough to be enlarged.
    towards = inner - outer
    offset = -cv2.transform(towards * (inner + outer), np.full((1, 3), 0.5))
    mask = cv2.resize(objects * np.uint8(255), size)
    band = cv2.resize(cv2.morphologyEx(objects, cv2.MORPH_GRADIENT, disc(1)), size, interpolation=cv2.INTER_NEAREST)
    ys, xs = np.divmod(np.flatnonzero(band.view(bool)), size[0])
    near = ys * objects.shape[0] // size[1], xs * objects.shape[1] // size[0]
    lean = (np.einsum("ij,ij->i", fine[ys, xs], towards[near]) + offset[near]) / (np.square(towards[near]).sum(1) + 200)
    mask[ys, xs] = (0.25 * mask[ys, xs] + 96 + 255 * lean).clip(0, 255)
    return (mask > 127).view(np.uint8)


def _nearby(colours: Array, where: Array) -> Array:
    """The mean colour of the chosen pixels around each pixel."""
    sums = cv2.boxFilter(cv2.copyTo(colours, where), cv2.CV_32F, (7, 7), normalize=False)
    counts = cv2.boxFilter(where, cv2.CV_32F, (7, 7), normalize=False) + 1e-3
    return cv2.divide(sums, cv2.merge([counts] * 3))
