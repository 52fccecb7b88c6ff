"""Making a version the current one, and clearing away what no version needs."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import PurePosixPath

from shapebeam.collection.receipts import pending
from shapebeam.collection.store import Store
from shapebeam.errors import ConflictError
from shapebeam.schemas.manifest import Manifest, StoredFile

KEEP_DAYS = 7.0
_STRAY_SECONDS = 7 * 24 * 3600  # A younger file that no manifest names may be a running job's.
_OURS = re.compile(r"\w+/[0-9a-f]{32}\.(parquet|faiss)(#\d+)?")
_SWEPT = ("features", "failures", "ledger", "shards", "pages", "receipts/runs", "spool")


def check_unchanged(store: Store, base: Manifest | None) -> None:
    if store.versions()[-1:] != ([base.version] if base else []):
        raise _conflict(store)


def _conflict(store: Store) -> ConflictError:
    return ConflictError(f"another run committed to {store.location} first; run this one again")


def commit(store: Store, base: Manifest | None, manifest: Manifest) -> None:
    """Of two writers that start from `base`, exactly one gets past this."""
    check_unchanged(store, base)  # The next number may have come and expired already.
    try:
        store.create(store.manifest_path(manifest.version), manifest.model_dump_json().encode())
    except FileExistsError:
        raise _conflict(store) from None


def published(manifest: Manifest) -> dict[str, dict[str, StoredFile]]:
    """For `features/`, `failures/` and `index/`, the stored file behind each path."""
    folders: dict[str, Sequence[StoredFile]] = {
        "features": manifest.features,
        "failures": [manifest.failures],
        "index": [shard.index for shard in manifest.shards],
    }
    return {
        folder: {f"{folder}/{PurePosixPath(file.path).name}": file for file in files}
        for folder, files in folders.items()
    }


def is_ours(path: str) -> bool:
    return bool(_OURS.fullmatch(path))


def publish(store: Store, manifest: Manifest) -> None:
    """Make the plain folders show the newest version, whatever state a killed run left them in."""
    while True:
        for folder, wanted in published(manifest).items():
            there = {file.path: file.size for file in store.files(f"{folder}/")}
            store.delete([path for path in there if path not in wanted and is_ours(path)])
            for path, file in wanted.items():
                if there.get(path) != file.size:
                    with suppress(FileNotFoundError):  # `verify` names what is lost.
                        store.link(file.path, path)
        if store.versions()[-1] == manifest.version:
            return
        manifest = store.current()


def tidy(store: Store, keep_days: float, spent: Sequence[str] = ()) -> None:
    """Drop expired versions, and the files that only they name or that were `spent` on the way to the newest."""
    versions = store.versions()
    written = {file.path: file.modified for file in store.files("store/manifests/")}
    limit = (datetime.now(UTC) - timedelta(days=keep_days)).timestamp()
    # A version is as old as its replacement. The one before the newest always stays.
    expired = [old for old, new in pairwise(versions[:-1]) if written.get(store.manifest_path(new), limit + 1) <= limit]
    receipts = {path for path in spent if path.startswith("store/receipts/")}
    store.delete(sorted(receipts))
    # A sweep reads every manifest, so the more there are, the fewer commits make one. What is missed turns stray.
    if versions[-1] % 2 ** max((len(versions) - len(expired)).bit_length() - 5, 0):
        return
    stray = [
        file.path
        for folder in _SWEPT
        for file in store.files(f"store/{folder}/")
        if file.modified < time.time() - _STRAY_SECONDS
    ]
    if not (expired or stray or set(spent) - receipts):
        return
    kept = _named(store, set(versions) - set(expired))
    waiting = filter(None, map(pending(store).find, pending(store).names()))
    kept |= {file.path for receipt in waiting for file in receipt.files()}
    dead = {*stray, *spent, *_named(store, expired)} - kept
    store.delete([store.manifest_path(version) for version in expired])
    store.delete(sorted(dead))


def _named(store: Store, versions: Iterable[int]) -> set[str]:
    paths, models = set[str](), set[str]()
    for manifest in map(store.manifest, versions):
        paths.update(file.path for file in manifest.files())
        models.add(manifest.recipe.model)
    return paths | {file.path for model in models for file in store.files(f"store/models/{model}/")}
