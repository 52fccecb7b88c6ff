"""Where corrections are kept. An edit is a small file at first, and the next commit adds it to the table."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa

from shapebeam.collection.store import Store, is_intact
from shapebeam.schemas.corrections import CORRECTIONS, Change, Correction, Edit
from shapebeam.schemas.manifest import Manifest, Part

_JOURNAL = "store/edits/"


def path_of(edit: Edit) -> str:
    return f"{_JOURNAL}{edit.name}.json"


def record(store: Store, changes: Mapping[int, Change], undoes: Sequence[str] = ()) -> Edit:
    """Once this returns, the edit outlasts a crash."""
    made = datetime.now(UTC)
    edit = Edit(name=f"{made:%y%m%d}-{secrets.token_hex(3)}", made=made, changes=dict(changes), undoes=tuple(undoes))
    store.write(path_of(edit), edit.model_dump_json(exclude_defaults=True).encode())
    return edit


def waiting_edits(store: Store) -> list[Edit]:
    """The oldest first. Some may be in the newest version already, if their commit did not get to delete them."""
    edits = []
    for file in store.files(_JOURNAL):
        if file.path.endswith(".json"):
            with suppress(FileNotFoundError):
                edits.append(Edit.model_validate_json(store.read(file.path)))
    return sorted(edits, key=lambda edit: edit.made)


def read_corrections(store: Store, manifest: Manifest | None) -> list[Correction]:
    if manifest is None or manifest.corrections is None:
        return []
    return list(map(Correction.model_validate, store.table(manifest.corrections).to_pylist(maps_as_pydicts="strict")))


def are_corrections_whole(store: Store, manifest: Manifest) -> bool:
    with suppress(FileNotFoundError):
        return manifest.corrections is None or is_intact(manifest.corrections, store.read(manifest.corrections.path))
    return False


def write_corrections(store: Store, corrections: Sequence[Correction]) -> Part | None:
    rows = [correction.model_dump() for correction in corrections]
    return store.put_table("corrections", pa.Table.from_pylist(rows, CORRECTIONS)) if rows else None
