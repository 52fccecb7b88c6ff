"""Running the segmentation network on batches of pictures."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby, product

import numpy as np
import safetensors.torch
import torch

from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, fast_precision, running_on
from shapebeam.base.sharing import run_network
from shapebeam.base.steps import Steps
from shapebeam.silhouettes.maps import SIDE, WEIGHTS, Look, Maps
from shapebeam.silhouettes.network import Network
from shapebeam.silhouettes.pictures import in_colour, resized

_BATCH_PIXELS = {"cpu": 4 * SIDE**2, "cuda": 64 * SIDE**2}  # A processor is fastest on what fits its cache.
_LARGEST_LOOK, _TILE, _OVERLAP = 850**2, 512, 64


class LoadedNetwork:
    def __init__(self, device_name: str, precision: torch.dtype | None = None) -> None:
        self._device = device = choose_device(device_name)
        with torch.device("meta"):
            network = Network()
        network.load_state_dict(safetensors.torch.load_file(WEIGHTS / "network.safetensors"), assign=True)
        with running_on(device):
            network.to(device=device, dtype=precision or fast_precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network, self._steps = network.eval(), Steps(device, _BATCH_PIXELS[device.type])

    @torch.inference_mode()
    def __call__(self, pictures: Array) -> list[Maps]:
        """Of uint8 RGB pictures (n, h, w, 3)."""

        def work(some: slice) -> list[Maps]:
            outputs = self.network(torch.from_numpy(pictures[some]).to(self._device))
            subjects, others = (output.float().contiguous().cpu().numpy() for output in outputs)
            return [Maps(subject, *rest) for subject, rest in zip(subjects, others, strict=True)]

        steps = self._steps.run(work, len(pictures), cost=pictures.shape[1] * pictures.shape[2])
        return [maps for step in steps for maps in step]


load_network = cache(LoadedNetwork)


def find_maps(looks: Sequence[Look], device_name: str) -> list[Maps]:
    """The maps of each look, in order."""
    is_large = [look.size[0] * look.size[1] > _LARGEST_LOOK for look in looks]
    small = iter(_batched([look for look, large in zip(looks, is_large, strict=True) if not large], device_name))
    return [_tiled(look, device_name) if large else next(small) for look, large in zip(looks, is_large, strict=True)]


def _tiled(look: Look, device_name: str) -> Maps:
    """The cost of attention grows with the square of the area, so a large look is taken in tiles that overlap."""
    pixels, (height, width) = resized(look.pixels, look.size), look.size
    maps = Maps(np.empty(look.size, np.float32), *np.empty((4, height // 2, width // 2), np.float32))
    tiles = list(product(_spans(height), _spans(width)))
    crops = (pixels[rows, columns] for rows, columns in tiles)
    found = _batched([Look(crop, (crop.shape[0], crop.shape[1])) for crop in crops], device_name)
    for (rows, columns), tile in zip(tiles, found, strict=True):
        # A tile is least sure at its edges. The next one overwrites its far edges, and leaves its own near ones out.
        top, left = (_OVERLAP // 2 if span.start else 0 for span in (rows, columns))
        for whole, part in zip(maps, tile, strict=True):
            step = height // len(whole)
            there = np.s_[
                (rows.start + top) // step : rows.stop // step, (columns.start + left) // step : columns.stop // step
            ]
            whole[there] = part[top // step :, left // step :]
    return maps


def _spans(length: int) -> list[slice]:
    size = min(_TILE, length)
    starts = [*range(0, length - size, size - _OVERLAP), length - size]
    return [slice(start, start + size) for start in starts]


def _batched(looks: Sequence[Look], device_name: str) -> list[Maps]:
    """Looks of one size share batches."""
    found: dict[int, Maps] = {}
    for size, group in groupby(sorted(range(len(looks)), key=lambda i: looks[i].size), lambda i: looks[i].size):
        numbers = list(group)
        pictures = np.stack([in_colour(resized(looks[i].pixels, size)) for i in numbers])
        found |= zip(numbers, run_network(_maps_of, device_name, pictures), strict=True)
    return [found[i] for i in range(len(looks))]


def _maps_of(device_name: str, pictures: Array) -> list[Maps]:
    return load_network(device_name)(pictures)
