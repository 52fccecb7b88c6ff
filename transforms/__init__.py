"""Beam transforms over `Batch`. None shuffles or branches, so a chain of them runs on any runner."""

from shapebeam.stages.batch import Batch
from shapebeam.transforms.inference import RunSCN
from shapebeam.transforms.memory import BatchInputs
from shapebeam.transforms.read import ReadImageArchives
from shapebeam.transforms.rows import FilterShapes, ToRows
from shapebeam.transforms.shapes import AugmentRotations, DescribeShapes, ExtractSilhouettes
from shapebeam.transforms.write import WriteFeatures

__all__ = [
    "AugmentRotations",
    "Batch",
    "BatchInputs",
    "DescribeShapes",
    "ExtractSilhouettes",
    "FilterShapes",
    "ReadImageArchives",
    "RunSCN",
    "ToRows",
    "WriteFeatures",
]
