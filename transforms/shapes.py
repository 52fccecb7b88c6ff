"""From files to shapes, their descriptors and their views."""

from collections.abc import Iterable

import apache_beam as beam

from shapebeam.base.errors import UsageError
from shapebeam.descriptors import choose_descriptors
from shapebeam.schemas.model import VIEWS
from shapebeam.stages.describe import describe, with_views
from shapebeam.stages.extract import extract


class ExtractSilhouettes(beam.PTransform):
    """Turns each batch's files into labelled rows and failures. `device` is where the networks run."""

    def __init__(self, device: str = "auto") -> None:
        super().__init__()
        self.device = device

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(extract, self.device)


class DescribeShapes(beam.PTransform):
    """Adds a column for each default descriptor and each one named."""

    def __init__(self, descriptors: Iterable[str] | str | None = None) -> None:
        super().__init__()
        self.descriptors = choose_descriptors(descriptors)

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(describe, self.descriptors)


class AugmentRotations(beam.PTransform):
    """Gives each shape `count` evenly turned views."""

    def __init__(self, count: int = VIEWS) -> None:
        super().__init__()
        if count < 1:
            raise UsageError("a shape needs one view at least")
        self.count = count

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(with_views, self.count)
