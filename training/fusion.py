"""The last stage: the linear maps that join the three branches into the embedding."""

import numpy as np
import torch

from shapebeam.descriptors.spectra import signature_spectra
from shapebeam.model.embedding import Model
from shapebeam.model.fitting import fit_components
from shapebeam.model.network import Embedder
from training.corpus import SPECIMENS, Corpus

_SHARES = torch.tensor([2, 3, 1]) / 6  # Of a cosine: SCN, contour network, spectra. Chosen on the held-out kinds.
_KINDS = 4000
_MILD = [0, 1, 2, 4]


@torch.no_grad()
def fit_fusion(network: Embedder, corpus: Corpus) -> None:
    kinds = np.random.default_rng(0).choice(np.flatnonzero(~corpus.held_out), _KINDS, replace=False)
    specimens = kinds[:, None] * SPECIMENS + _MILD
    spectra = torch.from_numpy(signature_spectra(corpus.shapes.take(specimens.ravel()))).view(*specimens.shape, -1)
    # Directions in which specimens of one kind differ count for less.
    within = (spectra - spectra.mean(1, keepdim=True)).flatten(0, 1)
    variances, axes = torch.linalg.eigh(within.T @ within / len(within))
    evening = axes / (variances + 0.1 * variances.mean()).sqrt()
    fit_components(network.spectra_head, spectra.flatten(0, 1) @ evening)
    network.spectra_head.weight.copy_(network.spectra_head.weight @ evening.T)
    network.weights.copy_(_SHARES.sqrt())
    branches = Model(network, "cpu").embed(corpus.shapes.take(specimens[:, 2])).branches
    fit_components(network.fusion, torch.from_numpy(branches).flatten(1))
