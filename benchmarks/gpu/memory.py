"""Running out of memory: for real on a card, and by injected errors on the processor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks.gpu.inputs import AGREEMENT, general_model, low_cosine, photo, specimens
from benchmarks.gpu.trial import Trial
from shapebeam.base.gpu_errors import GpuError
from shapebeam.base.steps import Steps
from shapebeam.silhouettes.inference import LoadedNetwork
from shapebeam.silhouettes.maps import SIDE
from shapebeam.silhouettes.pictures import resized

_ROOM = 128 << 20  # Bytes beside the weights: enough for a small step, and not for a whole one.


def memory(trial: Trial) -> None:
    model, network = general_model(trial.device), LoadedNetwork(trial.device)
    shapes, _ = specimens(trial.size(512, 8), range(1))
    pictures = np.stack([resized(photo(number), (SIDE, SIDE)) for number in range(trial.size(64, 4))])
    embedding, subjects = model.embed(shapes).embedding, np.stack([maps.subject for maps in network(pictures)])

    if trial.device == "cuda":
        shortages = _cramp_the_card()
    else:
        shortages = _inject_shortages(model.network.contour, network.network)
    trial.check("Low cosine of the embedding", low_cosine(model.embed(shapes).embedding, embedding), AGREEMENT)
    trial.check("Times that embedding ran out of memory", of_embedding := shortages(), 1)
    changed = np.mean((np.stack([maps.subject for maps in network(pictures)]) > 0) != (subjects > 0))
    trial.check("Share of the pixels that change sides", float(changed), most=0.002)
    trial.check("Times that cutting ran out of memory", shortages() - of_embedding, 1)

    def too_large(_: slice) -> None:
        if trial.device == "cpu":
            raise torch.OutOfMemoryError
        torch.empty(1 << 40, dtype=torch.uint8, device="cuda")

    errors = 0
    try:
        Steps(model.device, 4).run(too_large, 4)
    except GpuError:
        errors += 1
    trial.check("Plain errors for a step that can never fit", errors, 1)


def _cramp_the_card() -> Callable[[], int]:
    """Returns a count of the times that memory has run out."""
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + _ROOM) / total)
    return lambda: int(torch.cuda.memory_stats()["num_ooms"])


def _inject_shortages(*networks: torch.nn.Module) -> Callable[[], int]:
    refused = []

    def refuse_batches(_: torch.nn.Module, inputs: Any) -> None:
        if len(inputs[0]) > 2:
            refused.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    for network in networks:
        network.register_forward_pre_hook(refuse_batches)
    return lambda: len(refused)
