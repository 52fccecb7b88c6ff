"""SCN's last two steps on an x86 processor, where 8-bit integers multiply two or three times as fast as floats.

Each view has a scale of its own, so its output does not depend on the views beside it.
"""

import platform

import numpy as np
import torch
from torch import Tensor

from shapebeam.base.arrays import Array, compiled
from shapebeam.model.scn import toom
from shapebeam.model.scn.network import WIDTH

_LEVELS = 127  # AVX2 adds two products in 16 bits, which larger inputs could overflow.
_ALONG_AN_AXIS = toom.INTERPOLATION_OF_AN_AXIS.float().numpy()


def is_available(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()


class Int8Ending:
    def __init__(self, product_bias: Tensor, weight: Tensor, bias: Tensor) -> None:
        """`weight` (inputs, outputs) and `bias` are the last layer's."""
        # An input's weights are evened out with the others', and the input makes up for it.
        sizes = weight.view(9, WIDTH, -1).square().mean((0, 2)).sqrt().clamp(1e-12) ** 0.5
        evened = weight / sizes.repeat(9)[:, None]
        steps = evened.abs().amax(0).clamp(1e-12) / 127
        self._packed = torch.ops.onednn.qlinear_prepack((evened / steps).round().T.contiguous().to(torch.int8), None)
        self._steps, self._zeros, self._bias = steps.float(), torch.zeros(WIDTH, dtype=torch.long), bias.float()
        self._product_bias, self._sizes = product_bias.float().numpy(), sizes.float().numpy()

    def __call__(self, products: Tensor) -> Tensor:
        """From Toom and Cook's products (36, views, 512) to SCN's output."""
        raw = products.view(torch.uint16) if products.dtype == torch.bfloat16 else products.view(torch.uint32)
        levels, scales = map(torch.from_numpy, _pooled_levels(raw.numpy(), self._product_bias, self._sizes))
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, sums, scales).relu_()


@compiled
def _pooled_levels(bits: Array, bias: Array, sizes: Array) -> tuple[Array, Array]:
    """Interpolation, pooling, ReLU and rounding, a view at a time so that it stays in the cache.

    `bits` are those of float32 or of bfloat16, which is its upper half.
    """
    count, shift = bits.shape[1], np.uint32(32 - 8 * bits.itemsize)
    levels, scales = np.empty((count, 9 * WIDTH), np.uint8), np.empty((count, 1), np.float32)
    rows, pooled = np.empty((6, 6, WIDTH), np.float32), np.empty(9 * WIDTH, np.float32)
    pooled_bits = pooled.view(np.int32)
    for view in range(count):
        for x in range(6):
            for y in range(6):
                out = rows[y, x]
                for channel in range(WIDTH):
                    total = np.float32(0)
                    for k in range(6):
                        total += _ALONG_AN_AXIS[y, k] * np.uint32(bits[6 * k + x, view, channel] << shift).view(
                            np.float32
                        )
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
        # Positive floats sort as their bits do, and only a maximum of integers is vectorised.
        most = np.int32(1 << 23)
        for i in range(9 * WIDTH):
            most = max(most, pooled_bits[i])
        scales[view, 0] = scale = np.int32(most).view(np.float32) / np.float32(_LEVELS)
        inverse, out_levels = np.float32(1) / scale, levels[view]
        for i in range(9 * WIDTH):
            out_levels[i] = np.int32(pooled[i] * inverse + np.float32(0.5))
    return levels, scales
