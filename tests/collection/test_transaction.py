"""The commit point, what follows it, and writers that meet."""

import errno
import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import pytest
from helpers import features, last_report, png, specimens, wait_for, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.base.storage import Folder
from shapebeam.collection import leases, transaction
from shapebeam.collection.leases import Lease, Purpose
from shapebeam.collection.store import Store
from shapebeam.stages import extract


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in", specimens([0], range(3)))


@pytest.fixture
def out(source, tmp_path):
    """Three versions, of 3, 4 and 5 rows."""
    for extra in range(3):
        shapebeam.ingest(source, tmp_path / "out")
        write(source, {f"{extra}.png": png(1, extra)})
    return tmp_path / "out"


@pytest.mark.parametrize(("job", "rows"), [(shapebeam.rollback, 4), (shapebeam.reindex, 6)])
@pytest.mark.parametrize("errors", [1, 99])
def test_an_error_while_publishing_leaves_one_commit_truly_reported(job, rows, errors, out):
    copy, left = Folder.copy, [errors]

    def flaky(*arguments):
        left[0] -= 1
        if left[0] >= 0:
            raise OSError("the disk is away")
        copy(*arguments)

    with mock.patch.object(Folder, "copy", flaky):
        report = job(out)
    assert (report.outcome, report.version, report.rows) == ("committed", 4, rows)
    assert Store.at(out).versions() == [1, 2, 3, 4]
    assert bool(report.trouble) == (errors > 1)


def test_an_interrupt_just_after_the_commit_is_reported_as_a_commit(out):
    with mock.patch.object(transaction, "publish", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        shapebeam.reindex(out)
    assert last_report(out)["outcome"] == "committed"
    assert last_report(out)["version"] == 4


def test_a_run_says_that_it_is_running_until_it_ends(out):
    seen = set()
    shapebeam.reindex(out, progress=lambda *_: seen.add(bool(shapebeam.status(out).running_since)))
    assert seen == {True}
    assert shapebeam.status(out).running_since is None


def test_a_file_that_gives_neither_row_nor_failure_stops_the_commit(out):
    with mock.patch.object(extract, "_results", return_value=[]), pytest.raises(ShapebeamError, match="neither a row"):
        shapebeam.reindex(out)


def test_a_version_is_not_cleaned_away_while_a_rollback_returns_to_it(out):
    create = Folder.create
    rivals = [lambda: shapebeam.reindex(out, keep_days=0)]

    def late(*arguments):
        if rivals:
            rivals.pop()()
        create(*arguments)

    with mock.patch.object(Folder, "create", late):
        assert shapebeam.rollback(out, 1).rows == 3
    assert shapebeam.verify(out) == []
    assert len(features(out)) == 3


def test_a_job_waits_while_another_is_deleting(out):
    with ThreadPoolExecutor() as pool:
        with Lease(Store.at(out), Purpose.CLEANING):
            rollback = pool.submit(shapebeam.rollback, out, 1)
            wait_for(lambda: list(out.glob("store/leases/writing-*")))
            time.sleep(0.2)
            assert not rollback.done()
        assert rollback.result().rows == 3


def test_the_lease_of_a_killed_job_lapses(out, monkeypatch):
    monkeypatch.setattr(leases, "LIFE", 1.0)
    write(out, {"store/leases/cleaning-0": b"", "store/leases/turn-0": b""})
    assert shapebeam.rollback(out).rows == 4


def test_a_slow_job_gets_its_turn_beside_a_busy_one(out, tmp_path):
    stop = threading.Event()

    def busy():
        while not stop.is_set():
            shapebeam.rollback(out, 1)
            time.sleep(0.02)

    with ThreadPoolExecutor() as pool:
        rival = pool.submit(busy)
        try:
            report = shapebeam.reindex(out, progress=lambda *_: time.sleep(0.1))
        finally:
            stop.set()
        rival.result()
    assert report.outcome == "committed"
    assert shapebeam.verify(out) == []


@pytest.mark.parametrize("failing", range(12))
def test_a_listing_that_fails_is_not_taken_for_an_empty_folder(failing, out, monkeypatch):
    for path in out.glob("store/*/*.*"):
        os.utime(path, (0, 0))
    scandir, calls = os.scandir, itertools.count()

    def flaky(path):
        if "store/manifests" in str(path) and next(calls) == failing:
            raise OSError(errno.EIO, "Input/output error")
        return scandir(path)

    with mock.patch.object(os, "scandir", flaky), suppress(ShapebeamError):
        shapebeam.rollback(out)
    assert shapebeam.verify(out) == []
