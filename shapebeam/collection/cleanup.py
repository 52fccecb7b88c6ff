"""Deleting expired versions, and the files that no version needs."""

import time
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path

from shapebeam.base import disk
from shapebeam.base.storage import is_remote
from shapebeam.collection.leases import Lease, Purpose
from shapebeam.collection.receipts import pending
from shapebeam.collection.store import Store

_DAY = 24 * 3600
_STRAY_DAYS = 7  # A younger file that no manifest names may be the finished work of a run that was stopped.
_SWEPT = (
    *("features", "failures", "corrections", "ledger", "registers", "shards", "pages"),
    *("receipts/runs", "spool", "leases"),
)
_MANY_VERSIONS = 32


def clean_up(store: Store, keep_days: float, spent: Collection[str] = (), own: Lease | None = None) -> None:
    """`spent` are files that were made on the way to the newest version. Those that this skips, a later sweep deletes.

    Nothing is deleted while a job other than the one that holds `own` is writing, as it may depend on any file.
    """
    versions = store.versions()
    expired = _expired(store, versions, keep_days)
    if not sweep_is_due(versions[-1], len(versions) - len(expired)):
        return
    oldest = time.time() - _STRAY_DAYS * _DAY
    strays = [file.path for folder in _SWEPT for file in store.files(f"store/{folder}/") if file.modified < oldest]
    if not (expired or strays or spent):
        return
    with Lease(store, Purpose.CLEANING) as lease:
        if any(own is None or path != own.path for path in lease.others(Purpose.WRITING)):
            return
        kept = _named(store, {*versions, *store.versions()} - set(expired))
        waiting = filter(None, map(pending(store).find, pending(store).names()))
        kept |= {file.path for receipt in waiting for file in receipt.files()}
        dead = {*strays, *spent, *_named(store, expired)} - kept
        if not lease.has_lapsed:
            _delete_versions(store, expired)
            store.delete(sorted(dead))


def sweep_is_due(newest: int, kept: int) -> bool:
    """A sweep reads every kept manifest. So with 32 of them it runs on every other commit, with 64 on every fourth."""
    return newest % (1 << (kept // _MANY_VERSIONS).bit_length()) == 0


def _expired(store: Store, versions: list[int], keep_days: float) -> list[int]:
    """A version is as old as its replacement. The one before the newest always stays."""
    written = {file.path: file.modified for file in store.files("store/manifests/")}
    limit = time.time() - keep_days * _DAY
    return [old for old, new in pairwise(versions[:-1]) if written.get(store.manifest_path(new), limit + 1) <= limit]


def _delete_versions(store: Store, versions: list[int]) -> None:
    paths = [store.manifest_path(version) for version in versions]
    store.delete(paths)
    for path in () if is_remote(store.location) else paths:
        disk.remove_claim(Path(store / path))


def _named(store: Store, versions: Iterable[int]) -> set[str]:
    paths, models = set[str](), set[str]()
    for manifest in map(store.manifest, versions):
        paths.update(file.path for file in manifest.files())
        models.add(manifest.recipe.model)
    return paths | {file.path for model in models for file in store.files(f"store/models/{model}/")}
