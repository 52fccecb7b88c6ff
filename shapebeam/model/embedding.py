"""A model at work: shapes and their views in, the table's vectors out."""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from shapebeam.base.arrays import Array
from shapebeam.base.device import choose_device, fast_precision, mixed_precision, running_on
from shapebeam.base.steps import Steps
from shapebeam.descriptors.spectra import signature_spectra
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import WEIGHTS, ModelFiles
from shapebeam.model.network import Embedder
from shapebeam.model.scn.tuned import TunedSCN
from shapebeam.model.scn.views import turn
from shapebeam.model.views import Views
from shapebeam.schemas.model import VIEWS

_CPU_VIEWS = 216  # In a step. A processor is fastest while that fits its cache, a GPU when it is given plenty.
_GPU_BYTES_A_VIEW = 2 << 20  # A view takes 0.1 to 0.2 MB, so a step takes up to a tenth of the card.
_CONTOURS_A_STEP = {"cpu": 32, "cuda": 512}


class Inputs(NamedTuple):
    """What the networks read of some shapes. The processor works it out, wherever they run."""

    views: Views
    signatures: Array
    spectra: Array

    @classmethod
    def of(cls, shapes: Shapes, views: Views | None = None) -> "Inputs":
        if not len(shapes):
            return cls(Views(canvases(shapes), VIEWS), np.empty(0), np.empty(0))
        return cls(views or Views(canvases(shapes), VIEWS), shapes.signatures, signature_spectra(shapes))


class Embedded(NamedTuple):
    scn: Array
    branches: Array
    embedding: Array

    def vectors(self) -> dict[str, Array]:
        """The embedding, and its parts from SCN and from the contour, each of unit length."""
        parts = {"scn": self.branches[:, 0], "contour": np.concatenate([self.branches[:, 1], self.branches[:, 2]], 1)}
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
        """Without a `precision` it takes the fastest, and 8-bit integers where they help."""
        self.device = choose_device(device)
        with running_on(self.device):
            self.network = network.to(self.device).eval()
            self.precision = precision or fast_precision(self.device)
            self.scn: Callable[[Tensor], Tensor] = TunedSCN(network.scn, self.device, self.precision, not precision)
        views = _CPU_VIEWS
        if self.device.type == "cuda":
            views = torch.cuda.get_device_properties(self.device).total_memory // _GPU_BYTES_A_VIEW
        self._view_steps = Steps(self.device, views)
        self._contour_steps = Steps(self.device, _CONTOURS_A_STEP[self.device.type])
        self._fusion_steps = Steps(self.device, sys.maxsize)

    def embed(self, shapes: Shapes, views: Views | None = None) -> Embedded:
        return self.run(Inputs.of(shapes, views))

    @torch.inference_mode()
    def run(self, inputs: Inputs) -> Embedded:
        network, count = self.network, len(inputs.signatures)
        if not count:
            sizes = (
                (network.view_head.in_features,),
                (3, network.view_head.out_features),
                (network.fusion.out_features,),
            )
            return Embedded(*(np.empty((0, *size), np.float32) for size in sizes))
        pooled = self.read_views(inputs.views, lambda features: features.mean(1))
        branching = partial(network.branches, precision=self.precision)
        branches = self._in_steps(self._contour_steps, branching, pooled, inputs.signatures, inputs.spectra)
        return Embedded(pooled, branches, self._in_steps(self._fusion_steps, network, branches))

    @torch.inference_mode()
    def read_views(self, views: Views, head: Callable[[Tensor], Tensor]) -> Array:
        """What `head` makes of SCN's output (shapes, views, 512), which it is given some shapes at a time."""

        def work(pictures: Tensor) -> Tensor:
            features = self.scn(turn(pictures, views.count, self.precision).flatten(0, 1))
            return head(features.view(len(pictures), views.count, -1).float())

        return self._in_steps(self._view_steps, work, views.canvases, cost=views.count)

    @torch.inference_mode()
    def point_features(self, shapes: Shapes) -> Array:
        """A unit vector for each of 64 points of each contour, for elastic matching."""
        with mixed_precision(self.device):
            return self._in_steps(self._contour_steps, self.network.matching, shapes.signatures)

    def _in_steps(self, steps: Steps, network: Callable[..., Tensor], *arrays: Array, cost: int = 1) -> Array:
        def work(some: slice) -> Array:
            return network(*(torch.from_numpy(array[some]).to(self.device) for array in arrays)).cpu().numpy()

        return np.concatenate(steps.run(work, len(arrays[0]), cost) or [work(slice(0))])
