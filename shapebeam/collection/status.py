"""A summary of a collection, from its manifest."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Any, overload

import pyarrow as pa

from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location
from shapebeam.collection.corrections.journal import waiting_edits
from shapebeam.collection.store import Store
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.manifest import Recipe
from shapebeam.schemas.reports import LAST_SUCCESS, REPORT, LabelReport, Report
from shapebeam.schemas.settings import Frozen
from shapebeam.schemas.tables import DOUBTFUL, ROWS


class Version(Frozen):
    version: int
    created: datetime
    action: str
    rows: int
    failures: int


class ShardStatus(Frozen):
    kind: str
    rows: int
    bytes: int
    recall: float


class Status(Version):
    format: int
    bytes: int
    recipe: Recipe
    sources: tuple[str, ...]
    options: dict[str, dict[str, Any]]
    """Those that a source is read with, where they are not the defaults."""
    failed: dict[str, int]
    labels: LabelReport
    older: int
    """Rows that an earlier extraction cut out."""
    units: dict[str, int]
    without_scale: int
    corrections: dict[str, int]
    waiting_edits: int
    """Edits that no commit has taken yet."""
    shards: tuple[ShardStatus, ...]
    last_success: datetime
    """When the last run that did not fail started, whether or not it found anything to change."""
    last_error: str | None
    """Why the last run failed, if it did."""
    running_since: datetime | None
    """When the last run started, if it has not ended or was killed."""
    keep_days: float
    history: tuple[Version, ...]


@overload
def status(collection: Location, history: bool = False) -> Status: ...
@overload
def status(collection: Location, *, doubtful: bool = False, failures: bool = False) -> pa.Table: ...
def status(
    collection: Location, history: bool = False, *, doubtful: bool = False, failures: bool = False
) -> Status | pa.Table:
    """Summarise a collection and, with `history`, each version that it can be rolled back to.

    With `doubtful` or `failures`, the result is a table of the doubtful silhouettes or the files that gave no shape.
    """
    store = Store.at(collection)
    if doubtful and failures:
        raise UsageError("give --doubtful or --failures, not both")
    if doubtful:
        return _doubtful(store)
    if failures:
        return store.table(store.current().failures, ["member", "code", "reason", "source"])
    return _summary(store, history)


def _summary(store: Store, history: bool) -> Status:
    manifest = store.current()
    versions = [
        Version(
            version=kept.version, created=kept.created, action=kept.action, rows=kept.rows, failures=kept.failures.rows
        )
        for kept in (map(store.manifest, store.versions()) if history else [manifest])
    ]
    success, last = _report(store, LAST_SUCCESS), _report(store, REPORT)
    return Status(
        **dict(versions[-1]),
        format=manifest.format,
        bytes=sum(file.size for file in manifest.files()),
        recipe=manifest.recipe,
        sources=tuple(source.location for source in manifest.sources),
        options={source.location: source.options for source in manifest.sources if source.options},
        failed=Counter(store.table(manifest.failures, ["code"])["code"].to_pylist()),
        labels=manifest.labels,
        waiting_edits=len(waiting_edits(store)),
        **manifest.shapes.summary(),
        shards=tuple(
            ShardStatus(kind=s.kind, rows=s.rows, bytes=s.index.size, recall=s.recall) for s in manifest.shards
        ),
        last_success=success.started if success else manifest.created,
        last_error=last.error if last else None,
        running_since=last.started if last and last.outcome == "running" else None,
        keep_days=manifest.keep_days,
        history=tuple(versions) if history else (),
    )


def _report(store: Store, path: str) -> Report | None:
    with suppress(FileNotFoundError, ValueError):
        return Report.model_validate_json(store.read(path))
    return None


def _doubtful(store: Store) -> pa.Table:
    """The least confident first."""
    columns = ["confidence", "method", *PLACE, "source"]
    tables = store.tables(store.current().features, columns)
    doubtful = [table.filter(table["confidence"].to_numpy() < DOUBTFUL) for table in tables]
    table = pa.concat_tables(doubtful) if doubtful else ROWS.empty_table().select(columns)
    rounded = pa.array(table["confidence"].to_numpy().astype(float).round(2))
    return table.set_column(0, "confidence", rounded).sort_by("confidence")
