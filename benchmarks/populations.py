"""Made-up outlines whose true differences are known, for the morphometric benchmarks and tests."""

import numpy as np

from shapebeam.base.arrays import Array


def points(generator: np.random.Generator, width: float = 0.0, hook: float = 0.0, noise: float = 0.02) -> Array:
    """An upright spearhead of 80 points, with y down. It is symmetric but for the noise and the `hook` on one side."""
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    harmonics = np.arange(2, 8)
    cosines, sines = generator.normal(0, noise, (2, len(harmonics))) * 2 / harmonics
    reach = 1 + 0.2 * np.cos(3 * angles) + 0.08 * np.cos(5 * angles)
    reach += cosines @ np.cos(np.outer(harmonics, angles)) + 0.5 * sines @ np.sin(np.outer(harmonics, angles))
    reach += hook * np.exp(-8 * (angles - 1.3) ** 2)
    return np.stack([(60 + 100 * width) * reach * np.sin(angles), -100 * reach * np.cos(angles)], 1)


def tps(outlines: dict[str, Array]) -> str:
    """One file of them all, by their ids."""
    blocks = (
        f"LM={len(outline)}\n" + "".join(f"{x:.4f} {-y:.4f}\n" for x, y in outline.tolist()) + f"ID={name}\n"
        for name, outline in outlines.items()
    )
    return "".join(blocks)
