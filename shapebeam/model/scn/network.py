"""SCN as published, in the form that is trained."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from shapebeam.model.scn import toom

VIEW = 32
"""The side of a view, in pixels."""
WIDTH = 512
"""The length of the network's output for a view."""


class Layer(NamedTuple):
    """A layer's weights, with its batch norm folded in."""

    weight: Tensor
    bias: Tensor


class _BatchNorm(nn.BatchNorm2d):
    """Also takes pixels as the rows of a matrix."""

    def _check_input_dim(self, input: Tensor) -> None:
        pass


class SCN(nn.Module):
    """Views (n, 1, 32, 32) in [0, 1] to features (n, 512). `classifier` adds the published head."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            [
                nn.Conv2d(1, 6, 3, padding=1),
                nn.Conv2d(6, 16, 3, padding=1),
                nn.Conv2d(16, 120, 5),
                nn.ConvTranspose2d(120, WIDTH, 3, bias=False),
                nn.Conv2d(WIDTH, WIDTH, 3),
            ]
        )
        self.norms = nn.ModuleList(_BatchNorm(width) for width in (6, 16, 120, WIDTH, WIDTH))

    def forward(self, views: Tensor) -> Tensor:
        for layer, (convolution, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            views = norm(convolution(views))
            views = (nn.functional.max_pool2d(views, 2) if layer in (0, 1, 3) else views).relu()
        return views.flatten(1)

    def quick_forward(self, views: Tensor) -> Tensor:
        """The outputs and gradients of `forward`, with the two large layers as matrix products."""
        count, (*small, transposed, last) = len(views), self.convolutions
        for layer, convolution in enumerate(small):
            views = self.norms[layer](convolution(views).contiguous(memory_format=torch.channels_last))
            views = (nn.functional.max_pool2d(views, 2) if layer < 2 else views).relu()
        products = toom.input_values(views) @ toom.kernel_values(transposed.get_parameter("weight"))
        pixels = toom.INTERPOLATION.to(products) @ products.view(36, -1)
        normed = self.norms[3](pixels.view(-1, WIDTH))
        # Laid out so that one pooling of 2 x 2 pixels serves every view and channel.
        pooled = nn.functional.max_pool2d(normed.reshape(1, 6, 6, -1).permute(0, 3, 1, 2), 2).relu()
        flat = pooled.permute(0, 2, 3, 1).reshape(9, count, WIDTH).transpose(0, 1).reshape(count, -1)
        weight = last.get_parameter("weight").permute(0, 2, 3, 1).flatten(1)
        output = nn.functional.linear(flat, weight, last.get_parameter("bias"))
        features: Tensor = self.norms[4](output).relu()
        return features


def classifier(classes: int) -> nn.Sequential:
    """From SCN's features to the logarithm of each class's probability."""
    return nn.Sequential(nn.Linear(WIDTH, 84), nn.ReLU(), nn.Linear(84, classes), nn.LogSoftmax(-1))
