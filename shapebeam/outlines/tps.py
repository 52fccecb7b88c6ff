"""Rohlf's TPS format: specimens of landmarks, curves and outlines, with y pointing up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.number_columns import PLAIN, matching
from shapebeam.outlines.curves import joined
from shapebeam.outlines.numbers import Points
from shapebeam.outlines.outline import Outline, bad_outline

_START = re.compile(r"(^|[\r\n])[ \t]*LM3?[ \t]*=", re.IGNORECASE)
_PAIR = r"^(?P<x>[^\s;]+?)(?:[\s;]+|,\s+)(?P<y>[^\s;]+)$"
_SECTIONS = ("lm", "curves", "outlines")


@dataclass(frozen=True)
class _Key:
    line: int
    name: str
    value: str
    rows: slice
    """The lines of points that follow it."""


@dataclass
class _Specimen:
    blocks: dict[str, list[_Key]] = field(default_factory=lambda: {section: [] for section in _SECTIONS})
    others: dict[str, _Key] = field(default_factory=dict)
    lost_start: int | None = None
    """The line of its first point, if no LM stands before it."""


def is_tps(text: str) -> bool:
    return bool(_START.search(text[:2000]))


def read_tps(text: str) -> Iterator[Outline]:
    # Files that were joined without a last line break have a specimen's end and the next one's start on one line.
    whole = pc.replace_substring_regex(pa.array([text]), r"((?:ID|SCALE|IMAGE)=[^\r\n=]*?)(LM=\d+[\r\n])", "\\1\n\\2")
    lines = pc.utf8_trim(pc.split_pattern_regex(whole, r"\r\n?|\n").flatten(), " \t\x1a\ufeff")
    is_key = matching(lines, "=")
    # A line that starts with a word and holds no pair of coordinates is a remark.
    is_point = ~is_key & matching(lines, r"(?i)^[-+.,?\d\x{2212}]|^(na|nan|n/a|null|none|inf)\b")
    cells = lines.filter(is_point)
    pairs = pc.extract_regex(cells, _PAIR)
    xs = pc.coalesce(pc.struct_field(pairs, "x"), cells)
    points = Points(xs, pc.struct_field(pairs, "y").fill_null(""), np.flatnonzero(is_point) + 1)
    for specimen in _specimens(lines.filter(is_key).to_pylist(), np.flatnonzero(is_key) + 1, points.lines):
        yield _outline(specimen, points)


def _specimens(keys: list[str], key_lines: Array, point_lines: Array) -> Iterator[_Specimen]:
    starts = np.r_[np.searchsorted(point_lines, key_lines), len(point_lines)].tolist()
    specimen, section = None, "lm"
    for i, (text, line) in enumerate(zip(keys, key_lines.tolist(), strict=True)):
        name, _, value = text.partition("=")
        key = _Key(line, name.strip().lower(), value.strip(), slice(starts[i], starts[i + 1]))
        if key.name in ("lm", "lm3"):
            yield from filter(None, [specimen])
            specimen, section = _Specimen(), "lm"
        if specimen is None:
            continue
        if key.name in ("lm", "points"):
            # Some programs leave CURVES out.
            specimen.blocks["curves" if (key.name, section) == ("points", "lm") else section].append(key)
        elif key.name in _SECTIONS:
            section = key.name
        else:
            specimen.others[key.name] = key
            if key.rows.stop - key.rows.start >= 3 and not key.name.startswith(("var", "lm3")):
                yield specimen
                specimen, section = _Specimen(lost_start=int(point_lines[key.rows.start])), "lm"
    yield from filter(None, [specimen])


def _outline(specimen: _Specimen, points: Points) -> Outline:
    notes = {name: key.value for name, key in specimen.others.items() if key.value and name != "scale"}
    name = notes.get("id") or notes.get("image")
    try:
        if specimen.lost_start:
            raise bad_outline(f"line {specimen.lost_start}: points begin without an LM= before them")
        if "lm3" in specimen.others:
            raise bad_outline(f"line {specimen.others['lm3'].line}: the points are 3D")
        return Outline(_rings(specimen, points), name, notes, y_up=True, scale=_scale(specimen.others.get("scale")))
    except BadInput as error:
        return Outline([], name, notes, problem=str(error))


def _rings(specimen: _Specimen, points: Points) -> list[Array]:
    """Its outlines; failing those its curves, joined; failing those its landmarks."""
    for section in reversed(_SECTIONS):
        if rings := [points.take(key.rows) for key in specimen.blocks[section] if _count(key)]:
            return joined(rings) if section == "curves" else rings
    return []


def _count(key: _Key) -> int:
    count = key.rows.stop - key.rows.start
    if key.value and key.value.lstrip("0") != str(count).lstrip("0"):
        raise bad_outline(f"line {key.line}: {key.value[:20]} points of x and y should follow, but {count} do")
    return int(count)


def _scale(key: _Key | None) -> float | None:
    if key is None or key.value.lower() in ("", "na", "nan"):
        return None
    number = key.value.replace(",", ".")
    if not re.match(PLAIN, number) or abs(float(number)) > 1e30:
        raise bad_outline(f"line {key.line}: the scale {key.value[:40]!r} is not a number")
    return abs(float(number)) or None
