"""The user's cache, for what is slow to fetch or work out again."""

import os
from collections.abc import Container
from pathlib import Path

import xxhash

from shapebeam.base.storage import Folder


def cache_folder(name: str, needed: Container[str]) -> Folder:
    """The folder of this name, cleared of the files that are no longer needed."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "shapebeam")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    cache = Folder(str(home / xxhash.xxh3_128_hexdigest(name.encode())))
    cache.delete([file.path for file in cache.files() if file.path.partition("#")[0] not in needed])
    return cache
