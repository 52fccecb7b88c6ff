"""The box paper's supervised optimiser: gradient hill climbing with an annealed step."""

from collections.abc import Callable

import numpy as np

from shapebeam.base.arrays import Array


def climb(fitness: Callable[[Array], float], start: Array, rounds: int, step: float = 1.5) -> Array:
    """The fittest positive parameters found. Steps are factors, as weights and C span orders of magnitude."""
    here = np.log(start)
    best = fitness(start)
    for size in np.geomspace(step, step / 8, rounds):
        moves = [here + sign * size * axis for axis in np.eye(len(here)) for sign in (1, -1)]
        scores = [fitness(np.exp(move)) for move in moves]
        gains = np.maximum(np.array(scores) - best, 0)
        if gains.any():
            gradient = gains[0::2] - gains[1::2]
            moves.append(here + size * gradient / (np.abs(gradient).max() or 1))
            scores.append(fitness(np.exp(moves[-1])))
            here, best = moves[int(np.argmax(scores))], max(scores)
    found: Array = np.exp(here)
    return found


def rank_points(distances: Array, same: Array) -> float:
    """Points for hits of the query's class within the bull's-eye, growing quadratically towards the top."""
    depth = min(2 * int(np.median(same.sum(1))), distances.shape[1] - 1)
    near = np.argpartition(distances, depth, axis=1)[:, :depth]
    ordered = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(1), 1)
    return float(np.take_along_axis(same, ordered, 1).mean(0) @ np.arange(depth, 0, -1) ** 2)
