import errno
import os
import signal
import subprocess
import sys
from unittest import mock

import psutil
import pytest
from helpers import (
    COMMAND,
    assert_same_rows,
    failures,
    features,
    last_report,
    png,
    run,
    specimens,
    tar_of,
    wait_for,
    write,
)

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.base.reasons import Reason
from shapebeam.base.storage import Folder
from shapebeam.sources import units
from shapebeam.sources.entries import Problem
from shapebeam.stages.read import read_unit

# Any Python process with this on its path dies on reading the poison, as it would of a decoder's crash.
POISON = """
import os, PIL.Image
_open = PIL.Image.open
PIL.Image.open = lambda file, **options: os._exit(9) if file.getvalue() == b"poison" else _open(file, **options)
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    some = list(specimens(range(7), range(3)).values())
    return write(
        tmp_path_factory.mktemp("source"), {"a.tgz": tar_of({f"{i}.png": some[i % 21] for i in range(2100)}, "w:gz")}
    )


@pytest.fixture(scope="module")
def clean(source, tmp_path_factory):
    shapebeam.ingest(source, out := tmp_path_factory.mktemp("clean"), runner="local")
    return out


@pytest.mark.parametrize("victim", ["driver", "worker"])
def test_a_killed_run_keeps_its_work_and_loses_no_row(victim, source, clean, tmp_path):
    driver = psutil.Popen([*COMMAND, "ingest", source, "--out", tmp_path, "--runner", "dask", "--workers", "2"])
    wait_for(lambda: list(tmp_path.glob("store/receipts/runs/*.json")))
    family = driver.children(recursive=True)
    if victim == "worker":
        max(family, key=lambda process: process.pid).kill()
        assert driver.wait(120) == 0
    else:
        driver.kill()
        wait_for(lambda: not any(process.is_running() and process.status() != "zombie" for process in family))
        assert not (tmp_path / "features").exists()
        assert last_report(tmp_path)["outcome"] == "running"
        finished = {path: path.stat().st_ino for path in tmp_path.glob("store/features/*.parquet")}
        shapebeam.ingest(source, tmp_path, runner="local")
        assert any(path.exists() and path.stat().st_ino == inode for path, inode in finished.items())
    assert_same_rows(tmp_path, clean)
    assert shapebeam.verify(tmp_path) == []


def test_a_file_that_kills_its_worker_is_isolated(tmp_path):
    write(
        tmp_path,
        {"site/sitecustomize.py": POISON, "in/poison.png": b"poison"} | {f"in/{i}.png": png(i) for i in range(11)},
    )
    arguments = "ingest", tmp_path / "in", "--out", tmp_path / "out", "--workers", 2
    poisoned = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    # A job this small runs in the driver, which dies. The next run knows to use workers.
    assert [run(*arguments, env=poisoned).returncode for _ in range(2)] == [9, 0]
    assert len(features(tmp_path / "out")) == 11
    assert failures(tmp_path / "out")[["member", "code"]].values.tolist() == [["poison.png", "worker_died"]]
    assert shapebeam.reindex(tmp_path / "out", retry=True).failed == {"damaged_image": 1}


def test_a_disk_that_fills_at_any_write_leaves_a_whole_version(tmp_path, monkeypatch):
    source, out = write(tmp_path / "in", specimens(range(2), range(3))), tmp_path / "out"
    shapebeam.ingest(source, out)
    room = [0]

    def limited(method):
        def call(*arguments, **options):
            room[0] -= 1
            if room[0] < 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return method(*arguments, **options)

        return call

    for name in ("write", "create", "copy"):
        monkeypatch.setattr(Folder, name, limited(getattr(Folder, name)))
    outcomes = []
    for writes in range(22):
        write(source, {"beast-0/0.png": png(2, writes)})
        version, room[0] = shapebeam.status(out).version, writes
        try:
            outcomes.append(shapebeam.reindex(out).outcome)
        except ShapebeamError as error:
            assert "No space left" in str(error)
            outcomes.append("failed")
        room[0] = sys.maxsize
        assert shapebeam.status(out).version == version + (outcomes[-1] == "committed")
        assert not (out / "report.json").exists() or last_report(out)["outcome"] == outcomes[-1]
        assert len(shapebeam.Searcher(out).collection) == 6
        shapebeam.reindex(out)
        assert shapebeam.verify(out) == []
        assert shapebeam.search(out, source / "beast-0/0.png")[0].hits[0].score > 0.98
    assert set(outcomes) == {"failed", "committed"}


def test_watch_waits_for_whole_files_stops_on_a_signal_and_picks_up_again(tmp_path):
    source, out, data = tmp_path / "in", tmp_path / "out", tar_of(specimens([0], range(4)))
    source.mkdir()
    for expected in (4, 5):
        process = subprocess.Popen(
            [*COMMAND, "watch", source, "--out", out, "--json", "--settle", "3"], stdout=subprocess.PIPE, text=True
        )
        try:
            assert '"version"' in process.stdout.readline()
            if expected == 4:
                with (source / "slow.tar").open("wb", 0) as file:
                    for start in range(0, len(data), 1024):
                        file.write(data[start : start + 1024])
                        with pytest.raises(subprocess.TimeoutExpired):
                            process.wait(0.2)
            wait_for(lambda rows=expected: shapebeam.status(out).rows == rows)
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        write(source, {"later.png": png(1)})
    assert [(v.rows, v.failures) for v in shapebeam.status(out, history=True).history] == [(0, 0), (4, 0), (5, 0)]


def test_a_disk_without_hard_links_holds_a_collection(pictures, collection, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    shapebeam.ingest(pictures, tmp_path)
    assert_same_rows(tmp_path, collection)
    assert shapebeam.verify(tmp_path) == []
    with pytest.raises(FileExistsError):
        Folder(str(tmp_path)).create("report.json", b"")


def test_a_file_that_fails_a_service_is_isolated(tmp_path, monkeypatch):
    def fragile(unit):
        if any(entry.member == "poison.png" for entry in unit.entries):
            raise SystemError("the service lost a worker")
        return read_unit(unit)

    monkeypatch.setattr("shapebeam.sources.units.UNIT_FILES", 4)
    monkeypatch.setattr("shapebeam.pipelines.engines.service._WAVE", 1)
    monkeypatch.setattr("shapebeam.stages.read.read_unit", fragile)
    source = write(tmp_path / "in", {"poison.png": png(0)} | {f"{i}.png": png(i) for i in range(6)})
    service = {"runner": "FnApiRunner", "beam_options": ["--direct_running_mode=in_memory"]}
    report = shapebeam.ingest(source, tmp_path / "out", **service)
    assert report.rows == 6
    assert report.failed == {"worker_died": 1}
    with pytest.raises(SystemError):  # Where nothing has succeeded, the service's settings may be at fault.
        shapebeam.ingest(source / "poison.png", tmp_path / "alone", **service)


def test_watch_outlasts_a_storage_error(tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.pipelines.watch._PAUSE_AFTER_FAILURE", 0)
    reports = shapebeam.watch(write(tmp_path / "in", {"a.png": png(0)}), tmp_path / "out", settle=0, interval=0.01)
    assert next(reports).rows == 1
    write(tmp_path / "in", {"b.png": png(1)})
    with mock.patch.object(Folder, "create", side_effect=OSError("the disk is away")):
        assert "the disk is away" in next(reports).error
    assert next(reports).rows == 2
    reports.close()


def test_a_forked_child_writes_or_is_told_the_cure(tmp_path):
    script = """
import multiprocessing, shapebeam
shapebeam.ingest("in", "out")
shapebeam.ingest("more", "out")

def child():
    print(shapebeam.rollback("out").rows)
    try:
        shapebeam.ingest("more", "out")
    except shapebeam.ShapebeamError as error:
        print(error)

process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
"""
    write(tmp_path, {"in/a.png": png(0), "more/b.png": png(1)})
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True, timeout=90).splitlines()
    assert said[0] == "1"
    assert "get_context('spawn')" in said[1]


def test_an_outage_that_is_over_is_not_repeated(tmp_path, monkeypatch):
    def away(spans):
        return [Problem(Reason.UNREADABLE, "the disk is away")] * len(spans)

    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    source = write(tmp_path / "in", {"a.png": png(0)})
    with mock.patch.object(units, "_fetch_file", away), pytest.raises(KeyboardInterrupt):
        shapebeam.ingest(source, tmp_path / "out", progress=interrupt)
    assert shapebeam.ingest(source, tmp_path / "out").rows == 1

    monkeypatch.setattr("shapebeam.pipelines.watch._PAUSE_AFTER_FAILURE", 0)
    reports = shapebeam.watch(write(source, {"b.png": png(1)}), tmp_path / "out", settle=0, interval=0.01)
    with mock.patch.object(units, "_fetch_file", away):
        assert next(reports).failed == {"unreadable": 1}
    assert next(reports).rows == 2
    reports.close()
