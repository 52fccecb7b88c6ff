"""Which shapes are views of one specimen, and which specimens make up each group."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.morphometrics.permutations import TINY, group_means, squared, sum_of_squares
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.selection import Selection
from shapebeam.schemas.captions import PLACE, caption

FEWEST, _MOST_GROUPS = 3, 200


@dataclass(frozen=True)
class Specimens:
    selection: Selection
    """The shapes that take part."""
    owners: Array
    """The specimen of each shape."""
    firsts: Array
    """The first shape of each specimen."""
    groups: Array
    """The group of each specimen."""
    names: list[str]
    """Of the groups."""
    notes: list[str]

    @classmethod
    def of(cls, selection: Selection, by: str, group: str | None) -> "Specimens":
        values = texts(selection.values(by))
        keys = texts(selection.values(group)) if group else [""] * len(values)
        # `S1` and `s1` are one specimen. A shape without a value is a specimen by itself.
        keyed = [key.casefold() or row for row, key in enumerate(keys)]
        value_of: dict[str | int, str] = {}
        for row, (key, value) in enumerate(zip(keyed, values, strict=True)):
            if value and value_of.setdefault(key, value) != value:
                raise ShapebeamError(
                    f"the shapes with {group}={keys[row]} have both {by}={value_of[key]} and {by}={value}; "
                    "all that --group puts together must have one value of --by"
                )
        sizes = Counter(value_of.values())
        names = in_natural_order([name for name, size in sizes.items() if size >= FEWEST])
        if not 2 <= len(names) <= _MOST_GROUPS:
            raise ShapebeamError(
                f"it takes 2 to {_MOST_GROUPS} groups of {FEWEST} specimens or more, and {by} gives {len(names):,}; "
                "choose another field with --by"
            )
        numbers = {name: number for number, name in enumerate(names)}
        groups = np.array([numbers.get(value, -1) for value in values])
        rows = np.flatnonzero(groups >= 0)
        seen: dict[str | int, int] = {}
        owners = np.array([seen.setdefault(keyed[row], len(seen)) for row in rows.tolist()])
        firsts = np.unique(owners, return_index=True)[1]
        notes = _left_out(by, values.count(""), sizes) + _spellings(by, names)
        if group and (loose := sum(not keys[row] for row in rows.tolist())):
            notes.append(f"Shapes without {group} count as a specimen each: {loose:,}.")
        return cls(selection.only(rows), owners, firsts, groups[rows][firsts], names, notes)

    @property
    def has_views(self) -> bool:
        return len(self.firsts) < len(self.owners)

    def averaged(self, outlines: Array) -> Array:
        """A row for each specimen, from one for each shape."""
        return group_means(flat(outlines), self.owners).view(np.complex128) if self.has_views else outlines

    def repeatability(self, views: Array, means: Array) -> float | None:
        """The intraclass correlation: the share of the variance that is the specimens', and not the views'."""
        if not self.has_views:
            return None
        counts, centre = np.bincount(self.owners), flat(views.mean(0))
        among = float(counts @ squared(flat(means) - centre))
        within = sum_of_squares(flat(views)) - len(views) * sum_of_squares(centre) - among
        error = max(within, 0) / (len(views) - len(means))
        usual_count = (len(views) - counts @ counts / len(views)) / (len(means) - 1)
        own = max(among / (len(means) - 1) - error, 0) / usual_count
        return float(own / (own + error + TINY))

    def labels(self, group: str | None) -> list[str]:
        """A unique name for each specimen, of characters that mean nothing to TPS, R or a spreadsheet."""
        firsts = self.selection.only(self.firsts)
        keys = texts(firsts.values(group)) if group else [""] * len(firsts)
        captions = map(caption, firsts.table(list(PLACE)).to_pylist())
        plain = [re.sub(r"[^\w./-]+|^-", "_", key or own) for key, own in zip(keys, captions, strict=True)]
        counts = Counter(plain)
        return [name if counts[name] == 1 else f"{name}~{row}" for row, name in enumerate(plain, 1)]


def texts(column: pa.ChunkedArray) -> list[str]:
    return [(value or "").strip() for value in column.cast(pa.string()).to_pylist()]


def in_natural_order(names: list[str]) -> list[str]:
    """Phase 2 comes before phase 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name))


def _left_out(by: str, without: int, sizes: Counter[str]) -> list[str]:
    notes = [f"Shapes without {by} are left out: {without:,}."] if without else []
    if small := in_natural_order([name for name, size in sizes.items() if size < FEWEST]):
        listed = ", ".join(small[:8]) + (f" and {len(small) - 8:,} more" if len(small) > 8 else "")
        notes.append(f"Groups of fewer than {FEWEST} specimens are left out: {listed}.")
    return notes


def _spellings(by: str, names: list[str]) -> list[str]:
    counts = Counter(name.casefold() for name in names)
    alike = [name for name in names if counts[name.casefold()] > 1]
    return [f"Values of {by} that differ only in case are separate groups: {', '.join(alike[:8])}."] if alike else []
