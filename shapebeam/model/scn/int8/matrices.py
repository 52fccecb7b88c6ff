"""Products with 8-bit matrices, by PyTorch's oneDNN."""

from functools import lru_cache

import torch
from torch import Tensor

from shapebeam.base.arrays import Array

_STRIDE_PADDING_DILATION = [1, 1], [0, 0], [1, 1]
_AS_THEY_ARE = 1.0, 0  # A scale and a zero that change nothing.
_PLAIN_FLOATS = *_AS_THEY_ARE, torch.float32, "none", list[float](), ""  # The output, with no activation.


class Matrices:
    """Matrices (count, inputs, outputs), rounded with a step for each output. Each has inputs of its own.

    They run as the groups of one convolution, as a call for each would take half as long again.
    """

    def __init__(self, weights: Tensor, zeros: Tensor | None = None) -> None:
        """`zeros` has the level that stands for zero among each one's inputs, if that is not 0."""
        steps = weights.abs().amax(1).clamp(1e-12) / 127
        rounded = (weights / steps[:, None]).round()
        self._count, inputs, _ = weights.shape
        self._kernels = rounded.to(torch.int8).transpose(1, 2).reshape(-1, inputs, 1, 1).contiguous()
        self._steps = steps.flatten().float()
        self._kernel_zeros = torch.zeros(len(self._steps), dtype=torch.long)
        self._bias = None if zeros is None else (-zeros[:, None] * rounded.sum(1) * steps).flatten().float()
        self._packed = lru_cache(maxsize=8)(self._pack)

    def __call__(self, levels: Array) -> Array:
        """From levels (rows, count x inputs) to float32 (rows, count x outputs)."""
        pixels = torch.from_numpy(levels)[None, None].permute(0, 3, 1, 2)
        weights = self._packed(pixels.shape, torch.get_num_threads()), self._steps, self._kernel_zeros, self._bias
        form = *_STRIDE_PADDING_DILATION, self._count
        sums: Tensor = torch.ops.onednn.qconv_pointwise(pixels, *_AS_THEY_ARE, *weights, *form, *_PLAIN_FLOATS)
        return sums.permute(0, 2, 3, 1).reshape(len(levels), -1).numpy()

    def _pack(self, shape: torch.Size, threads: int) -> Tensor:
        """oneDNN lays kernels out for a shape of input and a number of threads. With others, a call takes 100 ms."""
        form = *_STRIDE_PADDING_DILATION, self._count
        packed: Tensor = torch.ops.onednn.qconv_prepack(self._kernels, self._steps, *_AS_THEY_ARE, *form, shape)
        return packed
