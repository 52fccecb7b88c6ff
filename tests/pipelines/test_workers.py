"""How Dask's workers are set up."""

import os
import platform
import subprocess
import sys

import psutil
import pytest
from helpers import assert_same_rows, encoded, mask_of, photo, specimens, write

import shapebeam
from shapebeam.base.sharing import SETTING
from shapebeam.generated import generate


def test_workers_that_share_a_network_process_give_the_same_rows(tmp_path, monkeypatch):
    files = specimens(range(2), range(3)) | {"photo.png": encoded(photo(mask_of(generate(0, 0))))}
    shapebeam.ingest(source := write(tmp_path / "in", files), tmp_path / "alone", runner="local", device="cpu")
    monkeypatch.setenv(SETTING, "1")
    shared = set()

    def look(*_):
        children = psutil.Process().children(recursive=True)
        shared.update(child for child in children if "shapebeam.base.network_process" in command_of(child))

    shapebeam.ingest(source, tmp_path / "shared", runner="dask", workers=2, device="cpu", progress=look)
    assert len(shared) == 1
    assert_same_rows(tmp_path / "alone", tmp_path / "shared")


def command_of(process):
    return process.as_dict(["cmdline"])["cmdline"] or []


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_a_worker_keeps_its_freed_memory_despite_dasks_setting():
    code = """
import resource
from shapebeam.pipelines.engines.worker import on_ready_worker, this_process

for driver in (this_process(), ("another machine", 1)):
    on_ready_worker(None, driver)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(100):
        bytearray(b"x") * (1 << 20)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    settings = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536", "OMP_NUM_THREADS": "1"}
    as_started, set_up = map(int, subprocess.check_output([sys.executable, "-c", code], env=settings).split())
    assert set_up < as_started / 20
