"""SCN's weights rearranged for inference. It computes what `SCN` does in evaluation mode.

Batch norm is folded into the convolutions, and the two large layers are matrix products.
"""

import torch
from torch import Tensor
from torch.nn import functional

from shapebeam.model.scn import toom
from shapebeam.model.scn.network import SCN, VIEW, WIDTH


def _larger(a: Tensor, b: Tensor) -> Tensor:
    """The maximum wherever it is positive, which is all that a ReLU keeps.

    Positive floats sort as their bits do, and processors compare 16-bit integers far faster than bfloat16.
    """
    if a.dtype != torch.bfloat16:
        return torch.maximum(a, b)
    return torch.maximum(a.view(torch.int16), b.view(torch.int16)).view(a.dtype)


def _pooled(grid: Tensor) -> Tensor:
    """2 x 2 max pooling and ReLU of (anything, rows, columns, channels)."""
    rows = _larger(grid[:, 0::2], grid[:, 1::2])
    return _larger(rows[:, :, 0::2], rows[:, :, 1::2]).relu_()


class TunedSCN:
    def __init__(self, scn: SCN, device: torch.device, dtype: torch.dtype) -> None:
        weights, biases = zip(*(_folded(scn, layer) for layer in range(5)), strict=True)

        def ready(tensor: Tensor) -> Tensor:
            layout = torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
            return tensor.to(device, dtype).contiguous(memory_format=layout)

        # Vector units work on 16 channels at a time, so 6 cost more than 16.
        self._first = (
            ready(functional.pad(weights[0], (0,) * 7 + (10,))),
            ready(functional.pad(biases[0], (0, 10))),
        )
        self._second = ready(functional.pad(weights[1], (0,) * 5 + (10,))), ready(biases[1])
        self._third = ready(weights[2]), ready(biases[2])

        self._kernels = ready(toom.kernel_values(weights[3].transpose(0, 1)))
        # The bias rides along as a 37th product.
        self._interpolate = ready(functional.pad(toom.INTERPOLATION, (0, 1), value=1))
        self._bias = ready(biases[3])
        self._last = ready(weights[4].permute(2, 3, 1, 0).flatten(0, 2)), ready(biases[4])

    def __call__(self, views: Tensor) -> Tensor:
        """Features (n, 512) of views (n, 32, 32) in this network's precision."""
        count = len(views)
        grid = views.view(count, VIEW, VIEW, 1)
        for weight, bias in (self._first, self._second):
            grid = _pooled(functional.conv2d(grid.permute(0, 3, 1, 2), weight, bias, padding=1).permute(0, 2, 3, 1))
        grid = functional.conv2d(grid.permute(0, 3, 1, 2), *self._third).relu_()
        products = grid.new_empty(37, count, WIDTH)
        torch.bmm(toom.input_values(grid), self._kernels, out=products[:36])
        products[36] = self._bias
        grid = _pooled((self._interpolate @ products.view(37, -1)).view(1, 6, 6, -1))
        flat = grid.view(9, count, WIDTH).transpose(0, 1).reshape(count, -1)
        return torch.addmm(self._last[1], flat, self._last[0]).relu_()


def _folded(scn: SCN, layer: int) -> tuple[Tensor, Tensor]:
    """A convolution's weight (out, in, y, x) and bias, with the batch norm that follows it."""
    convolution, norm = (
        {name: value.double().cpu() for name, value in modules[layer].state_dict().items()}
        for modules in (scn.convolutions, scn.norms)
    )
    weight = convolution["weight"] if "bias" in convolution else convolution["weight"].transpose(0, 1)
    scale = norm["weight"] / (norm["running_var"] + 1e-5).sqrt()
    shift = convolution.get("bias", 0) - norm["running_mean"]
    return weight * scale[:, None, None, None], shift * scale + norm["bias"]
