"""SCN's weights rearranged for inference. It computes what `SCN` does in evaluation mode.

Batch norm is folded into the convolutions, and the two large layers are matrix products.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from shapebeam.model.scn import int8, toom
from shapebeam.model.scn.network import SCN, VIEW, WIDTH, Layer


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
    def __init__(self, scn: SCN, device: torch.device, dtype: torch.dtype, may_round: bool = True) -> None:
        """With `may_round`, the last three layers are in 8-bit integers where that is faster."""
        weights, biases = zip(*(_folded(scn, layer) for layer in range(5)), strict=True)

        def ready(tensor: Tensor) -> Tensor:
            layout = torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
            return tensor.to(device, dtype).contiguous(memory_format=layout)

        spare = 0 if device.type == "cpu" else 2  # A GPU works on 8 channels at a time.
        first = functional.pad(weights[0], (0,) * 7 + (spare,))
        # With its kernel at each of the four places that are pooled, the first layer can take steps of two pixels.
        placed = [functional.pad(first, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
        self._first = ready(torch.cat(placed)), ready(functional.pad(biases[0], (0, spare)).repeat(4))
        self._second = ready(functional.pad(weights[1], (0,) * 5 + (spare,))), ready(biases[1])

        third = Layer(weights[2], biases[2])
        fourth = Layer(toom.kernel_values(weights[3].transpose(0, 1)), biases[3])
        last = Layer(weights[4].permute(2, 3, 1, 0).flatten(0, 2), biases[4])
        self._ending: Callable[[Tensor], Tensor]
        if may_round and int8.is_available(device):
            self._ending = int8.Int8Ending(third, fourth, last)
        else:
            layers = (Layer(*map(ready, layer)) for layer in (third, fourth, last))
            self._ending = _Ending(ready(toom.INTERPOLATION), *layers)

    def __call__(self, views: Tensor) -> Tensor:
        """Features (n, 512) of views (n, 32, 32) in this network's precision."""
        grid = views.view(len(views), VIEW, VIEW, 1).permute(0, 3, 1, 2)
        four = functional.conv2d(grid, *self._first, stride=2, padding=1).permute(0, 2, 3, 1)
        grid = _larger(*_larger(*four.chunk(2, 3)).chunk(2, 3)).relu_()
        grid = _pooled(functional.conv2d(grid.permute(0, 3, 1, 2), *self._second, padding=1).permute(0, 2, 3, 1))
        return self._ending(grid)


@dataclass(frozen=True)
class _Ending:
    """From the second layer's pooled output (views, 8, 8, 16) to SCN's."""

    interpolation: Tensor
    third: Layer
    fourth: Layer
    last: Layer

    def __call__(self, grid: Tensor) -> Tensor:
        values = toom.input_values(functional.conv2d(grid.permute(0, 3, 1, 2), *self.third).relu_())
        products = torch.bmm(values, self.fourth.weight)
        pixels = (self.interpolation @ products.view(36, -1)).view(36, -1, WIDTH).add_(self.fourth.bias)
        flat = _pooled(pixels.view(1, 6, 6, -1)).view(9, -1, WIDTH).transpose(0, 1).flatten(1)
        return torch.addmm(self.last.bias, flat, self.last.weight).relu_()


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
