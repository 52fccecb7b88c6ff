"""The slower segmenter: a DINOv2 model says which patches of a photo are of one thing, and a head mends the map by it.

The head reads only how alike the patches are, never their features, so any model of the DINOv2 family serves.
"""

from functools import lru_cache

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, fast_precision, running_on
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.sharing import run_network
from shapebeam.base.steps import Steps
from shapebeam.silhouettes.maps import WEIGHTS, Maps
from shapebeam.silhouettes.pictures import in_colour, resized

DEFAULT = "facebook/dinov2-small"
GRID = 24
"""Patches a side."""
_MEAN, _SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_SHARPNESS = (18, 7)  # Of the two ways in which a patch listens to those like it: to its part, and to its whole.
_WIDTH, _ROUNDS, _CUES = 32, 4, 8
_PHOTOS_A_STEP = 16


class Backbone:
    def __init__(self, name: str, device: torch.device) -> None:
        try:
            import transformers
        except ImportError:
            raise ShapebeamError("the learned segmenter needs shapebeam's segmenter extra") from None
        had_progress_bar = transformers.logging.is_progress_bar_enabled()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ShapebeamError(f"cannot load the segmenter {name}: {str(error).splitlines()[0]}") from None
        finally:
            if had_progress_bar:
                transformers.logging.enable_progress_bar()
        if not model.config.model_type.startswith("dinov2"):
            raise ShapebeamError(f"the segmenter must be a DINOv2 model, and {name} is {model.config.model_type}")
        self._model = model.to(device, fast_precision(device)).eval()
        self.side: int = GRID * model.config.patch_size

    @torch.no_grad()
    def __call__(self, pictures: list[Array]) -> Tensor:
        """Unit vectors: for each picture that of the whole, and then its patches'."""
        side, device = self.side, self._model.device
        squares = torch.from_numpy(np.stack([in_colour(resized(pixels, (side, side))) for pixels in pictures]))
        batch = (squares.to(device) - torch.tensor(_MEAN, device=device)) / torch.tensor(_SPREAD, device=device)
        tokens = self._model(batch.permute(0, 3, 1, 2).to(self._model.dtype)).last_hidden_state
        return functional.normalize(torch.cat([tokens[:, :1], tokens[:, -(GRID**2) :]], 1).float(), dim=2)


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.start = nn.Linear(_CUES, _WIDTH)
        heard = _WIDTH * (2 + len(_SHARPNESS))
        self.rounds = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(heard), nn.Linear(heard, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH))
            for _ in range(_ROUNDS)
        )
        self.end = nn.Sequential(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.GELU(), nn.Conv2d(_WIDTH, 2, 3, padding=1))

    def forward(self, tokens: Tensor, log_odds: Tensor) -> Tensor:
        """Better log-odds of the subject (n, h, w), from the small network's."""
        whole, patches = tokens[:, :1], tokens[:, 1:]
        alike = patches @ patches.mT
        walks = [(sharpness * alike).softmax(2) for sharpness in _SHARPNESS]
        prior = (log_odds[:, None] / 4).tanh()
        state = self.start(_cues(prior, alike, (patches @ whole.mT)[..., 0]))
        for think in self.rounds:
            everyone = state.mean(1, keepdim=True).expand_as(state)
            state = state + think(torch.cat([state, everyone, *(walk @ state for walk in walks)], 2))
        coarse = self.end(state.mT.unflatten(2, (GRID, GRID)))
        own, trust = functional.interpolate(coarse, log_odds.shape[1:], mode="bilinear").unbind(1)
        return 3 * (own + trust * prior[:, 0])


def _cues(prior: Tensor, alike: Tensor, like_whole: Tensor) -> Tensor:
    """What is known of each patch before it hears of the others."""
    steps = torch.linspace(-1, 1, GRID, device=alike.device)
    down, across = (axis.flatten().expand_as(like_whole) for axis in torch.meshgrid(steps, steps, indexing="ij"))
    edge = torch.maximum(down[0].abs(), across[0].abs()) == 1
    likenesses = like_whole, alike.mean(2), alike[:, :, edge].mean(2), alike[:, :, edge].topk(12).values.mean(2)
    standard = [functional.layer_norm(values, values.shape[1:]) for values in likenesses]
    believed = functional.adaptive_avg_pool2d(prior, GRID).flatten(1)
    return torch.stack([believed, down, down**2, across**2, *standard], 2)


class Segmenter:
    def __init__(self, name: str, device: str) -> None:
        self._device = choose_device(device)
        self._head, self._steps = Head(), Steps(self._device, _PHOTOS_A_STEP)
        self._head.load_state_dict(safetensors.torch.load_file(WEIGHTS / "head.safetensors"))
        with running_on(self._device):
            self.backbone = Backbone(name, self._device)
            self._head.to(self._device).eval()

    @torch.inference_mode()
    def __call__(self, pictures: list[Array], subjects: Array) -> Array:
        """Better log-odds (n, h, w) of the pictures' subjects."""

        def work(some: slice) -> Array:
            first = torch.from_numpy(subjects[some]).to(self._device)
            return np.asarray(self._head(self.backbone(pictures[some]), first).cpu())

        return np.concatenate(self._steps.run(work, len(pictures)))


def improve(photos: list[tuple[Array, Maps]], name: str | None, device: str) -> list[Maps]:
    """Each photo's maps, with its subject found anew. Photos are resized here, so that a GPU is sent little."""
    side = run_network(_side, device, name)
    pictures = [resized(pixels, (side, side)) for pixels, _ in photos]
    subjects = run_network(_subjects, device, name, pictures, np.stack([maps.subject for _, maps in photos]))
    return [
        maps._replace(subject=subject, objects=resized(subject, maps.objects.shape))
        for (_, maps), subject in zip(photos, subjects, strict=True)
    ]


def _side(device: str, name: str | None) -> int:
    return _segmenter(name, device).backbone.side


def _subjects(device: str, name: str | None, pictures: list[Array], subjects: Array) -> Array:
    return _segmenter(name, device)(pictures, subjects)


@lru_cache(maxsize=1)
def _segmenter(name: str | None, device: str) -> Segmenter:
    return Segmenter(name or DEFAULT, device)
