"""SCN's last three layers on an x86 processor, where 8-bit integers multiply two or three times as fast as floats.

Each layer's inputs are rounded to whole *levels*. Every view has scales of its own, so its output does not depend on
the views beside it.
"""

import platform

import torch
from torch import Tensor

from shapebeam.model.scn.int8 import levels
from shapebeam.model.scn.int8.matrices import Matrices
from shapebeam.model.scn.network import WIDTH, Layer


def is_available(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()


class Int8Ending:
    """From the second layer's pooled output (views, 8, 8, 16) to SCN's."""

    def __init__(self, third: Layer, fourth: Layer, last: Layer) -> None:
        """The fourth's weight is the values of Toom and Cook's kernels, and the last's is (inputs, outputs)."""
        self._third = Matrices(third.weight.permute(2, 3, 1, 0).flatten(0, 2)[None])
        self._fourth = Matrices(fourth.weight, torch.from_numpy(levels.ZEROS))
        # An input's weights are evened out with the others', and the input makes up for it.
        sizes = last.weight.view(9, WIDTH, -1).square().mean((0, 2)).sqrt().clamp(1e-12) ** 0.5
        self._last, self._sizes = Matrices(last.weight[None] / sizes.repeat(9)[:, None]), sizes.float().numpy()
        self._third_bias, self._fourth_bias = third.bias.float().numpy(), fourth.bias.float().numpy()
        self._last_bias = last.bias.float()

    def __call__(self, grid: Tensor) -> Tensor:
        views = len(grid)
        inputs, scales = levels.of_patches(grid.float().contiguous().numpy())
        sums = self._third(inputs.reshape(views * 16, -1)).reshape(views, 16, -1)
        inputs, scales = levels.of_values(sums, scales, self._third_bias)
        sums = self._fourth(inputs.reshape(views, -1)).reshape(views, 36, WIDTH)
        inputs, scales = levels.of_pooled(sums, scales, self._fourth_bias, self._sizes)
        sums = self._last(inputs)
        return torch.addcmul(self._last_bias, torch.from_numpy(sums), torch.from_numpy(scales)[:, None]).relu_()
