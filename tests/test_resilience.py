import errno
import os
import signal
import subprocess
import sys

import obstore
import psutil
import pytest
from helpers import COMMAND, assert_same_rows, failures, features, png, run, specimens, tar_of, wait_for, write
from obstore.exceptions import GenericError

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.storage import Folder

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

    for name in ("write", "create", "link"):
        monkeypatch.setattr(Folder, name, limited(getattr(Folder, name)))
    for writes in range(12):
        write(source, {"beast-0/0.png": png(2, writes)})
        room[0] = writes
        with pytest.raises(ShapebeamError, match="No space left"):
            shapebeam.reindex(out)
        room[0] = sys.maxsize
        assert len(shapebeam.Searcher(out).collection) == 6
        shapebeam.reindex(out)
        assert shapebeam.verify(out) == []
        assert shapebeam.search(out, source / "beast-0/0.png")[0].hits[0].score > 0.98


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
    put = obstore.put

    def refuse(*_):
        raise GenericError("Operation not permitted")

    monkeypatch.setattr(obstore, "copy", refuse)
    monkeypatch.setattr(obstore, "put", lambda *a, **o: refuse() if o["mode"] == "create" else put(*a, **o))
    shapebeam.ingest(pictures, tmp_path)
    assert_same_rows(tmp_path, collection)
    assert shapebeam.verify(tmp_path) == []
    with pytest.raises(FileExistsError):
        Folder(str(tmp_path)).create("report.json", b"")
