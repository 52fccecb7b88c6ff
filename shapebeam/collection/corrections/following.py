"""Finding the shape that a correction is for, after renames, moves and a new cutting out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from posixpath import basename
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.schemas.corrections import State, Target

COLUMNS = ["id", "source", "member", "repeat", "page", "object", "object_name", "sha256", "method", "box"]
Row = dict[str, Any]
_SAME_OBJECT = 0.3  # The least overlap of its boxes before and after.


class Candidates:
    """The rows that corrections may be about."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.by_id: dict[int, Row] = {}
        self._by_picture, self._by_name = defaultdict(list), defaultdict(list)
        for row in rows:
            self.by_id[row["id"]] = row
            self._by_picture[row["sha256"], row["page"]].append(row)
            self._by_name[row["source"], row["member"], row["object_name"]].append(row)
        self._files = {key: _by_file(rows) for key, rows in self._by_picture.items()}

    def target_of(self, row: Row) -> Target:
        twins = [rows[0]["id"] for file, rows in self._files[row["sha256"], row["page"]].items() if file != _file(row)]
        return Target(**{name: row[name] for name in Target.model_fields if name != "twins"}, twins=twins)

    def follow(self, target: Target, had_shape: bool, taken: Collection[int]) -> Row | State:
        """Its row now, or why it has none. The rows that are `taken` have corrections of their own."""
        same = self.by_id.get(target.id)
        if same and same["sha256"] == target.sha256:
            if same["box"] == target.box or same["method"] == "outline":
                return same
            return _among(self._files[target.sha256, target.page][_file(same)], target) or State.SHAPE_MISSING
        for rows in self._renamed(target, had_shape):
            if (found := _among(rows, target)) and found["id"] not in taken:
                return found
        # Other specimens of a file of outlines may have changed.
        namesakes = self._by_name.get((target.source, target.member, target.object_name), [])
        if found := next((row for row in namesakes if row["method"] == "outline" and row["box"] == target.box), None):
            return found
        return State.PICTURE_CHANGED if same or namesakes else State.SHAPE_MISSING

    def twins_now(self, target: Target, own: Row | None) -> list[int]:
        """A new copy counts only in place of a twin that is gone. Otherwise it may be the first half of a move."""
        twins, others = self._copies(target)
        others = [rows for rows in others if own is None or _file(rows[0]) != _file(own)]
        return [rows[0]["id"] for rows in (*twins, *others)][: len(target.twins)]

    def _renamed(self, target: Target, had_shape: bool) -> list[list[Row]]:
        """The files that may be its own under another name, the likeliest first."""
        twins, others = self._copies(target)
        if len(twins) + len(others) <= len(target.twins):  # A file is gone, and any new name may be a twin's.
            name = basename(target.member)
            others = [rows for rows in others if had_shape and basename(rows[0]["member"]) == name]
        return sorted(others, key=lambda rows: _likeness(rows[0], target), reverse=True)

    def _copies(self, target: Target) -> tuple[list[list[Row]], list[list[Row]]]:
        """The rows of each file with its content: of those that it knows as twins, and of the others."""
        known, twins, others = set(target.twins), [], []
        for rows in self._files.get((target.sha256, target.page), {}).values():
            if any(row["id"] in known for row in rows):
                twins.append(rows)
            else:
                others.append(rows)
        return twins, others


def _likeness(row: Row, target: Target) -> float:
    return SequenceMatcher(None, f"{row['source']}/{row['member']}", f"{target.source}/{target.member}", False).ratio()


def concerned(table: pa.Table, ids: pa.Array, digests: pa.Array, members: pa.Array) -> pa.Array:
    """Which rows are candidates for corrections with these ids, contents and members."""
    by_id_or_content = pc.or_(pc.is_in(table["id"], ids), pc.is_in(table["sha256"], digests))
    return pc.or_(by_id_or_content, pc.is_in(table["member"], members))


def _file(row: Row) -> tuple[str, str, int]:
    return row["source"], row["member"], row["repeat"]


def _by_file(rows: Sequence[Row]) -> dict[tuple[str, str, int], list[Row]]:
    files = defaultdict(list)
    for row in rows:
        files[_file(row)].append(row)
    return files


def _among(rows: Sequence[Row], target: Target) -> Row | None:
    """Of one picture. Cutting it out again may number its objects otherwise, but leaves them in their places."""
    if rows[0]["method"] == "outline":
        return next((row for row in rows if row["object"] == target.object), None)
    best = max(rows, key=lambda row: overlap(row["box"], target.box))
    is_only = len(rows) == 1 and target.object == 0
    return best if is_only or overlap(best["box"], target.box) > _SAME_OBJECT else None


def overlap(one: Sequence[float], other: Sequence[float]) -> float:
    """Of two boxes, as a share of what either covers."""
    across, down = (min(one[i] + one[i + 2], other[i] + other[i + 2]) - max(one[i], other[i]) for i in (0, 1))
    shared = max(across, 0) * max(down, 0)
    return shared / (one[2] * one[3] + other[2] * other[3] - shared + 1e-30)
