"""Train the segmentation network: `python -m training.segmenter.train WORK`.

WORK holds the materials. An interrupted run goes on from its checkpoint there.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, mixed_precision
from shapebeam.silhouettes.maps import SIDE
from shapebeam.silhouettes.network import Network
from shapebeam.silhouettes.pictures import resized
from training.segmenter.materials import Materials
from training.segmenter.scenes import scene

SEED = 0
ENCODER = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
STEPS = 12_000
_BATCH = 12
_POOL, _FRESH = 1500, 4  # Making a scene costs as much as learning from it, so each is seen three times.
_FROZEN = 3  # Stages of the encoder. Real photos taught them, and generated ones would make them forget.


class _Scaled(nn.Module):
    """A pretrained weight with its batch norm folded in. Steps are taken at the scale that it was trained at."""

    def __init__(self, scale: Tensor) -> None:
        super().__init__()
        self.scale = nn.Buffer(scale[:, None, None, None])

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.scale


class _Unfolded(nn.Module):
    """A weight that is kept as a matrix, which is what the Muon optimiser takes."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self._shape = shape

    def forward(self, matrix: Tensor) -> Tensor:
        return matrix.view(self._shape)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight.flatten(1)


def _starting_network() -> Network:
    network = Network()
    known = safetensors.torch.load_file(hf_hub_download(ENCODER, "model.safetensors"))
    parts = ("", "dw_start.", "pw_exp.", "dw_mid.", "pw_proj.")
    blocks = [f"blocks.{stage}.{block}.{part}" for stage in range(4) for block in range(6) for part in parts]
    names = [("conv_stem", "bn1")]
    names += [(f"{at}conv", f"{at}bn1" if f"{at}bn1.bias" in known else f"{at}bn") for at in blocks]
    present = [(conv, norm) for conv, norm in names if f"{conv}.weight" in known]
    layers = [layer for layer in network.encoder.modules() if isinstance(layer, nn.Conv2d)]
    for layer, (conv, norm) in zip(layers, present, strict=True):
        scale = known[f"{norm}.weight"] / (known[f"{norm}.running_var"] + 1e-5).sqrt()
        weight = known[f"{conv}.weight"]
        # Every filter gets the same length, so that one learning rate suits them all.
        length = weight.flatten(1).norm(dim=1).clamp(min=1e-6)
        layer.weight = nn.Parameter(weight / length[:, None, None, None])
        layer.bias = nn.Parameter(known[f"{norm}.bias"] - known[f"{norm}.running_mean"] * scale)
        parametrize.register_parametrization(layer, "weight", _Scaled(scale * length))
        layer.requires_grad_(layer.groups == 1)  # On a processor, depthwise filters would take a third of the time.
    network.encoder[:_FROZEN].requires_grad_(False)
    network.get_submodule(f"encoder.{_FROZEN}.0").requires_grad_(False)
    for layer in [layer for layer in network.decoder.modules() if isinstance(layer, nn.Conv2d)]:
        parametrize.register_parametrization(layer, "weight", _Unfolded(layer.weight.shape), unsafe=True)
    return network


def _optimisers(network: Network) -> list[torch.optim.Optimizer]:
    trained = [(name, value) for name, value in network.named_parameters() if value.requires_grad]
    encoder = [value for name, value in trained if name.startswith("encoder")]
    fresh = [value for name, value in trained if not name.startswith("encoder")]
    matrices, others = [value for value in fresh if value.ndim == 2], [value for value in fresh if value.ndim != 2]
    groups = [{"params": encoder, "lr": 6e-5}, {"params": others, "lr": 1e-3}]
    return [
        torch.optim.Muon(matrices, 1.2e-3, weight_decay=0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True),
    ]


class Example(NamedTuple):
    """A scene stretched to a square, as the network will meet pictures. Each array is uint8, with channels last."""

    pixels: Array
    subject: Array
    """The subject's map, and how near each pixel is to its edge."""
    others: Array
    """The other maps, at half the size."""


def example(seed: list[int], materials: Materials) -> Example:
    made = scene(seed, materials, int(1.35 * SIDE))
    subject = resized(made.maps[0], (SIDE, SIDE))
    near_edge = cv2.absdiff(cv2.blur(subject, (7, 7)), subject)
    others = resized(cv2.merge(made.maps[1:]), (SIDE // 2, SIDE // 2))
    return Example(resized(made.pixels, (SIDE, SIDE)), cv2.merge([subject, near_edge]), others)


def _varied(made: Example, rng: np.random.Generator) -> Example:
    """Perhaps mirrored, on its side, or under other light."""
    if rng.random() < 0.2:
        made = Example(*map(cv2.transpose, made))
    if rng.random() < 0.3:
        made = Example(*(cv2.flip(values, 1) for values in made))
    gamma, gains = np.exp(rng.normal(0, 0.18)), np.exp(rng.normal(0, 0.04, 3) + rng.normal(0, 0.08))
    levels = (np.linspace(0, 1, 256)[:, None, None] ** gamma * gains).clip(0, 1) * 255
    return made._replace(pixels=cv2.LUT(made.pixels, levels.astype(np.uint8))) if rng.random() < 0.7 else made


def _batches(materials: Materials, first_step: int) -> Iterator[list[Tensor]]:
    """Each is drawn from the latest scenes, so it is the same whichever step a run starts from."""
    pool: dict[int, Example] = {}
    for step in count(first_step):
        rng, newest = np.random.default_rng([SEED, 1, step]), _FRESH * step + _BATCH
        oldest = max(newest - _POOL, 0)
        pool = {number: made for number, made in pool.items() if number >= oldest}
        older = rng.integers(oldest, newest - _FRESH, _BATCH - _FRESH).tolist()
        chosen = [*older, *range(newest - _FRESH, newest)]
        pool |= {number: example([SEED, 0, number], materials) for number in chosen if number not in pool}
        examples = [_varied(pool[number], rng) for number in chosen]
        yield [torch.from_numpy(np.stack(arrays)) for arrays in zip(*examples, strict=True)]


def overlap_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """One less the soft IoU over the last two axes, so that a small object counts as much as a large one."""
    belief = logits.sigmoid()
    shared = (belief * truth).sum((-2, -1))
    return 1 - (shared + 10) / (belief.sum((-2, -1)) + truth.sum((-2, -1)) - shared + 10)


def _loss(outputs: tuple[Tensor, Tensor], subject_maps: Tensor, other_maps: Tensor) -> Tensor:
    subject, others = (output.float().contiguous() for output in outputs)
    truth, near_edge = subject_maps[..., 0] / 255, subject_maps[..., 1] / 255
    other_truth = other_maps.permute(0, 3, 1, 2).contiguous() / 255
    loss = 2 * functional.binary_cross_entropy_with_logits(subject, truth, 1 + 6 * near_edge)
    loss += 3 * functional.binary_cross_entropy_with_logits(others, other_truth)
    present = other_truth.amax((2, 3)) > 0.5
    return loss + overlap_loss(subject, truth).mean() + 0.8 * (overlap_loss(others, other_truth) * present).mean()


def _export(network: Network, path: Path) -> None:
    """Plain weights of 16 bits."""
    plain = Network()
    values = {}
    for name in plain.state_dict():
        layer, _, kind = name.rpartition(".")
        values[name] = getattr(network.get_submodule(layer), kind).detach().cpu().half().contiguous()
    safetensors.torch.save_file(values, path)


def train(work: Path, steps: int, threads: int) -> None:
    keep_freed_memory()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    torch.manual_seed(SEED)
    device, checkpoint = choose_device("auto"), work / "checkpoint.pt"
    network = _starting_network().to(device)
    optimisers, done = _optimisers(network), 0
    peaks = [[group["lr"] for group in optimiser.param_groups] for optimiser in optimisers]
    stateful: list[nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    if checkpoint.exists():
        done, states = torch.load(checkpoint)
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)

    losses, started = [], time.monotonic()
    for step, batch in zip(range(done + 1, steps + 1), _batches(Materials.read(work), done), strict=False):
        pace = min(step / 100, 1, 0.02 + (steps - step) / (0.6 * steps))
        pixels, subject_maps, other_maps = (values.to(device) for values in batch)
        with mixed_precision(device):
            outputs = network(pixels)
        loss = _loss(outputs, subject_maps, other_maps)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser, rates in zip(optimisers, peaks, strict=True):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * pace
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step % 100 == 0 or step == steps:
            print(f"step {step}, loss {np.mean(losses[-100:]):.3f}, {time.monotonic() - started:.0f} s", flush=True)
            torch.save((step, [part.state_dict() for part in stateful]), work / "next.pt")
            (work / "next.pt").replace(checkpoint)
            _export(network, work / "weights.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--threads", type=int, default=1)
    train(**vars(parser.parse_args()))
