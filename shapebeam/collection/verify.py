"""Checking a version's files against its manifest and each other."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.collection.index.pages import OpenPage
from shapebeam.collection.planning.database import Database
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.planning.ledger import Ledger
from shapebeam.collection.publishing import is_published_name, published
from shapebeam.collection.registers import Registers
from shapebeam.collection.store import Store, is_intact
from shapebeam.model.files import ModelFiles
from shapebeam.schemas.manifest import Manifest, Shard, StoredFile
from shapebeam.schemas.tables import vectors_of


class Finding(NamedTuple):
    path: str
    problem: str
    repairable: bool


def check(store: Store, manifest: Manifest) -> list[Finding]:
    findings = [
        Finding(file.path, problem, True) for file in manifest.files() if (problem := _damage(store, file.path, file))
    ]
    broken = {finding.path for finding in findings}
    if all(map(is_made_from_table, broken)):
        findings += _check_rows(store, manifest, broken)
        findings += _check_followed(store, manifest)
    try:
        whole = ModelFiles(store.model_folder(manifest.recipe.model)).fingerprint == manifest.recipe.model
    except ShapebeamError:
        whole = False
    if not whole:
        findings.append(Finding(f"store/models/{manifest.recipe.model}", "the model is lost or damaged", False))
    for folder, wanted in published(manifest).items():
        findings += [
            Finding(path, problem, True) for path, file in wanted.items() if (problem := _damage(store, path, file))
        ]
        extra = [file.path for file in store.files(f"{folder}/") if file.path not in wanted]
        findings += [
            Finding(path, "it is not part of the current version", is_published_name(path))
            for path in extra
            if "/." not in path
        ]
    return findings


def is_made_from_table(path: str) -> bool:
    return path.startswith(("store/shards/", "store/pages/", "store/registers/"))


def _check_followed(store: Store, manifest: Manifest) -> Iterator[Finding]:
    """A row whose file is not in the ledger would stay for ever, whatever became of the file."""
    with closing(Database()) as database:
        Inventory(database).add(manifest.features, Registers(store))
        stranded = Ledger(database, store, manifest.ledger).rows_unknown()
    if stranded:
        yield Finding(store.manifest_path(manifest.version), f"{stranded} rows are of no recorded file", True)


def _damage(store: Store, path: str, file: StoredFile) -> str | None:
    try:
        return None if is_intact(file, store.read(path)) else "it is damaged"
    except FileNotFoundError:
        return "it is lost"


def _check_rows(store: Store, manifest: Manifest, broken: set[str]) -> Iterator[Finding]:
    parts = {part.path: part for part in manifest.features if part.rows}
    name = store.manifest_path(manifest.version)
    if sorted(path for shard in manifest.shards for path in shard.parts) != sorted(parts):
        yield Finding(name, "its shards do not cover each part of the table once", False)
        return
    everything = [np.empty(0, np.int64)]
    for shard in manifest.shards:
        ids = []
        for page in shard.pages:
            table = pa.concat_tables(store.tables([parts[path] for path in page.parts], ["id", "embedding"]))
            ids.append(table["id"].to_numpy())
            if page.path not in broken:
                opened = OpenPage(pa.py_buffer(store.read(page.path)))
                vectors = vectors_of(table["embedding"])
                if not (np.array_equal(opened.ids, ids[-1]) and np.allclose(opened.vectors, vectors, atol=1e-3)):
                    yield Finding(page.path, "its rows are not the table's", True)
        everything += ids
        wanted = np.sort(np.concatenate(ids))
        if shard.index.path not in broken and not np.array_equal(_indexed_ids(store, shard), wanted):
            yield Finding(shard.index.path, "its ids are not the table's", True)
    if len(np.unique(np.concatenate(everything))) != manifest.rows:
        yield Finding(name, "the table has an id twice, or not as many rows as recorded", False)


def _indexed_ids(store: Store, shard: Shard) -> Array:
    import faiss
    from faiss.contrib.inspect_tools import get_invlist

    index = faiss.deserialize_index(np.frombuffer(store.read(shard.index.path), np.uint8))
    if shard.kind == "Flat":
        return np.sort(faiss.vector_to_array(index.id_map))
    inverted = faiss.extract_index_ivf(index)
    return np.sort(np.concatenate([get_invlist(inverted.invlists, i)[0] for i in range(inverted.nlist)]))
