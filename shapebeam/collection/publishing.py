"""The plain folders such as `features/` and `index/`, which show the newest version to other programs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Manifest, StoredFile

_OURS = re.compile(r"\w+/[0-9a-f]{32}\.(parquet|faiss)(#\d+)?")


def published(manifest: Manifest) -> dict[str, dict[str, StoredFile]]:
    """For each plain folder, the stored file behind each path."""
    folders: dict[str, Sequence[StoredFile]] = {
        "features": manifest.features,
        "failures": [manifest.failures],
        "index": [shard.index for shard in manifest.shards],
        "corrections": list(filter(None, [manifest.corrections])),
    }
    return {
        folder: {f"{folder}/{PurePosixPath(file.path).name}": file for file in files}
        for folder, files in folders.items()
    }


def is_published_name(path: str) -> bool:
    return bool(_OURS.fullmatch(path))


def publish(store: Store, manifest: Manifest, anew: bool = False) -> None:
    """Make the plain folders show the newest version, whatever state a killed run left them in.

    Format 1 published hard links, which are replaced by copies when it is done `anew`.
    """
    while True:
        for folder, wanted in published(manifest).items():
            there = {file.path: file.size for file in store.files(f"{folder}/")}
            store.delete([path for path in there if path not in wanted and is_published_name(path)])
            lacking = [(file.path, path) for path, file in wanted.items() if anew or there.get(path) != file.size]
            store.each(partial(_copy, store), lacking)
        if store.versions()[-1] == manifest.version:
            return
        manifest = store.current()


def _copy(store: Store, paths: tuple[str, str]) -> None:
    with suppress(FileNotFoundError):  # `verify` names what is lost.
        store.copy(*paths)
