"""Turning canvases into views, on whichever device holds them."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from shapebeam.model.scn.network import VIEW


def sampling_grid(degrees: Tensor, size: int = VIEW) -> Tensor:
    """Where each pixel of a view lies on the canvas, for counter-clockwise turns: (turns, size, size, 2)."""
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    matrices = torch.stack([cos, -sin, 0 * cos, sin, cos, 0 * cos], 1).view(-1, 2, 3)
    return functional.affine_grid(matrices, [len(degrees), 1, size, size], align_corners=False)


def turn(canvases: Tensor, count: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """`count` evenly turned views, in [0, 1], of uint8 canvases twice their size: (shapes, count, h, w)."""
    size = canvases.shape[-1] // 2
    quarters = 4 if count % 4 == 0 else 1  # Quarter turns only move pixels.
    grid = _even_grid(count, count // quarters, size, canvases.device)
    sampled = functional.grid_sample(canvases[None].float(), grid, align_corners=False)
    first = (sampled / 255).to(dtype).view(len(canvases), -1, size, size)
    return torch.cat([first.rot90(quarter, (2, 3)) for quarter in range(quarters)], 1)


def turn_each(canvases: Tensor, degrees: Tensor, zoom: Tensor | None = None) -> Tensor:
    """Views at angles (shapes, views) of each canvas's own, as training needs: (shapes, views, 32, 32).

    `zoom` (shapes, 2) stretches each canvas first, and mirrors it where negative.
    """
    grid = sampling_grid(degrees.flatten()).view(len(canvases), -1, VIEW, 2)
    if zoom is not None:
        grid = grid / zoom[:, None, None]
    views = functional.grid_sample(canvases[:, None] / 255, grid, align_corners=False)
    return views.view(*degrees.shape, VIEW, VIEW)


@lru_cache(maxsize=8)
def _even_grid(count: int, first: int, size: int, device: torch.device) -> Tensor:
    with torch.autocast("cpu", enabled=False):  # The grid is kept, and later callers may be outside an autocast.
        return sampling_grid(torch.arange(first) * (360 / count), size).view(1, -1, size, 2).to(device)
