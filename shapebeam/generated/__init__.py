"""Made-up shapes in endless species, for demos, tests, benchmarks and pretraining."""

import numpy as np

from shapebeam.generated import families
from shapebeam.generated.sketch import Sketch, Traits
from shapebeam.geometry.rings import Shape

FAMILIES = (
    families.beast,
    families.leaf,
    families.vessel,
    families.tool,
    families.rosette,
    families.crawler,
    families.pebble,
)


def species_name(species: int) -> str:
    return f"{FAMILIES[species % len(FAMILIES)].__name__}-{species}"


def generate(species: int, member: int, size: int = 256) -> Shape:
    """One member of a species, within a square of `size` pixels. The same numbers give the same shape."""
    traits = Traits(np.random.default_rng([0, species]), np.random.default_rng([1, species, member]))
    sketch = Sketch()
    FAMILIES[species % len(FAMILIES)](traits, sketch)
    return sketch.shape(size, blur=traits.between(0.1, 1) * size / 256)
