"""How a teacher sees each kind, averaged over specimens. It is DINOv2, or an earlier model that learned from that."""

from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from transformers import AutoModel

from shapebeam.base.arrays import Array
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape
from shapebeam.model.embedding import Model
from shapebeam.model.network import Embedder
from shapebeam.model.views import Views
from training.corpus import SPECIMENS, Corpus

_LOOKS = 4
_SIZE = 126
_MEAN, _SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def dinov2(shapes: list[Shape], size: int, dtype: torch.dtype) -> Array:
    """The class token and the mean patch of DINOv2-small, for each silhouette as it lies."""
    model = AutoModel.from_pretrained("facebook/dinov2-small").to(dtype).eval()
    features = []
    for start in track(range(0, len(shapes), 16), "DINOv2"):
        pictures = np.stack([portrait(shape, size, size / 32) for shape in shapes[start : start + 16]])
        colours = (torch.from_numpy(pictures)[..., None] / 255 - _MEAN) / _SPREAD
        with torch.inference_mode():
            tokens = model(colours.permute(0, 3, 1, 2).to(dtype)).last_hidden_state.float()
        features.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy())
    return np.concatenate(features)


def teacher_features(corpus: Corpus, work: Path) -> Array:
    """One vector a kind. Each look is kept in `work`, so an interrupted run goes on from there."""
    paths = [work / f"teacher-{look}.npy" for look in range(_LOOKS)]
    for look, path in enumerate(paths):
        if not path.exists():
            shapes = [corpus.shapes[i] for i in range(look, len(corpus.shapes), SPECIMENS)]
            np.save(path, dinov2(shapes, _SIZE, torch.bfloat16))
    features: Array = np.mean([np.load(path) for path in paths], axis=0)
    return features


def own_targets(network: Embedder, corpus: Corpus, work: Path) -> torch.Tensor:
    """A unit vector a kind: what both learned branches make of several specimens, which is better than either alone."""
    if not (path := work / "targets.npy").exists():
        model, means = Model(network, "cpu"), []
        for kinds in track(np.array_split(np.arange(len(corpus.names)), 200), "Targets"):
            shapes = corpus.shapes.take((kinds[:, None] * SPECIMENS + np.arange(_LOOKS)).ravel())
            branches = model.embed(shapes, Views(canvases(shapes), 3)).branches
            means.append(branches[:, :2].reshape(len(kinds), 2 * _LOOKS, -1).mean(1))
        np.save(path, np.concatenate(means))
    return torch.nn.functional.normalize(torch.from_numpy(np.load(path)))
