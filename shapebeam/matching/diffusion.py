"""Re-ranking by how a query's relevance spreads through the graph of its neighbourhood."""

import numpy as np

from shapebeam.base.arrays import Array

_NEIGHBOURS = 18
_REACH = 0.8  # The chance that a walk on the graph goes on.


def diffuse(similarities: Array) -> Array:
    """For each node, in [0, 1], how alike the places are that walks from it and from node 0 reach."""
    ranks = np.argsort(np.argsort(-similarities, axis=1), axis=1)
    np.fill_diagonal(ranks, 0)
    near = np.exp(-2 * ranks / _NEIGHBOURS).astype(np.float32) * (ranks <= 2 * _NEIGHBOURS)
    # Only nodes that are each other's neighbours are linked, which keeps hubs from joining everything.
    links = near * near.T
    scale = links.sum(1) ** -0.5
    reached = np.linalg.inv(np.eye(len(links), dtype=np.float32) - _REACH * scale[:, None] * links * scale)
    reached = np.sqrt(reached.clip(0))
    reached /= np.linalg.norm(reached, axis=1, keepdims=True)
    scores: Array = reached @ reached[0]
    return scores
