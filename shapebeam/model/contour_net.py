"""Small networks over a contour's signatures."""

import torch
from torch import Tensor, nn

from shapebeam.geometry.signatures import CHANNELS

_WIDTH = 96
_WIDE = 192
_STEPS = (1, 3, 7, 15)
_WAVES = 3


class _Block(nn.Module):
    """Mixes each point with the two that lie `step` away. It cannot tell which is ahead."""

    def __init__(self, width: int, step: int) -> None:
        super().__init__()
        self.step = step
        self.norm = nn.LayerNorm(width)
        self.split = nn.Linear(width, 3 * width)
        self.join = nn.Linear(width, width)

    def forward(self, points: Tensor) -> Tensor:
        here, near, far = self.split(self.norm(points)).chunk(3, -1)
        forward = here + near.roll(self.step, 1) + far.roll(-self.step, 1)
        backward = here + near.roll(-self.step, 1) + far.roll(self.step, 1)
        mixed: Tensor = points + self.join(forward.relu() + backward.relu())
        return mixed


def _point_layers(width: int, steps: tuple[int, ...], size: int) -> list[nn.Module]:
    blocks = [_Block(width, step) for step in steps]
    return [nn.Linear(CHANNELS, width), nn.ReLU(), *blocks, nn.LayerNorm(width), nn.Linear(width, size)]


class PointNet(nn.Module):
    """Signatures (n, channels, points) to a unit vector for every other point, for elastic matching."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(CHANNELS, affine=False)
        self.points = nn.Sequential(*_point_layers(64, (1, 4), 32))

    def forward(self, signatures: Tensor) -> Tensor:
        return nn.functional.normalize(self.points(self.scale(signatures[:, :, ::2]).transpose(1, 2)).float(), dim=2)


class ContourNet(nn.Module):
    """Signatures (n, channels, points) to vectors that ignore mirroring and where the contour starts."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(CHANNELS, affine=False)
        self.points = nn.Sequential(*_point_layers(_WIDTH, _STEPS, _WIDE), nn.ReLU())
        pooled = _WIDE * (1 + _WAVES)
        self.head = nn.Sequential(nn.BatchNorm1d(pooled), nn.Linear(pooled, 512), nn.ReLU(), nn.Linear(512, size))

    def forward(self, signatures: Tensor) -> Tensor:
        points = self.points(self.scale(signatures[:, :, ::2]).transpose(1, 2))
        count = points.shape[1]
        angles = torch.outer(torch.arange(1 + _WAVES), torch.arange(count)) * (2 * torch.pi / count)
        waves = (torch.cat([angles.cos(), angles.sin()]).to(points) @ points).float() / count
        # The mean says which features there are; the next harmonics say how they are spread.
        spread = (waves.square().unflatten(1, (2, -1)).sum(1) + 1e-5).sqrt()
        vectors: Tensor = self.head(spread.flatten(1))
        return vectors
