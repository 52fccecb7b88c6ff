"""The learned segmenter: a DINOv2 model says which patches of a photo are of one thing.

The object is the thing that is central, unlike the photo's edges, and salient in colour. Nothing is
trained for this, so any model of the DINOv2 family serves.
"""

from functools import lru_cache

import cv2
import numpy as np
import torch

from shapebeam.arrays import Array
from shapebeam.errors import ShapebeamError
from shapebeam.scn.device import choose_device, fast_precision
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.decode import in_colour, shrunk
from shapebeam.silhouettes.regions import centre_prior, colour_odds, enlarged, main_parts, smoothed, to_lab, unit
from shapebeam.silhouettes.saliency import saliency

DEFAULT = "facebook/dinov2-small"
_GRID = 28  # Patches a side.
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_THRESHOLD = 0.6


class Segmenter:
    def __init__(self, name: str, device: str) -> None:
        try:
            import transformers
        except ImportError:
            raise ShapebeamError("the learned segmenter needs shapebeam's segmenter extra") from None
        transformers.logging.disable_progress_bar()
        self._device = choose_device(device)
        try:
            model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ShapebeamError(f"cannot load the segmenter {name}: {str(error).splitlines()[0]}") from None
        if not model.config.model_type.startswith("dinov2"):
            raise ShapebeamError(f"the segmenter must be a DINOv2 model, and {name} is {model.config.model_type}")
        self._model = model.to(self._device, fast_precision(self._device)).eval()

    @torch.inference_mode()
    def __call__(self, pictures: list[Array]) -> list[Cutout]:
        side = _GRID * self._model.config.patch_size
        squares = np.stack([cv2.resize(in_colour(p), (side, side), interpolation=cv2.INTER_AREA) for p in pictures])
        batch = (
            torch.from_numpy((squares / 255 - _MEAN) / _SPREAD).permute(0, 3, 1, 2).to(self._device, self._model.dtype)
        )
        patches = torch.nn.functional.normalize(self._model(batch).last_hidden_state[:, -(_GRID**2) :].float(), dim=2)
        return list(map(_cut_out, pictures, patches.cpu().numpy()))


@lru_cache(maxsize=1)
def segmenter(name: str | None, device: str) -> Segmenter:
    return Segmenter(name or DEFAULT, device)


def _cut_out(pixels: Array, patches: Array) -> Cutout:
    coarse = _objectness(pixels, patches).reshape(_GRID, _GRID).astype(np.float32)
    lab = to_lab(shrunk(pixels, 8 * _GRID))
    belief = cv2.resize(coarse, lab.shape[1::-1])
    belief = smoothed(0.7 * belief + 0.3 * colour_odds(lab, (belief > _THRESHOLD).view(np.uint8)), lab)
    mask = main_parts((belief > _THRESHOLD).view(np.uint8), belief)
    undecided = np.count_nonzero(np.abs(coarse - _THRESHOLD) < 0.2) / (np.count_nonzero(coarse > _THRESHOLD) + 1)
    return Cutout(enlarged(mask, 2), "learned", float(np.clip(0.9 - undecided, 0, 1)))


def _objectness(pixels: Array, patches: Array) -> Array:
    edge = np.pad(np.zeros((_GRID - 2,) * 2, bool), 1, constant_values=True).ravel()
    alike = patches @ patches.T
    walk = np.exp((alike - 1) / 0.15)
    walk /= walk.sum(1, keepdims=True)

    def shared(cue: Array) -> Array:
        """A cue, averaged over the patches of each thing."""
        return unit(walk @ (walk @ cue.ravel()))

    salient = cv2.resize(saliency(pixels).mask.astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    apart = 1 - unit(np.sort(alike[:, edge])[:, -20:].mean(1))
    score = unit(shared(salient) + unit(shared(centre_prior(_GRID, _GRID)) * apart))
    for _ in range(3):
        inside = score > 0.5
        if not (inside & ~edge).any() or inside.all():
            break
        rest = (patches[~inside].mean(0) + patches[edge].mean(0)) / 2
        towards = patches[inside & ~edge].mean(0) - rest
        score = ((patches - rest) @ towards / (towards @ towards + 1e-9)).clip(0, 1)
    return score
