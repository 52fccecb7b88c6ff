"""The embedding's three branches and their fusion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shapebeam.base.device import mixed_precision
from shapebeam.descriptors import spectra
from shapebeam.model.contour_net import ContourNet, PointNet
from shapebeam.model.scn.network import SCN, WIDTH

BRANCH = 128
SIZE = 256
BRANCHES = ("scn", "contour", "spectra")


class Embedder(nn.Module):
    """All of a model's weights."""

    def __init__(self) -> None:
        super().__init__()
        self.scn = SCN()
        self.view_head = nn.Linear(WIDTH, BRANCH)
        self.contour = ContourNet(BRANCH)
        self.spectra_head = nn.Linear(spectra.SIZE, BRANCH)
        self.weights = nn.Buffer(torch.ones(len(BRANCHES)))
        self.fusion = nn.Linear(len(BRANCHES) * BRANCH, SIZE, bias=False)
        self.matching = PointNet()

    def branches(self, pooled: Tensor, signatures: Tensor, magnitudes: Tensor, *, precision: torch.dtype) -> Tensor:
        """Vectors (shapes, branches, 128) as long as their weights, from SCN's mean output and the contour."""
        with mixed_precision(pooled.device, precision):
            contour = self.contour(signatures)
        vectors = torch.stack([self.view_head(pooled), contour.float(), self.spectra_head(magnitudes)], 1)
        return functional.normalize(vectors, dim=2) * self.weights[:, None]

    def forward(self, branches: Tensor) -> Tensor:
        return functional.normalize(self.fusion(branches.flatten(1)))
