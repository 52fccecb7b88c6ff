"""The driver's time and memory as a collection grows."""

import multiprocessing
import resource
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from unittest import mock

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, show
from benchmarks.made_up import linked_archives, making_rows_up
from shapebeam.collection.planning.changes import Changes
from shapebeam.collection.planning.database import Database
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.planning.ledger import Ledger
from shapebeam.collection.planning.overlaps import overlapping_roots
from shapebeam.collection.registers import Registers
from shapebeam.collection.store import Store
from shapebeam.pipelines.engines.on_dask import OnDask
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import EXTRACTION, ROWS
from shapebeam.sources.entries import Span
from shapebeam.sources.listing import File
from shapebeam.sources.scan import Scan
from shapebeam.stages.reuse import Known

_SOURCE, _PART = "/archive/photographs", 2000


def ingest(bench: Bench) -> None:
    for count in (10_000, 100_000):
        command = [*SHAPEBEAM, "ingest", bench.archive(count), "--out", bench.fresh("out"), "--runner", "dask"]
        driver, peak, busy = psutil.Popen(command, stderr=subprocess.DEVNULL), 0, 0.0
        while driver.poll() is None:
            with suppress(psutil.Error):
                peak, busy = max(peak, driver.memory_info().rss), sum(driver.cpu_times()[:2])
                driver.wait(0.1)
        show(f"The driver of {count:,} images: peak MB, seconds of one core", round(peak / 1e6), busy)


def ceiling(bench: Bench, count: int = 10_000_000) -> None:
    """Its processor time, with workers that list the archives and then only write the rows' names.

    It hands the work out as it would to 64 workers, however many there are.
    """
    source = linked_archives(bench.archive(20_000), bench.fresh("linked"), count // 20_000)
    started = time.process_time()
    with (
        making_rows_up(is_searchable=False),
        mock.patch.multiple(Runner, outpaces_driver=True, workers=64),
        mock.patch.object(OnDask, "workers", 64),
    ):
        report = shapebeam.ingest(source, bench.fresh("out"), runner="dask")
    each, peak = (time.process_time() - started) / report.rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    show(f"The driver of {report.rows:,} made-up images: ms an image, peak MB", 1000 * each, round(peak / 1000))
    bench.fresh("out")


def _files(count: int, night: int) -> Iterator[File]:
    for i in range(count):
        path = f"drawer/{i}.jpg"
        yield File(
            path, Span(f"{_SOURCE}/{path}", 9000), f"9000-{1_800_000_000_000_000_000 + i + night * (i % 100 == 0)}"
        )


def _parts(store: Store, numbers: range, night: int) -> list[Part]:
    parts = []
    for start in range(0, len(numbers), _PART):
        some = np.array(numbers[start : start + _PART])
        names = pc.binary_join_element_wise("drawer/", pa.array(some).cast(pa.string()), ".jpg", "")
        keys = {"id": some * 0x1E3779B97F4A7C15 & (2**63 - 1), "content_key": (some + night) * 0x3F58476D1CE4E5B9}
        columns = keys | {"source": [_SOURCE] * len(some), "file": names, "member": names}
        columns |= dict.fromkeys(("extraction", "repeat", "page", "object"), np.full(len(some), EXTRACTION, np.int32))
        parts.append(store.put_table("features", pa.table(columns, pa.schema(map(ROWS.field, columns)))))
    return parts


def _nights(store: Store, count: int) -> tuple[int, list[float]]:
    parts, stamps, times = list[Part](), tuple[Part, ...](), []
    for night, numbers in enumerate((range(count), range(0, count, 100))):
        new = _parts(store, numbers, night)
        database, scan, started = Database(), Scan(Source(location=_SOURCE, key="")), time.perf_counter()
        ledger, inventory = Ledger(database, store, stamps), Inventory(database)
        ledger.note(scan, _files(count, night))
        ledger.compare([scan], overlapping_roots([scan.source]), prune=True)
        assert sum(1 for _ in ledger.unread()) == len(numbers)
        inventory.add(parts, Registers(store))
        Known.of(store, inventory, [], store)
        changes = Changes(inventory, Registers(store), [[part] for part in new], [])
        assert sum(remnant.rows for remnant in changes.remnants()) == count
        assert changes.changed == night * len(numbers)
        parts, stamps = parts + new, ledger.save({})
        database.close()
        times.append(time.perf_counter() - started)
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000), times


def notes(bench: Bench) -> None:
    """Only the driver's own steps, for a first night and one with 1% changed, on made-up listings and rows."""
    for count in (1_000_000, 4_000_000, 16_000_000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak, times = pool.apply(_nights, (Store.at(bench.fresh("out")), count))
        show(f"Notes on {count:,} loose files: peak MB, seconds each night", peak, *times)


if __name__ == "__main__":
    main(ingest, ceiling, notes)
