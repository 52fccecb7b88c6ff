"""A Dask cluster and an S3 server, both started here on loopback."""

import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from distributed import Security
from helpers import assert_each_view_once, assert_same_rows, png, specimens, tar_of, wait_for, write, zip_of

import shapebeam
from benchmarks.s3 import answers, free_port, local_s3
from shapebeam import ShapebeamError
from shapebeam.base import storage
from shapebeam.pipelines.engines.dask_runner import _Result


@pytest.fixture
def start():
    processes = []

    def launch(*arguments):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_with_mutual_tls_lists_and_reads_archives(start, tmp_path, cli):
    keys, port = Security.temporary(), free_port()
    write(tmp_path, {"cert.pem": keys.tls_ca_file, "key.pem": keys.tls_client_key})
    tls = [
        "--tls-ca-file",
        tmp_path / "cert.pem",
        "--tls-cert",
        tmp_path / "cert.pem",
        "--tls-key",
        tmp_path / "key.pem",
    ]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", *tls]
    start("dask", "scheduler", "--port", port, "--protocol", "tls", *local)
    wait_for(lambda: answers(port))
    for _ in range(2):
        start(
            "dask",
            "worker",
            f"tls://127.0.0.1:{port}",
            "--no-nanny",
            "--nthreads",
            1,
            "--local-directory",
            tmp_path / "dask",
            *local,
        )
    files = specimens(range(3), range(4)) | {"ballast.dat": np.random.default_rng(0).bytes(5 << 20), "bad.png": b""}
    source = write(tmp_path / "in", {"a.tgz": tar_of(files, "w:gz"), "b.zip": zip_of(files), "c.tar": tar_of(files)})
    arguments = (
        "--scheduler",
        f"tls://127.0.0.1:{port}",
        "--tls-ca",
        tmp_path / "cert.pem",
        "--tls-cert",
        tmp_path / "cert.pem",
        "--tls-key",
        tmp_path / "key.pem",
    )
    write(tmp_path, {"list.csv": "file,site\n0.png,north\n"})
    # Only the driver can open this path.
    catalogue = f"/proc/self/fd/{os.open(tmp_path / 'list.csv', os.O_RDONLY)}"
    arguments += "--labels", catalogue
    result = cli("ingest", source, "--out", tmp_path / "out", "--runner", "dask", *arguments, "--json")
    assert {name: json.loads(result.out)[name] for name in ("rows", "skipped", "failed")} == {
        "rows": 36,
        "skipped": {".dat": 3},
        "failed": {"empty_file": 3},
    }
    shapebeam.ingest(source, tmp_path / "local", labels=catalogue)
    assert_same_rows(tmp_path / "out", tmp_path / "local")


@pytest.mark.parametrize("mishap", ["no worker", "lost"])
def test_a_cluster_that_cannot_work_ends_the_run(mishap, start, pictures, tmp_path, monkeypatch):
    port = free_port()
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = start("dask", "scheduler", "--port", port, *local)
    wait_for(lambda: answers(port))
    if mishap == "lost":
        waiting = _Result.wait_until_finish
        monkeypatch.setattr(_Result, "wait_until_finish", lambda result: scheduler.kill() or waiting(result))
    else:
        monkeypatch.setattr("shapebeam.pipelines.engines.dask_runner.PATIENCE", 0.3)
    with pytest.raises(ShapebeamError, match=mishap):
        shapebeam.ingest(pictures, tmp_path, scheduler=f"tcp://127.0.0.1:{port}")


@pytest.fixture
def s3():
    with local_s3() as client:
        yield client


def test_sources_and_collections_on_s3(s3, tmp_path):
    some = specimens([0], range(3))
    files = {"a [1].zip": zip_of(some), "b.tgz": tar_of(some, "w:gz"), "c.tar": tar_of(some), "壺 100%/z.png": png(2)}
    for name, data in (files | {f"notes/{i}.doc": b"" for i in range(1005)}).items():
        s3.put_object(Bucket="bucket", Key=f"in/{name}", Body=data)
    s3.put_object(Bucket="bucket", Key="in/", Body=b"")  # As a web console makes a folder.
    report = shapebeam.ingest("s3://bucket/in/", out := "s3://bucket/in/out")
    assert (report.rows, report.skipped, report.failed) == (10, {".doc": 1005}, {})
    assert shapebeam.reindex(out).outcome == "unchanged"
    s3.delete_object(Bucket="bucket", Key="in/c.tar")
    assert shapebeam.reindex(out).removed == 3
    assert shapebeam.verify(out) == []
    (answer,) = shapebeam.search(out, "s3://bucket/in/*/*.png")
    assert (answer.hits[0].source, answer.hits[0].member) == ("s3://bucket/in", "壺 100%/z.png")
    for shard in s3.list_objects_v2(Bucket="bucket", Prefix="in/out/store/shards/")["Contents"]:
        s3.delete_object(Bucket="bucket", Key=shard["Key"])
    assert len(shapebeam.Searcher(out).collection) == 7  # From the cache.
    storage.Folder(out).create("report.json", storage.Folder(out).read("report.json"))  # A retry of our own.
    with pytest.raises(OSError, match="empty path segment"):
        storage.read_bytes("s3://bucket/in//a.png")
    with pytest.raises(FileExistsError):
        storage.Folder(out).create("report.json", b"")
    assert shapebeam.prepare(out, "s3://bucket/views", rotations=2).files["train"] == 1
    assert_each_view_once("s3://bucket/views")
    shapebeam.segment("s3://bucket/in", "s3://bucket/in/checked")
    assert shapebeam.reindex(out).outcome == "unchanged"
    assert len(list(shapebeam.ViewDataset("s3://bucket/views"))) == len(shapebeam.ViewDataset("s3://bucket/views"))


def test_an_outage_loses_nothing(s3, pictures, collection, tmp_path, monkeypatch):
    # With the usual ten retries, the test would spend most of a minute waiting.
    monkeypatch.setattr(storage, "from_url", partial(storage.from_url, retry_config={"max_retries": 2}))
    s3.put_object(Bucket="bucket", Key="in/a.png", Body=png(0))
    shapebeam.ingest("s3://bucket/in", tmp_path / "out")
    with pytest.raises(ShapebeamError, match="storage failed"):
        shapebeam.ingest(
            pictures, "s3://bucket/out", progress=lambda _, done, total: setattr(s3.relay, "down", done > 0)
        )
    report = shapebeam.reindex(tmp_path / "out")
    assert (report.rows, len(report.trouble)) == (1, 1)
    s3.relay.down = False
    shapebeam.ingest(pictures, "s3://bucket/out", runner="local")
    folder = storage.Folder("s3://bucket/out")
    write(tmp_path / "copy", {file.path: folder.read(file.path) for file in folder.files("features/")})
    assert_same_rows(tmp_path / "copy", collection)
