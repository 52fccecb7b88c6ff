"""People's corrections, which are the one thing in a collection that cannot be computed again."""

from datetime import datetime
from enum import StrEnum

import pyarrow as pa

from shapebeam.schemas.settings import Frozen
from shapebeam.schemas.tables import RINGS, TEXT_MAP

Rings = list[list[tuple[float, float]]]


class State(StrEnum):
    APPLIED = "applied"
    UNDONE = "undone"
    PICTURE_CHANGED = "picture changed"
    """It is kept, and applies again if the earlier picture comes back."""
    SHAPE_MISSING = "shape missing"


class Change(Frozen):
    """What is None stays as it is. An empty text takes a label or a field away."""

    label: str | None = None
    fields: dict[str, str] = {}
    shape: Rings | None = None
    exclude: bool | None = None

    def then(self, later: "Change") -> "Change":
        given = {name: value for name in ("label", "shape", "exclude") if (value := getattr(later, name)) is not None}
        return self.model_copy(update=given | {"fields": self.fields | later.fields})


class Target(Frozen):
    """The shape that a correction is for, with what it takes to know it again under another name or number."""

    id: int
    source: str
    member: str
    page: int
    object: int
    object_name: str | None
    sha256: str
    box: list[float]
    twins: list[int] = []
    """The ids of the same content in other files. They were there before, so none is this shape renamed."""


class Correction(Frozen):
    edit: str
    """The same for corrections that were made together, and are undone together."""
    made: datetime
    target: Target
    change: Change
    state: State = State.APPLIED


class Edit(Frozen):
    """One action, as it waits in the journal for a commit: some corrections, or the undoing of earlier edits."""

    name: str
    made: datetime
    changes: dict[int, Change] = {}
    """By the ids that the shapes have now."""
    undoes: tuple[str, ...] = ()


_TARGET = {"id": pa.int64(), "source": pa.string(), "member": pa.string(), "page": pa.int32(), "object": pa.int32()}
_TARGET |= {"object_name": pa.string(), "sha256": pa.string(), "box": pa.list_(pa.float32())}
CORRECTIONS = pa.schema(
    {
        "edit": pa.string(),
        "made": pa.timestamp("us", "UTC"),
        "state": pa.string(),
        "target": pa.struct(_TARGET | {"twins": pa.list_(pa.int64())}),
        "change": pa.struct({"label": pa.string(), "fields": TEXT_MAP, "shape": RINGS, "exclude": pa.bool_()}),
    }
)
