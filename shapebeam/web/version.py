"""One version of the collection, as the API shows it. A request keeps the version that it started with."""

import threading
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Location
from shapebeam.collection.corrections.journal import read_corrections
from shapebeam.collection.filters import Filter
from shapebeam.geometry.canvas import frame
from shapebeam.geometry.rings import Shape, packed
from shapebeam.rendering.sheets import path_data
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.corrections import Change, Correction, Edit, State
from shapebeam.searching.searcher import Searcher
from shapebeam.web import models

_Result = TypeVar("_Result")
_COLUMNS = ("id", "source", *PLACE, "label", "fields", "method", "confidence", "width", "height", "bytes")


def outline_of(shape: Shape, within: Shape | None = None) -> str:
    """In its own circle, or in that of the shape that it lies `within`."""
    x, y, radius = frame(*packed(within or shape))
    return path_data([(ring - np.array([x, y])) * 50 / radius for ring in shape])


class Version:
    def __init__(self, collection: Location, device: str) -> None:
        self.searcher = Searcher(collection, device=device)
        self.collection = self.searcher.collection
        self.name = f"{self.collection.manifest.version}-{self.collection.manifest.created.timestamp():.6f}"
        self.waiting: tuple[Edit, ...] = ()
        """Edits that a later version will hold. Rows are shown as if this one did."""
        self.searching = threading.Lock()
        self._results: dict[object, Any] = {}
        self._locks = defaultdict[object, threading.Lock](threading.Lock)

    def once(self, work: Callable[[Any], _Result]) -> _Result:
        """Of the collection. It may take long, and one reckoning serves all who wait."""
        with self._locks[work]:
            if work not in self._results:
                self._results[work] = work(self.collection)
        result: _Result = self._results[work]
        return result

    @cached_property
    def corrections(self) -> list[Correction]:
        return read_corrections(self.collection.store, self.collection.manifest)

    @cached_property
    def _states(self) -> dict[str, State]:
        return {correction.edit: correction.state for correction in self.corrections}

    def holds(self, edit: Edit) -> bool:
        is_undone = all(self._states.get(name) == State.UNDONE for name in edit.undoes)
        return is_undone and (not edit.changes or edit.name in self._states)

    def changes(self) -> dict[int, Change]:
        """What the waiting edits will do, by id."""
        edits, found = self.waiting, defaultdict[int, Change](Change)
        undone = {name for edit in edits for name in edit.undoes}
        for identity, change in (item for edit in edits if edit.name not in undone for item in edit.changes.items()):
            found[identity] = found[identity].then(change)
        return dict(found)

    def shapes(self, positions: Array) -> list[Shape]:
        changes = self.changes()
        mended = (changes.get(identity, Change()).shape for identity in self.collection.ids[positions].tolist())
        pairs = zip(mended, self.collection.shapes(positions), strict=True)
        return [[np.array(ring, np.float32) for ring in new] if new else old for new, old in pairs]

    def rows(self, positions: Array) -> list[models.Row]:
        changes, rows = self.changes(), []
        for row, shape in zip(self.collection.rows(positions, _COLUMNS), self.shapes(positions), strict=True):
            if change := changes.get(row["id"]):
                row["label"] = row["label"] if change.label is None else change.label or None
                row["fields"] = {name: value for name, value in (row["fields"] | change.fields).items() if value}
                row |= {"excluded": bool(change.exclude), "confidence": 1.0 if change.shape else row["confidence"]}
            added = {"id": str(row["id"]), "outline": outline_of(shape), "caption": caption(row)}
            rows.append(models.Row.model_validate(row | added))
        return rows

    def matching(self, choice: models.Choice) -> tuple[Array, str | None]:
        """The positions, and why there are none."""
        chosen = Filter.parse(choice.where)
        positions = self.collection.matching(chosen) if chosen else np.arange(len(self.collection))
        if not len(positions):
            return positions, self.collection.why_none(chosen) if chosen else "the collection is empty"
        if words := choice.find.strip():
            positions = positions[self._having(words)[positions]]
        return positions, None if len(positions) else f"no name, label or field of these shapes has {words!r} in it"

    def _having(self, words: str) -> Array:
        def within(texts: pa.Array) -> Array:
            forms = {unicodedata.normalize(form, words) for form in ("NFC", "NFD")}
            found = [pc.match_substring(texts, form, ignore_case=True).fill_null(False) for form in forms]
            return np.asarray(np.any([one.to_numpy(zero_copy_only=False) for one in found], axis=0))

        table = self.collection.table(["member", "object_name", "label", "fields"])
        found = within(table["member"]) | within(table["object_name"]) | within(table["label"])
        start = 0
        for fields in table["fields"].chunks:
            owners = np.searchsorted(fields.offsets.to_numpy(), np.flatnonzero(within(fields.items)), "right") - 1
            found[start + owners[(owners >= 0) & (owners < len(fields))]] = True
            start += len(fields)
        return np.asarray(found)
