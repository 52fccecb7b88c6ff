"""SCN's last three layers on an x86 processor, where 8-bit integers multiply two or three times as fast as floats.

Each view has a scale of its own, so its output does not depend on the views beside it.
"""

import platform

import numpy as np
import torch
from torch import Tensor

from shapebeam.base.arrays import Array, compiled
from shapebeam.model.scn import toom
from shapebeam.model.scn.network import WIDTH, Layer

_LEVELS = 127  # AVX2 adds two products in 16 bits, which larger inputs could overflow.
_ZEROS = np.where(toom.MAY_BE_NEGATIVE.numpy(), 64, 0)  # The level that stands for zero, at each point.
_NEVER_NEGATIVE = np.zeros(1, _ZEROS.dtype)
# Maxima are taken of the bits of positive floats. They sort alike, and only a maximum of integers is vectorised.
_LEAST_BITS = np.float32(1e-30).view(np.int32)
_ALONG_AN_AXIS = toom.INTERPOLATION_OF_AN_AXIS.float().numpy()


def is_available(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()


class _Linear:
    """A matrix (inputs, outputs), rounded with a step for each output."""

    def __init__(self, weight: Tensor) -> None:
        steps = weight.abs().amax(0).clamp(1e-12) / 127
        self._packed = torch.ops.onednn.qlinear_prepack((weight / steps).round().T.contiguous().to(torch.int8), None)
        self._steps, self._zeros = steps.float(), torch.zeros(len(steps), dtype=torch.long)

    def __call__(self, levels: Array, zero: int = 0) -> Tensor:
        weight = self._packed, self._steps, self._zeros
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(levels), 1.0, zero, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return sums


class Int8Ending:
    """From the second layer's pooled output (views, 8, 8, 16) to SCN's."""

    def __init__(self, third: Layer, fourth: Layer, last: Layer, dtype: torch.dtype) -> None:
        """The fourth's weight is the values of Toom and Cook's kernels, and the last's is (inputs, outputs)."""
        self._third, self._third_bias = _Linear(third.weight.permute(2, 3, 1, 0).flatten(0, 2)), third.bias.float()
        # Products in bfloat16 are as fast as in integers, and more exact.
        self._kernels = fourth.weight.to(dtype) if dtype == torch.bfloat16 else list(map(_Linear, fourth.weight))
        # An input's weights are evened out with the others', and the input makes up for it.
        sizes = last.weight.view(9, WIDTH, -1).square().mean((0, 2)).sqrt().clamp(1e-12) ** 0.5
        self._last, self._last_bias = _Linear(last.weight / sizes.repeat(9)[:, None]), last.bias.float()
        self._product_bias, self._sizes = fourth.bias.float().numpy(), sizes.float().numpy()

    def __call__(self, grid: Tensor) -> Tensor:
        values = toom.input_values(self._convolved(grid).to(grid.dtype).permute(0, 3, 1, 2))
        levels, scales = _pooled_levels(*self._products(values), self._product_bias, self._sizes)
        return torch.addcmul(self._last_bias, self._last(levels), torch.from_numpy(scales)).relu_()

    def _convolved(self, grid: Tensor) -> Tensor:
        """The third layer, as a product with each 5 x 5 patch: (views, 4, 4, 120)."""
        levels, scales = _input_levels(grid.float().reshape(1, len(grid), -1).numpy(), _NEVER_NEGATIVE)
        patches = torch.from_numpy(levels).view(grid.shape).unfold(1, 5, 1).unfold(2, 5, 1).permute(0, 1, 2, 4, 5, 3)
        sums = self._third(patches.reshape(16 * len(grid), -1).numpy()).view(len(grid), 4, 4, -1)
        return torch.addcmul(self._third_bias, sums, torch.from_numpy(scales).view(-1, 1, 1, 1), out=sums).relu_()

    def _products(self, values: Tensor) -> tuple[tuple[Array, ...], Array]:
        """The bits of the products (views, 512) at each of the 36 points, and their scales (36, views)."""
        if isinstance(self._kernels, Tensor):
            products = torch.bmm(values, self._kernels).view(torch.uint16).numpy()
            return tuple(products), np.ones(values.shape[:2], np.float32)
        levels, scales = _input_levels(values.numpy(), _ZEROS)
        sums = (linear(own, zero) for linear, own, zero in zip(self._kernels, levels, _ZEROS.tolist(), strict=True))
        return tuple(own.numpy().view(np.uint32) for own in sums), scales


@compiled
def _input_levels(values: Array, zeros: Array) -> tuple[Array, Array]:
    """Values (points, views, channels) as levels, and the scale of each point and view."""
    levels, scales = np.empty(values.shape, np.uint8), np.empty(values.shape[:2], np.float32)
    bits = values.view(np.int32)
    for point in range(values.shape[0]):
        for view in range(values.shape[1]):
            most = _LEAST_BITS
            for channel in range(values.shape[2]):
                most = max(most, np.int32(bits[point, view, channel] & np.int32(0x7FFFFFFF)))
            scales[point, view] = scale = np.int32(most).view(np.float32) / np.float32(_LEVELS - zeros[point])
            inverse, zero = np.float32(1) / scale, np.float32(zeros[point] + 0.5)
            for channel in range(values.shape[2]):
                levels[point, view, channel] = np.int32(values[point, view, channel] * inverse + zero)
    return levels, scales


@compiled
def _pooled_levels(bits: tuple[Array, ...], factors: Array, bias: Array, sizes: Array) -> tuple[Array, Array]:
    """Interpolation, pooling, ReLU and rounding, a view at a time so that it stays in the cache.

    `bits` are those of float32 or of bfloat16, which is its upper half.
    """
    count, shift = len(bits[0]), np.uint32(32 - 8 * bits[0].itemsize)
    levels, scales = np.empty((count, 9 * WIDTH), np.uint8), np.empty((count, 1), np.float32)
    rows, pooled = np.empty((6, 6, WIDTH), np.float32), np.empty(9 * WIDTH, np.float32)
    column, pooled_bits = np.empty((6, WIDTH), np.float32), pooled.view(np.int32)
    for view in range(count):
        for x in range(6):
            for k in range(6):
                own, factor, out = bits[6 * k + x][view], factors[6 * k + x, view], column[k]
                for channel in range(WIDTH):
                    out[channel] = factor * np.uint32(own[channel] << shift).view(np.float32)
            for y in range(6):
                out = rows[y, x]
                for channel in range(WIDTH):
                    total = np.float32(0)
                    for k in range(6):
                        total += _ALONG_AN_AXIS[y, k] * column[k, channel]
                    out[channel] = total
        for y in range(3):
            for x in range(3):
                out = pooled[(3 * y + x) * WIDTH :]
                for channel in range(WIDTH):
                    a = b = c = d = np.float32(0)
                    for k in range(6):
                        upper, lower = rows[2 * y, k, channel], rows[2 * y + 1, k, channel]
                        left, right = _ALONG_AN_AXIS[2 * x, k], _ALONG_AN_AXIS[2 * x + 1, k]
                        a, b, c, d = a + left * upper, b + right * upper, c + left * lower, d + right * lower
                    out[channel] = max(max(max(a, b), max(c, d)) + bias[channel], np.float32(0)) * sizes[channel]
        most = _LEAST_BITS
        for i in range(9 * WIDTH):
            most = max(most, pooled_bits[i])
        scales[view, 0] = scale = np.int32(most).view(np.float32) / np.float32(_LEVELS)
        inverse, out_levels = np.float32(1) / scale, levels[view]
        for i in range(9 * WIDTH):
            out_levels[i] = np.int32(pooled[i] * inverse + np.float32(0.5))
    return levels, scales
