"""Teach the point network which contour points correspond, through the alignment that search uses."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shapebeam.base.arrays import Array, compiled
from shapebeam.base.device import mixed_precision
from shapebeam.matching.cyclic import align, backwards
from shapebeam.matching.elastic import BAND, SKIP, STRETCH
from training.learn import Loss, Pairs

_GROUPS, _KINDS, _POOL = 4, 16, 150
_TEMPERATURE = 0.04


def matching_loss(encode: Callable[[Tensor], Tensor], pairs: Pairs) -> Loss:
    """Each specimen must pick its partner from among kinds that look alike, as an index's candidates do."""

    def loss(rng: np.random.Generator) -> Tensor:
        groups = [pairs.alike(kinds, _KINDS, _POOL, rng) for kinds in [pairs.blades, *[pairs.others] * (_GROUPS - 1)]]
        specimens = pairs.draw(np.concatenate(groups), rng)
        with mixed_precision(pairs.targets.device):
            points = encode(torch.from_numpy(specimens))
        count = points.shape[1]
        ours, theirs = points.view(2, _GROUPS, _KINDS * count, -1)
        cosines = (ours @ theirs.mT).view(_GROUPS, _KINDS, count, _KINDS, count)
        places, weights, skips = map(torch.from_numpy, _paths(cosines.detach().numpy(), backwards(count)))
        costs = (1.0001 - cosines.flatten()[places]).sqrt()
        logits = -((costs * weights).sum(-1) + SKIP * skips) / count / _TEMPERATURE
        partners = torch.arange(_KINDS).expand(_GROUPS, -1)
        return (functional.cross_entropy(logits, partners) + functional.cross_entropy(logits.mT, partners)) / 2

    return loss


@compiled
def _paths(cosines: Array, reverse: Array) -> tuple[Array, Array, Array]:
    """For each pair's best alignment: where its steps are in `cosines`, their weights, and how many skip."""
    groups, kinds, count = cosines.shape[:3]
    places = np.zeros((groups, kinds, kinds, 2 * count + 2), np.int64)
    weights, skips = np.zeros(places.shape, np.float32), np.zeros((groups, kinds, kinds), np.float32)
    costs = np.empty((count, count, 2), np.float32)  # As it is, and mirrored.
    for group, a, b in np.ndindex(groups, kinds, kinds):
        for i in range(count):
            for j in range(count):
                costs[i, j, 0] = costs[reverse[i], j, 1] = np.sqrt(max(1 - cosines[group, a, i, b, j], 0.0))
        start, side = divmod(int(align(costs, np.arange(count), BAND, SKIP, STRETCH).argmin()), 2)
        moves = _moves(costs[:, :, side], start)
        i, lane, step = count - 1, BAND, 0
        while i >= 0:
            row, column = reverse[i] if side else i, (i + lane - BAND + start) % count
            places[group, a, b, step] = (((group * kinds + a) * count + row) * kinds + b) * count + column
            move = moves[i, lane]
            weights[group, a, b, step] = STRETCH if move else 1
            skips[group, a, b] += move != 0
            i, lane, step = i - (move >= 0), lane + move, step + 1
    return places, weights, skips


@compiled
def _moves(costs: Array, start: int) -> Array:
    """`align` for one start point, noting the lane that each cell is best reached from."""
    count, width = len(costs), 2 * BAND + 1
    totals, moves = np.full((count + 1, width + 2), 1e9), np.zeros((count, width), np.int64)
    totals[0, BAND + 1] = 0
    for i in range(count):
        for lane in range(width):
            cost = costs[i, (i + lane - BAND + start) % count]
            even, ahead, behind = totals[i, lane + 1] + cost, totals[i, lane + 2], totals[i + 1, lane]
            uneven = min(ahead, behind) + SKIP + STRETCH * cost
            totals[i + 1, lane + 1] = min(even, uneven)
            moves[i, lane] = 0 if even <= uneven else 1 if ahead < behind else -1
    return moves
