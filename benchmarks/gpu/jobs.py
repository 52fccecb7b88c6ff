"""A worker on each core, feeding the processes that use the card: first the stages alone, and then `ingest`."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from benchmarks.common import SHAPEBEAM, timed
from benchmarks.gpu.inputs import AGREEMENT, low_cosine, mask, photo, published_model
from benchmarks.gpu.trial import Trial
from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.outputs import tar_bytes
from shapebeam.base.sharing import SETTING, run_network, share_networks
from shapebeam.descriptors import DEFAULTS
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.model.shared import worker_predictor
from shapebeam.schemas.model import VIEWS
from shapebeam.schemas.settings import Source
from shapebeam.sources.entries import Entry
from shapebeam.stages.batch import Batch
from shapebeam.stages.describe import describe, with_views
from shapebeam.stages.extract import extract

_PROCESSES = 2
_SAMPLE = 64  # Rows that are compared with the published network's.


class _Done(NamedTuple):
    rows: int
    sample: pa.Table
    processor_seconds: float
    worker: int
    has_context: bool
    network_process: int


def masks(trial: Trial) -> None:
    _stages(trial, "png", files=trial.size(512, 16), rounds=trial.size(6, 1))


def photos(trial: Trial) -> None:
    _stages(trial, "jpg", files=trial.size(32, 3), rounds=trial.size(4, 1))


def ingest(trial: Trial) -> None:
    for package in ("apache_beam", "distributed", "duckdb", "faiss"):
        import_module(package)
    with _workers(trial) as pool:
        files = list(pool.map(_file, range(trial.size(10_000, 40)), repeat("png"), chunksize=20))
    count, source, out = trial.size(200_000, 80), trial.folder / "masks.tar", trial.folder / "out"
    # Bytes after a picture's end make each file new to the collection.
    source.write_bytes(tar_bytes((f"{i}.png", files[i % len(files)] + b"%d" % i) for i in range(count)))
    options = "--runner", "dask", "--workers", _worker_count(trial), "--device", trial.device
    took = timed(*SHAPEBEAM, "ingest", source, "--out", out, *options)
    table = pq.read_table(out / "features", columns=["shape", "embedding"])
    trial.check("Rows", len(table), count, count)
    _check_vectors(trial, table.take(np.linspace(0, len(table) - 1, _SAMPLE, dtype=int)))
    trial.aim("Masks a second, for the whole command", count / took, 5000)


def _stages(trial: Trial, suffix: str, files: int, rounds: int) -> None:
    """From files in memory to Parquet in memory, which needs neither Beam nor Dask nor FAISS."""
    workers, fingerprint = _worker_count(trial), ModelFiles(GENERAL).fingerprint
    with _workers(trial) as pool:
        unit = list(pool.map(_file, range(files), repeat(suffix)))

        def run(units: int) -> list[_Done]:
            return list(pool.map(_rows, repeat(unit, units), repeat(suffix), repeat(fingerprint), repeat(trial.device)))

        done = run(workers)  # Loads the networks.
        started = time.perf_counter()
        timed_units = run(rounds * workers)
        took, count = time.perf_counter() - started, rounds * workers * files
    done += timed_units
    trial.check("Rows", sum(one.rows for one in timed_units), count, count)
    _check_vectors(trial, done[-1].sample)
    networks = {one.network_process for one in done}
    trial.check(f"Processes that ran the networks for {workers} workers", len(networks), 1, _PROCESSES)
    trial.check("Workers among those", len(networks & {one.worker for one in done}), most=0)
    trial.check("Workers with a CUDA context", len({one.worker for one in done if one.has_context}), most=0)
    trial.note("Files a second", count / took)
    trial.note("A worker's processor time a file, in ms", 1000 * sum(u.processor_seconds for u in timed_units) / count)


def _check_vectors(trial: Trial, rows: pa.Table) -> None:
    exact = published_model().embed(Shapes.from_arrow(rows["shape"])).embedding
    trial.check("Low cosine of the embedding", low_cosine(np.array(rows["embedding"].to_pylist()), exact), AGREEMENT)


def _worker_count(trial: Trial) -> int:
    return trial.size(len(os.sched_getaffinity(0)), _PROCESSES + 1)


@contextmanager
def _workers(trial: Trial) -> Iterator[ProcessPoolExecutor]:
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
    if trial.device == "cpu":  # Unless this is set, workers share only a card.
        os.environ[SETTING] = str(_PROCESSES)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(_worker_count(trial), context, _set_up, (str(trial.folder),)) as pool:
        yield pool


def _set_up(scratch: str) -> None:
    keep_freed_memory()
    cv2.setNumThreads(1)
    share_networks(scratch)


def _file(number: int, suffix: str) -> bytes:
    return cv2.imencode(f".{suffix}", mask(number) if suffix == "png" else photo(number))[1].tobytes()


def _rows(files: list[bytes], suffix: str, fingerprint: str, device: str) -> _Done:
    started, source = time.process_time(), Source(location="", key="")
    entries = tuple(Entry(source, "", "", f"{i}.{suffix}", data) for i, data in enumerate(files))
    batch = with_views(describe(extract(Batch("", entries, sources=(source,)), device), DEFAULTS), VIEWS)
    assert batch.views
    table = batch.with_columns(worker_predictor(GENERAL, fingerprint, device).columns(batch.shapes, batch.views)).table
    pq.write_table(table, pa.BufferOutputStream())
    sample = table.select(["shape", "embedding"]).take(np.arange(min(_SAMPLE, len(table))))
    spent = time.process_time() - started
    return _Done(len(table), sample, spent, os.getpid(), torch.cuda.is_initialized(), run_network(_process, device))


def _process(device: str) -> int:
    return os.getpid()
