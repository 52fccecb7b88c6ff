"""The size of each specimen, for setting shape against."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.collection.comparing import numbers_in
from shapebeam.morphometrics.allometry import varies_within_groups
from shapebeam.morphometrics.specimens import FEWEST, Specimens
from shapebeam.schemas.units import COORDINATE, PIXEL

CENTROID = "centroid"
_UNTESTED = "Shape was not tested against size"


@dataclass(frozen=True)
class Sizes:
    values: Array
    """NaN where there is none."""
    name: str
    testable: Array
    """The specimens that the test can use, which may be none."""
    notes: list[str]


def specimen_sizes(specimens: Specimens, centroid_sizes: Array, field: str | None) -> Sizes:
    """From a field, or else centroid sizes. Those count only in real units, unless they are asked for by name."""
    selection, nobody = specimens.selection, np.empty(0, int)
    table = selection.table(["scale", "unit"])
    units = sorted(table["unit"].drop_null().unique().to_pylist())
    if field in (None, CENTROID):
        name, sizes = f"centroid size ({', '.join(units) or 'no unit'})", centroid_sizes * table["scale"].to_numpy()
    else:
        name, sizes = str(field), numbers_in(selection.values(str(field)).combine_chunks())
        if not (sizes > 0).any():
            raise UsageError(f"--size needs numbers above 0, and {field} holds none")
    values = _means(np.where(np.isfinite(sizes) & (sizes > 0), sizes, np.nan), specimens.owners)
    if len(units) > 1 and field in (None, CENTROID, "length", "width", "area"):
        return Sizes(values, name, nobody, [f"{_UNTESTED}, as the sizes are in {' and '.join(units)}."])
    if field is None and set(units) <= {PIXEL.unit, COORDINATE.unit}:
        advice = "If they all share one, add --size centroid; or name a field of sizes"
        return Sizes(values, name, nobody, [f"{_UNTESTED}, as the shapes have no scale. {advice}."])

    testable = np.flatnonzero(~np.isnan(values))
    groups = specimens.groups[testable]
    if np.bincount(groups, minlength=len(specimens.names)).min() < FEWEST:
        return Sizes(values, name, nobody, [f"{_UNTESTED}, as a group has fewer than {FEWEST} specimens with a size."])
    if not varies_within_groups(np.log(values[testable]), groups):
        return Sizes(values, name, nobody, [f"{_UNTESTED}, as all the specimens of a group have the same size."])
    without = len(values) - len(testable)
    notes = [f"Specimens without a size are left out of the test against size: {without:,}."] if without else []
    return Sizes(values, name, testable, notes)


def _means(sizes: Array, owners: Array) -> Array:
    """Over those views of each specimen that have a size."""
    counts = np.bincount(owners, ~np.isnan(sizes))
    return np.bincount(owners, np.nan_to_num(sizes)) / np.where(counts > 0, counts, np.nan)


def with_nulls(values: Array) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
