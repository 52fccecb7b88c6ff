"""Running the segmentation network on batches of pictures."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np
import safetensors.torch
import torch

from shapebeam.base.device import choose_device, fast_precision
from shapebeam.silhouettes.decode import in_colour, resized
from shapebeam.silhouettes.maps import SIDE, WEIGHTS, Look, Maps
from shapebeam.silhouettes.network import Network

_BATCH_PIXELS = {"cpu": 4 * SIDE**2, "cuda": 64 * SIDE**2}  # A processor is fastest on what fits its cache.


@cache
def load_network(device_name: str) -> Network:
    device = choose_device(device_name)
    with torch.device("meta"):
        network = Network()
    network.load_state_dict(safetensors.torch.load_file(WEIGHTS / "network.safetensors"), assign=True)
    network.to(device=device, dtype=fast_precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval()


@torch.inference_mode()
def find_maps(looks: Sequence[Look], device_name: str) -> list[Maps]:
    """The maps of each look, in order. Looks of one size share batches."""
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
