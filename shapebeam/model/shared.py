"""A model for a pipeline's worker, whose networks may run in a process that it shares with others."""

from functools import lru_cache

from shapebeam.base.arrays import Array
from shapebeam.base.sharing import is_shared, own_device, run_network
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Embedded, Inputs
from shapebeam.model.files import model_as_it_was
from shapebeam.model.predictor import BasePredictor, load_predictor
from shapebeam.model.views import Views


def worker_predictor(location: str, fingerprint: str, device: str) -> BasePredictor:
    if is_shared(device):
        return _shared_predictor(location, fingerprint, device)
    return load_predictor(location, fingerprint, own_device(device))


class _SharedPredictor(BasePredictor):
    def __init__(self, location: str, fingerprint: str, device: str) -> None:
        super().__init__(model_as_it_was(location, fingerprint))
        self._model, self._device = (location, fingerprint), device

    def embed(self, shapes: Shapes, views: Views) -> Embedded:
        return run_network(_embed, self._device, self._model, Inputs.of(shapes, views))

    def mean_scores(self, views: Views) -> Array:
        return run_network(_mean_scores, self._device, self._model, views)


_shared_predictor = lru_cache(maxsize=2)(_SharedPredictor)


def _embed(device: str, model: tuple[str, str], inputs: Inputs) -> Embedded:
    return load_predictor(*model, device).model.run(inputs)


def _mean_scores(device: str, model: tuple[str, str], views: Views) -> Array:
    return load_predictor(*model, device).mean_scores(views)
