"""Workers tell the driver that a task is done by leaving a small file, which works on any runner."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import xxhash

from shapebeam.base.storage import Folder
from shapebeam.schemas.manifest import Receipt

_PENDING = "store/receipts/pending"


class NamedByWork:
    """For a dataclass task: the same work has the same name, so a second run finds the first one's receipt."""

    @cached_property
    def name(self) -> str:
        return xxhash.xxh3_128_hexdigest(repr(self).encode())


@dataclass(frozen=True)
class Receipts:
    root: Folder
    folder: str = "store/receipts/runs"

    @property
    def are_pending(self) -> bool:
        return self.folder == _PENDING

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}.json"

    def leave(self, name: str, receipt: Receipt) -> None:
        self.root.write(self.path(name), receipt.model_dump_json(exclude_defaults=True).encode())

    def find(self, name: str) -> Receipt | None:
        """None unless the task is done and its files are still there."""
        try:
            receipt = Receipt.model_validate_json(self.root.read(self.path(name)))
        except (FileNotFoundError, ValueError):
            return None
        return receipt if all(self.root.exists(file.path) for file in receipt.files()) else None

    def find_each(self, names: Iterable[str]) -> list[Receipt | None]:
        return self.root.each(self.find, names)

    def names(self) -> list[str]:
        """The oldest first."""
        paths = sorted((file.modified, file.path) for file in self.root.files(f"{self.folder}/"))
        return [path.rpartition("/")[2].removesuffix(".json") for _, path in paths if path.endswith(".json")]


def pending(root: Folder) -> Receipts:
    """Those of users' own pipelines, which wait for `shapebeam.commit`."""
    return Receipts(root, _PENDING)
