"""Batching what a user's pipeline holds in memory."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from shapebeam.inputs.elements import entry_of_element
from shapebeam.schemas.options import ReadOptions, check_keywords
from shapebeam.sources.entries import Entry
from shapebeam.sources.units import UNIT_BYTES, UNIT_FILES, units
from shapebeam.stages.batch import Batch
from shapebeam.stages.read import read_unit
from shapebeam.stages.sources import IN_MEMORY, memory_source


class BatchInputs(beam.PTransform):
    """Takes the place of `ReadImageArchives` for elements that are in memory.

    An element is `(name, value)`, `(name, value, fields)` or a bare value, which is then named after its content. A
    value is a file's bytes, an array, a Pillow image, an outline or a stored shape. One that is none of these becomes
    a failure. The rows' source is `memory:` and then `source`. `options` are those of `shapebeam.ingest`.
    """

    def __init__(self, source: str = "inputs", **options: Any) -> None:
        super().__init__()
        check_keywords(options, ReadOptions)
        self.source = memory_source(IN_MEMORY + source, ReadOptions.among(options))

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        return (
            elements
            | beam.Map(entry_of_element, self.source)
            | beam.BatchElements(UNIT_BYTES, UNIT_BYTES, element_size_fn=_weight, record_metrics=False)
            | beam.FlatMap(_batches)
        )


def _weight(entry: Entry) -> int:
    """A small entry weighs enough that no more than a unit's number of them fit."""
    return max(entry.size, UNIT_BYTES // UNIT_FILES)


def _batches(entries: list[Entry]) -> Iterator[Batch]:
    return map(read_unit, units(entries))
