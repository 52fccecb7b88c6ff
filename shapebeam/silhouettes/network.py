"""The segmentation network: a MobileNetV4 encoder, attention at its coarsest level, and a light decoder.

It has no normalisation between its convolutions. The encoder's is folded into the weights, which makes it faster.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_CONTEXT = 160

# Each inverted block: the channels out, its two depthwise kernels (0 for none), its expansion and its stride.
_SIXTEENTH = (96, 5, 5, 3, 2), *[(96, 0, 3, 2, 1)] * 4, (96, 3, 0, 4, 1)
_COARSEST = (128, 3, 3, 6, 2), (128, 5, 5, 4, 1), (128, 0, 5, 4, 1), (128, 0, 5, 3, 1), *[(128, 0, 3, 4, 1)] * 2


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)


def _rectified(*convolutions: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(*(layer for convolution in convolutions for layer in (convolution, nn.ReLU(inplace=True))))


class _Inverted(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, first: int, middle: int, expansion: int, stride: int) -> None:
        wide = inputs * expansion
        layers: list[nn.Module] = [_conv(inputs, inputs, first, groups=inputs)] if first else []
        layers += _rectified(_conv(inputs, wide))
        if middle:
            layers += _rectified(_conv(wide, wide, middle, stride, groups=wide))
        super().__init__(*layers, _conv(wide, outputs))
        self._is_residual = stride == 1

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return result + features if self._is_residual else result


def _stage(inputs: int, blocks: tuple[tuple[int, int, int, int, int], ...]) -> nn.Sequential:
    return nn.Sequential(*(_Inverted(block[0] if i else inputs, *block) for i, block in enumerate(blocks)))


class _Attention(nn.Module):
    """Lets each place compare itself with all others, which is how an object is told from its surroundings."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.split, self.join = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        places = features.flatten(2).transpose(1, 2)
        query, key, value = self.split(self.norm(places)).unflatten(2, (3, -1, 32)).permute(2, 0, 3, 1, 4)
        heard = functional.scaled_dot_product_attention(query, key, value)
        places = places + self.join(heard.transpose(1, 2).flatten(2))
        places = places + self.think(places)
        return torch.unflatten(places, 1, features.shape[2:]).permute(0, 3, 1, 2)


class _Rise(nn.Module):
    """Doubles the resolution, with the encoder's detail."""

    def __init__(self, inputs: int, detail: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.coarse, self.detail = _conv(inputs, outputs), _conv(detail, outputs)
        self.mix = _rectified(*(_conv(outputs, outputs, 3) for _ in range(depth)))

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        joined = functional.interpolate(self.coarse(coarse), scale_factor=2) + self.detail(detail)
        return torch.add(joined, self.mix(joined.relu()))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                _rectified(_conv(3, 32, 3, 2)),
                _rectified(_conv(32, 32, 3, 2), _conv(32, 32)),
                _rectified(_conv(32, 96, 3, 2), _conv(96, 64)),
                _stage(64, _SIXTEENTH),
                _stage(96, _COARSEST),
            ]
        )
        self.widen, self.place = _conv(128, _CONTEXT), _conv(4, _CONTEXT)
        self.context = nn.Sequential(*(_Attention(_CONTEXT) for _ in range(3)))
        self.decoder = nn.ModuleList(
            [_Rise(_CONTEXT, 96, 96, 2), _Rise(96, 64, 64, 2), _Rise(64, 32, 32, 2), _Rise(32, 32, 16, 1)]
        )
        self.compare = _Attention(96)
        # Each place gives four pixels of the subject's map, and one of each of the four other maps.
        self.head = _conv(16, 4 + 4)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for uint8 RGB pictures (n, h, w, 3): the subject (n, h, w), and the other maps (n, 4, h/2, w/2).

        `maps.Maps` explains them. The sides are multiples of 32.
        """
        dtype = self.head.weight.dtype
        features, levels = (pictures.permute(0, 3, 1, 2).to(dtype) - 114) / 58, []
        for stage in self.encoder:
            levels.append(features := stage(features))
        features = self.context(self.widen(levels.pop()) + self.place(_places(features).to(dtype)))
        for number, rise in enumerate(self.decoder):
            features = rise(features, levels.pop())
            if number == 0:
                features = self.compare(features)
        quarters, others = self.head(features).permute(0, 2, 3, 1).split(4, dim=3)
        subject = quarters.unflatten(3, (2, 2)).transpose(2, 3).flatten(3).flatten(1, 2)
        return subject, others.permute(0, 3, 1, 2)


def _places(features: Tensor) -> Tensor:
    """Where each feature lies, and how near to the edge."""
    rows, columns = (torch.linspace(-1, 1, side, device=features.device) for side in features.shape[2:])
    places = torch.stack(torch.meshgrid(rows, columns, indexing="ij"))
    return torch.cat([places, 2 * places**2 - 1])[None] * 2
