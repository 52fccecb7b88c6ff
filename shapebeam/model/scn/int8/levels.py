"""From one layer's sums to the next one's levels and their scales, a view at a time so that it stays in the cache."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.model.scn import toom
from shapebeam.model.scn.network import WIDTH

_HIGHEST = 127  # AVX2 adds two products in 16 bits, which higher levels could overflow.
ZEROS = np.where(toom.MAY_BE_NEGATIVE.numpy(), 64, 0)
"""The level that stands for zero, at each of Toom and Cook's points."""
_LEAST_BITS = np.float32(1e-30).view(np.int32)
_EVALUATION = toom.EVALUATION_OF_AN_AXIS.float().numpy()
_INTERPOLATION = toom.INTERPOLATION_OF_AN_AXIS.float().numpy()
_THIRD_WIDTH = 120


@compiled
def _round(values: Array, zero: int, levels: Array) -> np.float32:
    """Fill `levels` so that the largest value is the highest. Returns what one level is worth."""
    # Sizes of floats sort as their bits do, and only a maximum of integers is vectorised.
    bits, most = values.view(np.int32), _LEAST_BITS
    for i in range(len(values)):
        most = max(most, np.int32(bits[i] & np.int32(0x7FFFFFFF)))
    scale: np.float32 = np.int32(most).view(np.float32) / np.float32(_HIGHEST - zero)
    inverse, offset = np.float32(1) / scale, np.float32(zero + 0.5)
    for i in range(len(values)):
        levels[i] = np.int32(values[i] * inverse + offset)
    return scale


@compiled
def of_patches(grid: Array) -> tuple[Array, Array]:
    """For the third layer: each 5 x 5 patch of a grid (views, 8, 8, 16), with a scale for each view."""
    levels, scales = np.empty((len(grid), 4, 4, 5, 5 * 16), np.uint8), np.empty(len(grid), np.float32)
    whole = np.empty((8, 8 * 16), np.uint8)
    for view in range(len(grid)):
        scales[view] = _round(grid[view].ravel(), 0, whole.ravel())
        for y in range(4):
            for x in range(4):
                for row in range(5):
                    for i in range(5 * 16):
                        levels[view, y, x, row, i] = whole[y + row, 16 * x + i]
    return levels, scales


@compiled
def of_values(sums: Array, factors: Array, bias: Array) -> tuple[Array, Array]:
    """For the fourth layer: ReLU, then the values at the 36 points, with a scale for each view and point."""
    levels, scales = np.empty((len(sums), 36, _THIRD_WIDTH), np.uint8), np.empty((len(sums), 36), np.float32)
    rows, values = np.empty((4, _THIRD_WIDTH), np.float32), np.empty(_THIRD_WIDTH, np.float32)
    pixels = np.empty((16, _THIRD_WIDTH), np.float32)
    for view in range(len(sums)):
        for pixel in range(16):
            for channel in range(_THIRD_WIDTH):
                pixels[pixel, channel] = max(sums[view, pixel, channel] * factors[view] + bias[channel], np.float32(0))
        for y in range(6):
            for x in range(4):
                for channel in range(_THIRD_WIDTH):
                    total = np.float32(0)
                    for k in range(4):
                        total += _EVALUATION[y, k] * pixels[4 * k + x, channel]
                    rows[x, channel] = total
            for x in range(6):
                for channel in range(_THIRD_WIDTH):
                    total = np.float32(0)
                    for k in range(4):
                        total += _EVALUATION[x, k] * rows[k, channel]
                    values[channel] = total
                point = 6 * y + x
                scales[view, point] = _round(values, ZEROS[point], levels[view, point])
    return levels, scales


@compiled
def of_pooled(products: Array, factors: Array, bias: Array, sizes: Array) -> tuple[Array, Array]:
    """For the last layer: interpolation, pooling and ReLU, with a scale for each view."""
    levels, scales = np.empty((len(products), 9 * WIDTH), np.uint8), np.empty(len(products), np.float32)
    rows, pooled = np.empty((6, 6, WIDTH), np.float32), np.empty(9 * WIDTH, np.float32)
    weights = np.empty(6, np.float32)
    for view in range(len(products)):
        own = products[view]
        for x in range(6):
            for y in range(6):
                for k in range(6):
                    weights[k] = _INTERPOLATION[y, k] * factors[view, 6 * k + x]
                out = rows[y, x]
                for channel in range(WIDTH):
                    total = np.float32(0)
                    for k in range(6):
                        total += weights[k] * own[6 * k + x, channel]
                    out[channel] = total
        for y in range(3):
            for x in range(3):
                out = pooled[(3 * y + x) * WIDTH :]
                for channel in range(WIDTH):
                    a = b = c = d = np.float32(0)  # The four pixels that are pooled.
                    for k in range(6):
                        upper, lower = rows[2 * y, k, channel], rows[2 * y + 1, k, channel]
                        left, right = _INTERPOLATION[2 * x, k], _INTERPOLATION[2 * x + 1, k]
                        a, b, c, d = a + left * upper, b + right * upper, c + left * lower, d + right * lower
                    out[channel] = max(max(max(a, b), max(c, d)) + bias[channel], np.float32(0)) * sizes[channel]
        scales[view] = _round(pooled, 0, levels[view])
    return levels, scales
