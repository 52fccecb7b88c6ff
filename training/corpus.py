"""The pretraining corpus: kinds of shape, each with several deformed specimens."""

import zlib
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam.generated import generate, species_name
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.shapes import Shapes
from training.blades import blade
from training.deform import deform
from training.icons import SETS, read_icons

SPECIES, BLADES = 14_000, 7_000
SPECIMENS = 12
"""Of each kind, from undeformed to strongly deformed."""


@dataclass(frozen=True)
class Corpus:
    names: list[str]
    """Of each kind. Icons of one thing by several artists are several kinds of one name."""
    shapes: Shapes
    """Specimen `s` of kind `k` is at `k * SPECIMENS + s`."""

    @classmethod
    def read(cls, path: Path) -> "Corpus":
        table = pq.read_table(path)
        return cls(table["name"].to_pylist()[::SPECIMENS], Shapes.from_arrow(table["shape"]))

    @property
    def held_out(self) -> np.ndarray:
        """Which kinds are kept for choosing between approaches: all those of one name in eight."""
        return np.array([zlib.crc32(name.encode()) % 8 == 0 for name in self.names])

    @property
    def is_blade(self) -> np.ndarray:
        return np.array([name.startswith("blade-species-") for name in self.names])


def build_corpus(icons: Path, path: Path, seed: int) -> None:
    with get_context("spawn").Pool() as pool:
        drawn = pool.map(partial(read_icons, icons), SETS, 1)
        kinds: list[tuple[str, Shape | int]] = [icon for found in drawn for icon in found]
        kinds += [(species_name(species), species) for species in range(SPECIES)]
        specimens = pool.starmap(partial(_specimens, seed), enumerate(kind for _, kind in kinds), 200)
        specimens += pool.map(partial(_blades, seed), range(BLADES), 200)
    names = np.repeat([name for name, _ in kinds] + [f"blade-species-{i}" for i in range(BLADES)], SPECIMENS)
    shapes = Shapes.of([shape for kind in specimens for shape in kind])
    pq.write_table(pa.table({"name": names, "shape": shapes.to_arrow()}), path)


def _specimens(seed: int, number: int, kind: Shape | int) -> list[Shape]:
    rng = np.random.default_rng([seed, number])
    strengths = np.linspace(0, 1.3, SPECIMENS)
    if isinstance(kind, int):  # Members of a species already differ.
        return [deform(generate(kind, i, 192), rng, 0.7 * strength) for i, strength in enumerate(strengths)]
    return [deform(kind, rng, strength) for strength in strengths]


def _blades(seed: int, species: int) -> list[Shape]:
    """Barely deformed, since their proportions are what tells them apart."""
    rng = np.random.default_rng([seed, 1, species])
    return [deform(blade(species, i), rng, strength) for i, strength in enumerate(np.linspace(0, 0.25, SPECIMENS))]
