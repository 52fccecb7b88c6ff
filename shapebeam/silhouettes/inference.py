"""Running the segmentation network on batches of pictures."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby, product

import numpy as np
import safetensors.torch
import torch

from shapebeam.base.device import choose_device, fast_precision
from shapebeam.silhouettes.maps import SIDE, WEIGHTS, Look, Maps
from shapebeam.silhouettes.network import Network
from shapebeam.silhouettes.pictures import in_colour, resized

_BATCH_PIXELS = {"cpu": 4 * SIDE**2, "cuda": 64 * SIDE**2}  # A processor is fastest on what fits its cache.
_LARGEST_LOOK, _TILE, _OVERLAP = 850**2, 512, 64


@cache
def load_network(device_name: str) -> Network:
    device = choose_device(device_name)
    with torch.device("meta"):
        network = Network()
    network.load_state_dict(safetensors.torch.load_file(WEIGHTS / "network.safetensors"), assign=True)
    network.to(device=device, dtype=fast_precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval()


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


@torch.inference_mode()
def _batched(looks: Sequence[Look], device_name: str) -> list[Maps]:
    """Looks of one size share batches."""
    network, found = load_network(device_name), dict[int, Maps]()
    device = network.head.weight.device
    for size, group in groupby(sorted(range(len(looks)), key=lambda i: looks[i].size), lambda i: looks[i].size):
        numbers, step = list(group), max(_BATCH_PIXELS[device.type] // (size[0] * size[1]), 1)
        for start in range(0, len(numbers), step):
            batch = numbers[start : start + step]
            pictures = np.stack([in_colour(resized(looks[i].pixels, size)) for i in batch])
            outputs = network(torch.from_numpy(pictures).to(device))
            subjects, others = (output.cpu().float().contiguous().numpy() for output in outputs)
            found |= {i: Maps(subject, *rest) for i, subject, rest in zip(batch, subjects, others, strict=True)}
    return [found[i] for i in range(len(looks))]
