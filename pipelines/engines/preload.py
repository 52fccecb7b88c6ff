"""Imported once by the process that local workers are forked from, so that they start ready to work."""

import numpy as np

import shapebeam.pipelines.chains
import shapebeam.pipelines.engines.dask_runner
import shapebeam.pipelines.engines.worker
import shapebeam.transforms  # noqa: F401
from shapebeam.descriptors import DEFAULTS, compute
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.trace import trace

# Loads, or on the first run compiles, the loops that every worker needs.
_square = Shapes.of([trace(np.ones((9, 9), np.uint8))])
canvases(_square)
for _name in DEFAULTS:
    compute(_name, _square)
