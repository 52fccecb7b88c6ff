"""`prepare` against a plain Pillow script, and the SCN paper's counts."""

import io
import multiprocessing
import os
import tarfile
import time
from functools import partial
from pathlib import Path

import duckdb
from PIL import Image

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show


def counts(bench: Bench) -> None:
    for name, identical in (("mpeg7", False), ("mpeg7", True), ("swedish_leaf_outlines", False)):
        record = shapebeam.prepare(bench.collection(name), out := bench.fresh("views"), identical_only=identical)
        sides = {side: {count * 36 for count in counts[:-1]} for side, counts in record.shapes.items()}
        rows = f"read_parquet('{out}/t*/*.parquet', filename=true)"
        leaks = f"select 1 from {rows} group by image having count(distinct parse_dirpath(filename)) > 1"
        both = f"select count(*) from ({leaks})"
        figures = (duckdb.execute(query).fetchall()[0][0] for query in (f"select count(*) from {rows}", both))
        show(f"{name}, {identical=}: views a class; views, identical ones on both sides", sides, *figures)


def _with_pillow(archive: Path, out: Path, parts: int, part: int) -> None:
    with tarfile.open(archive) as tar:
        for number, member in enumerate(tar):
            if number % parts == part:
                image = Image.open(tar.extractfile(member) or io.BytesIO())
                (out / str(number)).mkdir(parents=True)
                for angle in range(0, 360, 10):
                    image.rotate(angle, expand=True).resize((64, 64)).save(out / f"{number}/{angle}.png")


def speed(bench: Bench) -> None:
    runs = {
        count: peak_memory(
            [*SHAPEBEAM, "prepare", bench.archive(count), "--out", bench.fresh("views"), "--runner", "dask"]
        )
        for count in (2000, 20_000)
    }
    show("Peak GB for 2,000 images and for 20,000", *(peak for peak, _ in runs.values()))
    out, cores, started = bench.fresh("views"), os.cpu_count() or 1, time.perf_counter()
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        pool.map(partial(_with_pillow, bench.archive(20_000), out, cores), range(cores))
    ours, theirs = runs[20_000][1], time.perf_counter() - started
    show("Views a second: prepare, Pillow, ratio", round(720_000 / ours), round(720_000 / theirs), theirs / ours)
    bench.fresh("views")


if __name__ == "__main__":
    main(counts, speed)
