"""Reading sources into batches of files."""

from typing import Any

import apache_beam as beam

from shapebeam.schemas.options import Locations, ReadOptions, check_keywords
from shapebeam.sources.finding import plan_reading
from shapebeam.stages.read import read
from shapebeam.stages.sources import checked_options, make_sources


class ReadImageArchives(beam.PTransform):
    """Batches of the files in `sources`, or in each path of the input PCollection, which may be unbounded.

    `options` are those of `shapebeam.ingest`, and stay with the files for the later stages. `ingest` itself gives this
    transform the units that it has planned, in place of paths.
    """

    def __init__(self, sources: Locations | None = None, **options: Any) -> None:
        super().__init__()
        check_keywords(options, ReadOptions)
        self.sources, self.options = sources, ReadOptions.among(options)
        checked_options(self.options)

    def expand(self, work: beam.PCollection) -> beam.PCollection:
        if self.sources is not None:
            work |= beam.Create(plan_reading(make_sources(self.sources, self.options)))
        return work | beam.FlatMap(read, self.options)
