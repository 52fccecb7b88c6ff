"""Teach one branch of the model to recognise a kind through deformation, and to see it as DINOv2 does."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapebeam.base.arrays import Array
from shapebeam.base.device import mixed_precision
from training.corpus import SPECIMENS, Corpus

_KINDS = 128  # In a batch, two specimens each.
_BLADE_GROUPS, _BLADES, _BLADE_POOL = 2, 16, 300  # Among them are groups of blades that look alike.
_TEMPERATURE = 0.1
_DISTILLATION, _SAY_ON_BLADES = 4.0, 0.25
Loss = Callable[[np.random.Generator], Tensor]


def teacher_targets(features: Array, size: int) -> Tensor:
    """Unit vectors of the teacher's main components, half whitened so that the largest do not rule."""
    centred = torch.from_numpy(features - features.mean(0))
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    return functional.normalize(centred @ axes[:, -size:] / variances[-size:] ** 0.25)


class Pairs:
    """Draws two specimens of one thing for each of some kinds, all outside the held-out part."""

    def __init__(self, corpus: Corpus, targets: Tensor) -> None:
        self.names, self.targets = np.unique(corpus.names, return_inverse=True)[1], targets
        self.kinds, is_blade = np.flatnonzero(~corpus.held_out), corpus.is_blade
        self.blades, self.others = self.kinds[is_blade[self.kinds]], self.kinds[~is_blade[self.kinds]]
        self._by_name = self.kinds[np.argsort(self.names[self.kinds], kind="stable")]
        self._first, self._last = (
            np.searchsorted(self.names[self._by_name], self.names, side) for side in ("left", "right")
        )

    def alike(self, kinds: Array, count: int, pool: int, rng: np.random.Generator) -> Array:
        """`count` of these kinds, with different names, from the `pool` that are most like one of them."""
        likeness = (self.targets @ self.targets[rng.choice(kinds)])[kinds]
        near = kinds[likeness.topk(pool).indices.numpy()]
        near = near[np.unique(self.names[near], return_index=True)[1]]
        return rng.choice(near, count, replace=len(near) < count)

    def draw(self, kinds: Array, rng: np.random.Generator) -> Array:
        """Specimen numbers: one for each kind, then their partners, half of which may be by another artist."""
        count = len(kinds)
        others = np.where(
            rng.random(count) < 0.5, self._by_name[rng.integers(self._first[kinds], self._last[kinds])], kinds
        )
        specimen = rng.integers(SPECIMENS, size=count)
        specimens: Array = np.r_[specimen, (specimen + rng.integers(1, SPECIMENS, count)) % SPECIMENS]
        return np.r_[kinds, others] * SPECIMENS + specimens  # type: ignore[no-any-return]


def branch_loss(encode: Callable[[Tensor], Tensor], pairs: Pairs) -> Loss:
    """`encode` applies the branch to specimens given by number."""

    def loss(rng: np.random.Generator) -> Tensor:
        blades = np.unique([pairs.alike(pairs.blades, _BLADES, _BLADE_POOL, rng) for _ in range(_BLADE_GROUPS)])
        kinds = np.r_[blades, rng.choice(pairs.others, _KINDS - len(blades), replace=False)]
        specimens = torch.from_numpy(pairs.draw(kinds, rng))
        with mixed_precision(pairs.targets.device):
            output = encode(specimens)
        vectors = functional.normalize(output.float())
        logits = (vectors @ vectors.T / _TEMPERATURE).fill_diagonal_(-1e4)
        contrast = functional.cross_entropy(logits, torch.arange(2 * _KINDS).roll(_KINDS))
        # The teacher sees most blades as one thing, so it has less say on them.
        say = torch.where(torch.arange(2 * _KINDS) % _KINDS < len(blades), _SAY_ON_BLADES, 1.0)
        misses = 1 - (vectors * pairs.targets[specimens // SPECIMENS]).sum(1)
        return contrast + _DISTILLATION * (say * misses).mean()

    return loss


def learn(network: nn.Module, loss: Loss, steps: int, checkpoint: Path) -> None:
    """Minimise `loss`, going on from `checkpoint` if it exists."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    start = 0
    if checkpoint.exists():
        start, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    network.train()
    for step in range(start, steps):
        torch.manual_seed(step)
        value = loss(np.random.default_rng(step))
        optimiser.param_groups[0]["lr"] = 3e-3 * min((step + 1) / 100, 1, 1.5 * (1 - step / steps))
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        if (step + 1) % 250 == 0 or step + 1 == steps:
            print(f"{checkpoint.stem} {step + 1}: {value:.3f}", flush=True)
            torch.save((step + 1, network.state_dict(), optimiser.state_dict()), checkpoint)
    network.eval()
