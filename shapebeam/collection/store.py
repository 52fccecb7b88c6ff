"""A collection's `store/`: files that never change, and the manifests that name them."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.formats import check_format
from shapebeam.base.ownership import COLLECTION_MARK, require_free
from shapebeam.base.storage import Folder, Location, RangeReader, is_remote, locate
from shapebeam.model.files import CARD, ModelFiles
from shapebeam.schemas.manifest import FORMAT, Manifest, Part, StoredFile
from shapebeam.sources.kinds import readable

_MANIFESTS = "store/manifests/"
_READ_AHEAD = 8


def parquet_bytes(table: pa.Table) -> pa.Buffer:
    """Text is compressed. Floats are not, as they hardly shrink and would halve the speed."""
    text = [field.name for field in table.schema if field.type == pa.string()]
    sink = pa.BufferOutputStream()
    searched = [name for name in ("id", "source", "label") if name in table.column_names]
    pq.write_table(table, sink, use_dictionary=text, write_statistics=searched, compression=dict.fromkeys(text, "zstd"))
    return sink.getvalue()


@dataclass(frozen=True)
class Store(Folder):
    @classmethod
    def at(cls, collection: Location) -> "Store":
        location = locate(collection)
        if readable(location) != location:
            raise UsageError("a collection's path must be valid text")
        return cls(location)

    def is_claimed(self) -> bool:
        return self.exists(COLLECTION_MARK)

    def check_free(self) -> None:
        """Refuse a folder that holds anything but a collection."""
        if not self.is_claimed():
            require_free(self, "a shapebeam collection", COLLECTION_MARK)

    def claim(self) -> None:
        if not self.is_claimed():
            self.write(COLLECTION_MARK, json.dumps({"shapebeam": "collection"}).encode())

    def versions(self) -> list[int]:
        names = (re.fullmatch(r"(\d+)\.json", file.path.removeprefix(_MANIFESTS)) for file in self.files(_MANIFESTS))
        return sorted(int(name[1]) for name in names if name)

    @staticmethod
    def manifest_path(version: int) -> str:
        return f"{_MANIFESTS}{version:08}.json"

    def manifest(self, version: int) -> Manifest:
        data = self.read(self.manifest_path(version))
        try:
            check_format(data, FORMAT, self.location)
            return Manifest.model_validate_json(data)
        except ValueError:
            path = self / self.manifest_path(version)
            raise ShapebeamError(f"{path} is damaged; move it away to return to the version before") from None

    def latest(self) -> Manifest | None:
        return self.manifest(versions[-1]) if (versions := self.versions()) else None

    def current(self) -> Manifest:
        if manifest := self.latest():
            return manifest
        why = "no run has finished in it yet" if self.is_claimed() else "make one with `shapebeam ingest`"
        raise ShapebeamError(f"there is no collection at {self.location}: {why}")

    def keep_model(self, files: ModelFiles | None) -> None:
        if files and not (folder := Folder(self.model_folder(files.fingerprint))).exists(CARD):
            files.copy_to(folder)

    def model_folder(self, fingerprint: str) -> str:
        return self / f"store/models/{fingerprint}"

    def put(self, folder: str, suffix: str, data: Any) -> StoredFile:
        """Store a buffer under the hash of its bytes, so that doing a task twice does no harm."""
        path = f"store/{folder}/{xxhash.xxh3_128_hexdigest(data)}.{suffix}"
        self.write(path, data)
        return StoredFile(path=path, size=len(data))

    def put_table(self, folder: str, table: pa.Table) -> Part:
        stored = self.put(folder, "parquet", memoryview(parquet_bytes(table)).cast("B"))
        return Part(path=stored.path, size=stored.size, rows=len(table), format=FORMAT)

    def buffer(self, file: StoredFile) -> pa.Buffer:
        """The whole file. It is checked, or damage would pass into new files under hashes that fit it."""
        try:
            if is_remote(self.location):
                data = pa.py_buffer(self.read(file.path))
            else:
                with pa.memory_map(self / file.path) as mapped:
                    data = mapped.read_buffer()
        except FileNotFoundError:
            raise self._damaged(file) from None
        if not is_intact(file, data):
            raise self._damaged(file)
        return data

    def table(self, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
        try:
            with pa.BufferReader(self.buffer(part)) if columns is None else self._open(part) as file:
                parquet = pq.ParquetFile(file)
                if part.format == FORMAT:
                    return parquet.read(columns, use_threads=False)
                from shapebeam.collection.upgrade import read_format_1  # It needs Numba, which is slow to import.

                return read_format_1(parquet, columns)
        except (FileNotFoundError, pa.ArrowInvalid):
            raise self._damaged(part) from None

    def _open(self, part: Part) -> pa.NativeFile:
        if is_remote(self.location):
            return pa.PythonFile(RangeReader(self / part.path, part.size), "r")
        return pa.memory_map(self / part.path)

    def _damaged(self, file: StoredFile) -> ShapebeamError:
        return ShapebeamError(f"{self / file.path} is lost or damaged; run `shapebeam verify`")

    def tables(self, parts: Sequence[Part], columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """In order, with a few read ahead."""
        rest = iter(parts)
        with ThreadPoolExecutor(_READ_AHEAD if is_remote(self.location) else 2) as pool:
            while some := list(islice(rest, _READ_AHEAD)):
                yield from pool.map(lambda part: self.table(part, columns), some)


def is_intact(file: StoredFile, data: Any) -> bool:
    return xxhash.xxh3_128_hexdigest(data) == Path(file.path).stem
