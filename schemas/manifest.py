"""The records that name a collection's files. Paths are relative to the collection."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import model_validator

from shapebeam.schemas.reports import LabelReport, ShapeCounts
from shapebeam.schemas.settings import Frozen, Source
from shapebeam.schemas.tables import Failure

FORMAT = 2
KEEP_DAYS = 7.0


class StoredFile(Frozen):
    """Written once, and named after the hash of its bytes."""

    path: str
    size: int


class Part(StoredFile):
    """A Parquet file."""

    rows: int
    format: int = 1
    """The format that it was written in. A commit rewrites the table's older parts."""


class Register(Part):
    """The names and keys of many parts' rows."""

    parts: dict[str, int]
    """Each one's path and number of rows, in order."""


class Page(StoredFile):
    """The rows of some parts, laid out to be reached by id."""

    rows: int
    parts: tuple[str, ...]


class Shard(Frozen):
    index: StoredFile
    pages: tuple[Page, ...]
    kind: str
    recall: float
    """Measured at 10 hits against exact search, when it was built."""
    oversampling: int
    """Candidates that are rescored exactly, for each hit."""
    built: int
    """The rows that it had then."""

    @property
    def rows(self) -> int:
        return sum(page.rows for page in self.pages)

    @property
    def parts(self) -> list[str]:
        return [path for page in self.pages for path in page.parts]


class Recipe(Frozen):
    """What all the rows of a version are computed with."""

    model: str
    """The model's fingerprint, and its folder in `store/models/`."""
    descriptors: tuple[str, ...]
    views: int


class Manifest(Frozen):
    """One whole version of a collection."""

    format: int
    version: int
    created: datetime
    action: str
    recipe: Recipe
    index_memory: int | None = None
    keep_days: float = KEEP_DAYS
    sources: tuple[Source, ...]
    features: tuple[Part, ...]
    failures: Part
    ledger: tuple[Part, ...]
    shards: tuple[Shard, ...]
    labels: LabelReport
    shapes: ShapeCounts
    corrections: Part | None = None
    excluded: tuple[Part, ...] = ()
    """Rows that a correction hides. They follow their files and the recipe, so that they can come back."""
    registers: tuple[Register, ...] = ()
    consumed: tuple[str, ...] = ()
    """Pending receipts whose rows have been committed, and that may not be deleted yet."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("format") == 1 and "shapes" not in values:
            return values | {"shapes": {"extractions": {1: sum(part["rows"] for part in values["features"])}}}
        return values

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.features)

    def files(self) -> list[StoredFile]:
        shards = [file for shard in self.shards for file in (shard.index, *shard.pages)]
        tables = [*self.all_parts, self.failures, *self.ledger, *self.registers]
        return [*tables, *shards, *filter(None, [self.corrections])]

    @property
    def all_parts(self) -> tuple[Part, ...]:
        return *self.features, *self.excluded


class ReadFile(NamedTuple):
    """A file on storage, as it was when it was read."""

    source: str
    file: str
    stamp: str
    """Empty for an archive, since a batch may hold only some of it."""


class Receipt(Frozen):
    """What a worker leaves when it has finished a task. It says all that a commit needs."""

    part: Part | None = None
    postponed: tuple[Part, ...] = ()
    """Rows that still lack their descriptors and vectors, which the commit has all workers compute."""
    shard: Shard | None = None
    new_register: Register | None = None
    read: int = 0
    reused: int = 0
    unaccounted: int = 0
    """Files that were read, and gave neither a row nor a failure."""
    relabelled: int = 0
    uncatalogued: dict[str, int] = {}
    skipped: dict[str, int] = {}
    failures: tuple[Failure, ...] = ()
    sources: tuple[Source, ...] = ()
    """As they were when the rows were labelled."""
    stamps: tuple[ReadFile, ...] = ()
    """Only from a user's own pipeline. A job's plan has the stamps of what it reads."""
    recipe: Recipe | None = None
    model_location: str | None = None

    @property
    def parts(self) -> list[Part]:
        return [*filter(None, [self.part]), *self.postponed]

    def files(self) -> list[StoredFile]:
        shard = (self.shard.index, *self.shard.pages) if self.shard else ()
        return [*self.parts, *shard, *filter(None, [self.new_register])]
