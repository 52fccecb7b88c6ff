"""Feed shapebeam's transforms from an unbounded PCollection of paths, such as a Pub/Sub or Kafka topic.

Rows wait in the collection until something calls `shapebeam.commit`, for example once a minute.
"""

import apache_beam as beam

from shapebeam.transforms import (
    AugmentRotations,
    DescribeShapes,
    ExtractSilhouettes,
    ReadImageArchives,
    RunSCN,
    WriteFeatures,
)


def index_paths(paths: beam.PCollection, collection: str) -> beam.PCollection:
    """`paths` are of whole files. One that is delivered twice gives its rows once."""
    return (
        paths
        | ReadImageArchives()
        | ExtractSilhouettes()
        | DescribeShapes()
        | AugmentRotations(36)
        | RunSCN()
        | WriteFeatures(collection)
    )
