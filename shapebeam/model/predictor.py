"""A model folder at work: embeddings and, if it has classes, their probabilities."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
import pyarrow as pa
import safetensors.numpy
import torch

from shapebeam.base.arrays import Array
from shapebeam.base.device import running_on
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.classifier import Classifier, softmax
from shapebeam.model.embedding import Embedded, Model, read_network
from shapebeam.model.features import Features
from shapebeam.model.files import CLASSIFIER, ModelFiles, model_as_it_was
from shapebeam.model.scn.network import classifier
from shapebeam.model.views import Views
from shapebeam.schemas.model import VIEWS
from shapebeam.schemas.tables import vector_column


class BasePredictor(ABC):
    """All that the processor does. A subclass says where the networks run."""

    def __init__(self, files: ModelFiles) -> None:
        self.card = files.card
        self.arrays = safetensors.numpy.load(files.contents[CLASSIFIER]) if self.card.classes else {}

    @abstractmethod
    def embed(self, shapes: Shapes, views: Views) -> Embedded: ...

    @abstractmethod
    def mean_scores(self, views: Views) -> Array:
        """The mean over each shape's views of `view_scores`."""

    def columns(self, shapes: Shapes, views: Views) -> dict[str, pa.Array]:
        embedded = self.embed(shapes, views)
        columns = {"scn": vector_column(embedded.scn), "embedding": vector_column(embedded.embedding)}
        if not self.card.classes:
            return columns
        chances = self.probabilities(shapes, embedded)
        return columns | {
            "predicted_label": pa.array(np.array(self.card.classes)[chances.argmax(1)], pa.string()),
            "probability": pa.array(chances.max(1), pa.float32()),
        }

    def probabilities(self, shapes: Shapes, embedded: Embedded) -> Array:
        if not len(shapes):
            return np.empty((0, len(self.card.classes)))
        if self.card.method == "scn":
            return softmax(self.mean_scores(Views(canvases(shapes), VIEWS)) * self.arrays["sharpness"])
        features = Features(shapes, lambda _: embedded.vectors())
        return Classifier(self.card.inputs, self.arrays).probabilities(features)


class Predictor(BasePredictor):
    """With the networks in this process."""

    def __init__(self, files: ModelFiles, device: str) -> None:
        super().__init__(files)
        self.model = Model(read_network(files), device)

    def embed(self, shapes: Shapes, views: Views) -> Embedded:
        return self.model.embed(shapes, views)

    def mean_scores(self, views: Views) -> Array:
        return np.asarray(self.model.read_views(views, _head(self.model, self.arrays)).mean(1))


def view_scores(model: Model, arrays: dict[str, Array], shapes: Shapes) -> Array:
    """Log probabilities (shapes, views, classes) from SCN's published head, whose weights are in `arrays`."""
    return model.read_views(Views(canvases(shapes), VIEWS), _head(model, arrays))


def _head(model: Model, arrays: dict[str, Array]) -> torch.nn.Module:
    head = classifier(len(arrays["2.bias"]))
    head.load_state_dict({name: torch.from_numpy(arrays[name]) for name in head.state_dict()})
    with running_on(model.device):
        return head.to(model.device)


@lru_cache(maxsize=2)
def load_predictor(location: str, fingerprint: str, device: str) -> Predictor:
    """Once a process. `fingerprint` tells a model from a later one in the same folder."""
    return _predictor(model_as_it_was(location, fingerprint), device)


_predictor = lru_cache(maxsize=2)(Predictor)
"""Every collection holds a copy of its model, and copies of one model need loading only once."""
