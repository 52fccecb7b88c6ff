"""Train the head of the slower segmenter: `python -m training.segmenter.head WORK`, once the network is in place."""

import argparse
from itertools import count, islice
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, mixed_precision
from shapebeam.silhouettes.inference import find_maps
from shapebeam.silhouettes.learned import DEFAULT, Backbone, Head
from shapebeam.silhouettes.maps import SIDE, WEIGHTS, Look
from shapebeam.silhouettes.pictures import resized
from training.segmenter.materials import Materials
from training.segmenter.scenes import scene
from training.segmenter.train import SEED, overlap_loss

_SCENES, _STEPS, _BATCH = 2000, 2000, 8
_MAP = 64  # Pixels a side of the maps that the loss compares.


def _examples(work: Path) -> dict[str, Tensor]:
    """Cluttered scenes, with their DINOv2 vectors."""
    path = work / "head-examples.safetensors"
    if not path.exists():
        materials, backbone = Materials.read(work), Backbone(DEFAULT, choose_device("auto"))
        scenes = (scene([SEED, 2, number], materials, int(1.35 * SIDE)) for number in count())
        pixels, truths, tokens = [], [], []
        for made in islice((made for made in scenes if made.kind == "field"), _SCENES):
            pixels.append(torch.from_numpy(resized(made.pixels, (SIDE, SIDE))))
            truths.append(torch.from_numpy(resized(made.maps[0], (_MAP, _MAP))))
            tokens.append(backbone([made.pixels])[0].half().cpu())
        examples = {"pixels": pixels, "truths": truths, "tokens": tokens}
        safetensors.torch.save_file({name: torch.stack(values) for name, values in examples.items()}, path)
    return safetensors.torch.load_file(path)


def _first_maps(pixels: Array) -> Tensor:
    maps = (find_maps([Look(picture)], "auto")[0].subject for picture in pixels)
    return torch.from_numpy(np.stack([resized(subject, (_MAP, _MAP)) for subject in maps]))


def _spoiled(log_odds: Tensor) -> Tensor:
    """The network errs far more on real photos than on scenes. Without such errors the head would only copy it."""
    size = len(log_odds), 1, 1
    waves = sum(
        functional.interpolate(torch.randn(len(log_odds), 1, bumps, bumps), _MAP, mode="bicubic")[:, 0]
        for bumps in (4, 9)
    )
    return log_odds.clamp(-8, 5) * (0.4 + 0.6 * torch.rand(size)) + 3.5 * torch.rand(size) * waves


def train(work: Path) -> None:
    keep_freed_memory()
    examples, device = _examples(work), choose_device("auto")
    first = _first_maps(examples["pixels"].numpy())
    torch.manual_seed(SEED)
    head = Head().to(device)
    optimiser = torch.optim.AdamW(head.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS, pct_start=0.1)
    for _ in range(_STEPS):
        chosen = torch.randint(_SCENES, (_BATCH,))
        truth = examples["truths"][chosen].to(device) / 255
        with mixed_precision(device):
            logits = head(examples["tokens"][chosen].to(device).float(), _spoiled(first[chosen]).to(device)).float()
        loss = 2 * functional.binary_cross_entropy_with_logits(logits, truth) + overlap_loss(logits, truth).mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    safetensors.torch.save_file(head.cpu().state_dict(), WEIGHTS / "head.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    train(parser.parse_args().work)
