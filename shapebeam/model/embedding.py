"""A model at work: shapes and their views in, the table's vectors out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, fast_precision, mixed_precision
from shapebeam.descriptors.spectra import signature_spectra
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import WEIGHTS, ModelFiles
from shapebeam.model.network import Embedder
from shapebeam.model.scn.tuned import TunedSCN
from shapebeam.model.scn.views import turn
from shapebeam.model.views import Views

VIEWS = 36
_CPU_VIEWS = 144  # In a step. A processor is fastest while that fits its cache, a GPU when it is given plenty.
_GPU_BYTES_A_VIEW = 4 << 20  # A view takes 0.1 to 0.2 MB, which leaves room for 16 workers on one card.
_CONTOURS_A_STEP = {"cpu": 32, "cuda": 512}


class Embedded(NamedTuple):
    scn: Array
    branches: Array
    embedding: Array

    def vectors(self) -> dict[str, Array]:
        """The embedding, and its parts from SCN and from the contour, each of unit length."""
        parts = {
            "scn": self.branches[:, 0],
            "contour": np.concatenate([self.branches[:, 1], self.branches[:, 2]], 1),
        }
        units = {name: part / np.linalg.norm(part, axis=1, keepdims=True) for name, part in parts.items()}
        return {"embedding": self.embedding, **units}


def read_network(files: ModelFiles) -> Embedder:
    network = Embedder()
    network.load_state_dict(safetensors.torch.load(files.contents[WEIGHTS]))
    return network.eval()


def network_bytes(network: Embedder) -> bytes:
    """Matrices are stored in 16 bits, which halves the file."""
    state = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    return safetensors.torch.save({name: value.half() if value.dim() > 1 else value for name, value in state.items()})


class Model:
    def __init__(self, network: Embedder, device: str = "auto", precision: torch.dtype | None = None) -> None:
        self.device = choose_device(device)
        self.network = network.to(self.device).eval()
        self.precision = precision or fast_precision(self.device)
        self.scn: Callable[[Tensor], Tensor] = TunedSCN(network.scn, self.device, self.precision)
        self._step = _CPU_VIEWS
        if self.device.type == "cuda":
            self._step = torch.cuda.get_device_properties(self.device).total_memory // _GPU_BYTES_A_VIEW

    def view_features(self, views: Views) -> Iterator[Tensor]:
        """SCN's output (shapes, views, 512), some shapes at a time. The step shrinks if a GPU runs out of memory."""
        pictures, done = torch.from_numpy(views.canvases).to(self.device), 0
        while done < len(pictures):
            some = pictures[done : done + max(self._step // views.count, 1)]
            try:
                features = self.scn(turn(some, views.count, self.precision).flatten(0, 1))
            except torch.OutOfMemoryError:
                if len(some) == 1:
                    raise
                self._step = len(some) * views.count // 2
                continue
            done += len(some)
            yield features.view(len(some), views.count, -1)

    @torch.inference_mode()
    def embed(self, shapes: Shapes, views: Views | None = None) -> Embedded:
        network = self.network
        if not len(shapes):
            sizes = (
                (network.view_head.in_features,),
                (3, network.view_head.out_features),
                (network.fusion.out_features,),
            )
            return Embedded(*(np.empty((0, *size), np.float32) for size in sizes))
        views = views or Views(canvases(shapes), VIEWS)
        pooled = torch.cat([features.float().mean(1) for features in self.view_features(views)])
        contours = [torch.from_numpy(array).to(self.device) for array in (shapes.signatures, signature_spectra(shapes))]
        steps = zip(*(tensor.split(_CONTOURS_A_STEP[self.device.type]) for tensor in (pooled, *contours)), strict=True)
        branches = torch.cat([network.branches(*step, precision=self.precision) for step in steps])
        return Embedded(*(tensor.cpu().numpy() for tensor in (pooled, branches, network(branches))))

    @torch.inference_mode()
    def point_features(self, shapes: Shapes) -> Array:
        """A unit vector for each of 64 points of each contour, for elastic matching."""
        signatures = torch.from_numpy(shapes.signatures).to(self.device)
        with mixed_precision(self.device):
            steps = [self.network.matching(some) for some in signatures.split(_CONTOURS_A_STEP[self.device.type])]
        return torch.cat(steps).cpu().numpy()
