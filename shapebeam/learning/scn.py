"""Training SCN to classify, on the 36 rotations of each shape."""

import json
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
import xxhash
from torch import Tensor, nn
from torch.nn import functional

from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, mixed_precision
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Folder
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.classifier import sharpness
from shapebeam.model.files import CHECKPOINT
from shapebeam.model.scn.network import SCN, VIEW, classifier
from shapebeam.model.scn.views import sampling_grid, turn
from shapebeam.schemas.model import VIEWS

_BATCH = 256
_SAVE_EVERY = 200
_RATE = 3e-3
_STRETCH, _WARP = 0.08, 0.04
_JOINING = 0.8  # The share of the steps after which the shapes that were kept back are learned too.


@dataclass(frozen=True)
class Schedule:
    epochs: float = 20
    """Passes over all 36 rotations."""
    seed: int = 0
    device: str = "auto"
    progress: Progress = silent
    checkpoints: Folder | None = None


def train_scn(
    start: SCN | None, shapes: Shapes, labels: Array, schedule: Schedule, kept_back: Array | None = None
) -> tuple[SCN, dict[str, Array]]:
    """The network, and its head's weights with their `sharpness`. Without a `start`, from scratch.

    The rows that are `kept_back` join the training near its end, after the probabilities are calibrated on them.
    """
    device = choose_device(schedule.device)
    pictures = canvases(shapes)
    steps = max(int(schedule.epochs * VIEWS * len(shapes) / _BATCH), min(int(10 * schedule.epochs), 200), 1)
    late = np.zeros(0, int) if kept_back is None else kept_back
    everything, joining = np.arange(len(labels)), int(_JOINING * steps)
    early = np.setdiff1d(everything, late)
    job = xxhash.xxh3_64_hexdigest(
        pictures.tobytes() + labels.tobytes() + late.tobytes() + json.dumps([steps, schedule.seed, not start]).encode()
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(schedule.seed)
        scn, head = start or SCN(), classifier(int(labels.max()) + 1)
    both = nn.ModuleList([scn, head]).to(device).train()
    both.register_buffer("sharpness", factor := torch.ones(1))  # So that checkpoints hold it.
    optimiser = torch.optim.AdamW(both.parameters(), weight_decay=0.1, betas=(0.9, 0.98), fused=True)
    inputs, targets = torch.from_numpy(pictures).to(device), torch.from_numpy(labels).to(device)
    for step in range(_resume(schedule.checkpoints, job, both, optimiser), steps):
        rng = np.random.default_rng([schedule.seed, step])
        if step == joining and len(late):
            factor.copy_(torch.from_numpy(sharpness(_scores(scn, head, inputs[late]), labels[late])))
        rows = torch.from_numpy(rng.choice(early if step < joining else everything, _BATCH)).to(device)
        with mixed_precision(device):
            features = scn.quick_forward(_views(inputs[rows], rng))
        loss = functional.cross_entropy(head(features.float()), targets[rows], label_smoothing=0.1)
        rise_and_fall = min((step + 1) / 30, 1, 1.3 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = _RATE * (0.3 if start else 1) * rise_and_fall
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if schedule.checkpoints and (step + 1) % _SAVE_EVERY == 0:
            _save(schedule.checkpoints, f"{job}/{step + 1}", both, optimiser)
        schedule.progress("Training", step + 1, steps)
    arrays = {name: value.cpu().numpy() for name, value in head.state_dict().items()}
    return scn.eval().cpu(), arrays | {"sharpness": factor.numpy()}


@torch.no_grad()
def _scores(scn: SCN, head: nn.Module, pictures: Tensor) -> Array:
    """The mean over all views, as `classify` takes it, in the middle of training."""
    scn.eval()
    with mixed_precision(pictures.device):
        features = [scn.quick_forward(turn(some, VIEWS).flatten(0, 1)[:, None]) for some in pictures.split(8)]
    scn.train()
    return np.asarray(head(torch.cat(features).float()).view(len(pictures), VIEWS, -1).mean(1).cpu())


def _views(pictures: Tensor, rng: np.random.Generator) -> Tensor:
    """One of each shape's rotations, mirrored half the time and bent a little, as another specimen would be."""

    def random(values: Array) -> Tensor:
        return torch.from_numpy(values).to(pictures.device, torch.float32)

    count = len(pictures)
    with torch.autocast(pictures.device.type, enabled=False):
        grid = sampling_grid(random(rng.integers(VIEWS, size=count) * 360 / VIEWS))
        stretch = np.eye(2) + rng.normal(0, _STRETCH, (count, 2, 2))
        stretch[:, :, 0] *= rng.choice([-1, 1], (count, 1))
        bends = functional.interpolate(random(rng.normal(0, _WARP, (count, 2, 4, 4))), VIEW, mode="bilinear")
        grid = (grid.flatten(1, 2) @ random(stretch)).view_as(grid) + bends.permute(0, 2, 3, 1)
        return functional.grid_sample(pictures[:, None] / 255, grid, align_corners=False)


def _save(folder: Folder, mark: str, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    moments = optimiser.state_dict()["state"]
    tensors = network.state_dict() | {f"{i}/{name}": value for i in moments for name, value in moments[i].items()}
    tensors["mark"] = torch.tensor(list(mark.encode()), dtype=torch.uint8)
    folder.write(
        CHECKPOINT, safetensors.torch.save({name: value.cpu().contiguous() for name, value in tensors.items()})
    )


def _resume(folder: Folder | None, job: str, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """The step to go on from. A checkpoint of other data or settings is ignored."""
    if not (folder and folder.exists(CHECKPOINT)):
        return 0
    tensors = safetensors.torch.load(folder.read(CHECKPOINT))
    saved_job, step = bytes(tensors.pop("mark").tolist()).decode().split("/")
    if saved_job != job:
        return 0
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    state = optimiser.state_dict()
    for key, value in tensors.items():
        index, name = key.split("/")
        state["state"].setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(state)
    return int(step)
