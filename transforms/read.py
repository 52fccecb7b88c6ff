"""Reading sources into batches of files."""

from typing import Unpack

import apache_beam as beam

from shapebeam.sources.options import Locations, ReadOptions, make_sources
from shapebeam.sources.read import plan_reading, read_planned, read_source


class ReadImageArchives(beam.PTransform):
    """Batches of the files in `sources`, or in each path of the input PCollection, which may be unbounded.

    `options` are those of `shapebeam.ingest`, and stay with the files for the later stages.
    """

    def __init__(self, sources: Locations | None = None, **options: Unpack[ReadOptions]) -> None:
        super().__init__()
        self.sources, self.options = sources, options

    def expand(self, paths: beam.PCollection) -> beam.PCollection:
        if self.sources is None:
            return paths | beam.FlatMap(read_source, self.options)
        return paths | beam.Create(plan_reading(make_sources(self.sources, self.options))) | beam.FlatMap(read_planned)
