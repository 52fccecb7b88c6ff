"""Whole columns of numbers as people write them. `numbers` does the same for one."""

import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.numbers import NUMBER, SEPARATORS

PLAIN = r"^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"


def matching(cells: pa.Array, pattern: str) -> Array:
    found: Array = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def tidied_column(cells: pa.Array) -> pa.Array:
    """With plain minus signs, and without the apostrophes and fixed spaces that set thousands apart."""
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    return pc.replace_substring_regex(cells, f"[{SEPARATORS}]", "")


def are_numbers(cells: pa.Array) -> Array:
    found = matching(cells, PLAIN).copy()
    found[~found] = matching(tidied_column(cells.filter(~found)), f"^{NUMBER}$")
    return found
