"""SCN and the rest of the model, through Beam's RunInference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import ModelHandler, RunInference

from shapebeam.base.storage import Location
from shapebeam.model.files import GENERAL, ModelFiles, model_location
from shapebeam.model.predictor import BasePredictor
from shapebeam.model.shared import worker_predictor
from shapebeam.stages.batch import Batch


class RunSCN(beam.PTransform):
    """Adds `scn` and `embedding` and, if the model has classes, `predicted_label` and `probability`."""

    def __init__(self, model: Location | None = None, device: str = "auto") -> None:
        super().__init__()
        location = model_location(model)
        # Each worker has the general model in a place of its own.
        self.handler = _Handler(
            "general" if location == GENERAL else location, ModelFiles(location).fingerprint, device
        )

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(_alone) | RunInference(self.handler.with_no_batching())


def _alone(batch: Batch) -> list[Batch]:
    return [batch]


class _Handler(ModelHandler):
    """Takes whole batches. Beam's own handler for PyTorch costs as much for each view as the network does."""

    def __init__(self, location: str, fingerprint: str, device: str) -> None:
        super().__init__()
        self._model, self._device = (location, fingerprint), device

    def load_model(self) -> BasePredictor:
        return worker_predictor(model_location(self._model[0]), self._model[1], self._device)

    def run_inference(self, batch: Sequence[Batch], model: BasePredictor, inference_args: Any = None) -> list[Batch]:
        return [self._infer(one, model) for one in batch]

    def _infer(self, batch: Batch, model: BasePredictor) -> Batch:
        batch = batch.in_step()
        if batch.views is None:
            raise ValueError("RunSCN must come after AugmentRotations")
        if "embedding" not in batch.table.column_names:
            batch = batch.with_columns(model.columns(batch.shapes, batch.views))
        return replace(batch, model=self._model)

    def get_num_bytes(self, batch: Sequence[Batch]) -> int:
        return sum(one.table.nbytes for one in batch)  # The default would pickle the batch to measure it.
