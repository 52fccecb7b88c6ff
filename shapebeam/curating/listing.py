"""A collection's corrections, for people to read."""

from typing import Any

from shapebeam.collection.corrections.journal import read_corrections
from shapebeam.collection.store import Store
from shapebeam.schemas.captions import caption
from shapebeam.schemas.corrections import Change


def in_words(change: Change) -> str:
    parts = [] if change.label is None else [f"label = {change.label}" if change.label else "no label"]
    parts += [f"{name} = {value}" if value else f"no {name}" for name, value in change.fields.items()]
    parts += ["new silhouette"] if change.shape else []
    parts += [] if change.exclude is None else ["excluded" if change.exclude else "included again"]
    return "; ".join(parts)


def listed_corrections(store: Store) -> list[dict[str, Any]]:
    """The oldest first."""
    return [
        {
            "edit": correction.edit,
            "made": correction.made,
            "state": str(correction.state),
            "id": correction.target.id,
            "source": correction.target.source,
            "shape": caption(dict(correction.target)),
            "change": in_words(correction.change),
        }
        for correction in read_corrections(store, store.current())
    ]
