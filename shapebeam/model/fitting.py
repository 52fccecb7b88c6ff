"""Fitting the embedding's linear maps."""

import torch
from torch import Tensor, nn

from shapebeam.generated import generate
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model
from shapebeam.model.network import Embedder


@torch.no_grad()
def fit_components(layer: nn.Linear, samples: Tensor, whitening: float = 0.0) -> None:
    """Make the layer give the samples' main components. Without a bias, it keeps their dot products."""
    mean = torch.zeros_like(samples[0]) if layer.bias is None else samples.mean(0)
    centred = (samples - mean).double()
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    kept = slice(-layer.out_features, None)
    layer.weight.copy_((axes[:, kept] * (variances[kept] / variances[-1]).clamp(1e-4) ** (-whitening / 2)).T.flip(0))
    if layer.bias is not None:
        layer.bias.copy_(-layer.weight @ mean.to(layer.weight))


def refit_to_scn(network: Embedder, shapes: Shapes, device: str) -> None:
    """Fit the maps that follow SCN to its new weights. Generated shapes keep other kinds of shape apart too."""
    both = Shapes.of([*shapes, *(generate(species, 0, 128) for species in range(500))])
    fit_components(network.view_head, torch.from_numpy(Model(network, device).embed(both).scn), whitening=0.25)
    fit_components(network.fusion, torch.from_numpy(Model(network, device).embed(both).branches).flatten(1))
