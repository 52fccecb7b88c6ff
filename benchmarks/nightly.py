"""What a night costs, how soon `watch` answers, and whether killed runs lose anything."""

import io
import json
import os
import resource
import shutil
import subprocess
import tarfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show, timed
from benchmarks.made_up import linked_archives, making_rows_up
from benchmarks.s3 import local_s3
from shapebeam.base.outputs import tar_bytes
from shapebeam.base.storage import Location
from shapebeam.collection.store import Store
from shapebeam.schemas.tables import vectors_of


def _files(archive: Path, count: int) -> list[tuple[str, bytes]]:
    with tarfile.open(archive) as tar:
        return [(member.name, (tar.extractfile(member) or io.BytesIO()).read()) for member in islice(tar, count)]


def loose(bench: Bench) -> None:
    folder, out = bench.fresh("loose"), bench.fresh("loose-out")
    for name, data in _files(bench.archive(100_000), 100_000):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    full = timed(*SHAPEBEAM, "ingest", folder, "--out", out)
    show("100,000 loose images: a full run, nothing changed", full, timed(*SHAPEBEAM, "reindex", out))
    paths, others = sorted(folder.rglob("*.png")), iter(_files(bench.archive(2000), 2000))
    for title, changed in (("in one place", paths[50_000:51_000]), ("scattered", paths[::100])):
        for path, (_, data) in zip(changed, others, strict=False):
            path.write_bytes(data + b"\0")  # So that it is no copy of an image that is known.
        os.sync()  # Or the run would wait for the changes above to reach the disk.
        took = timed(*SHAPEBEAM, "reindex", out)
        show(f"  1% changed {title}: seconds, percent of a full run", took, 100 * took / full)
    for title, changed in (("first", paths[10_001:11_001]), ("warm", paths[70_001:71_001])):
        for path in changed:
            path.write_bytes(path.read_bytes() + b"\0")
        os.sync()
        took = shapebeam.reindex(out).seconds["total"]
        show(f"  1% in one place, by the function, {title}: seconds, percent", took, 100 * took / full)


def tiny_archives(bench: Bench) -> None:
    folder, out = bench.fresh("tars"), bench.fresh("tars-out")
    folder.mkdir()
    for i, file in enumerate(_files(bench.archive(20_000), 20_000)):
        (folder / f"{i}.tar").write_bytes(tar_bytes([file]))
    show(
        "20,000 tars: a full run, nothing changed",
        timed(*SHAPEBEAM, "ingest", folder, "--out", out),
        timed(*SHAPEBEAM, "reindex", out),
    )


def watch(bench: Bench) -> None:
    (folder := bench.fresh("inbox")).mkdir()
    delays = _arrivals(bench, folder, bench.fresh("inbox-out"))
    show("watch, from an archive of 20 to a hit: median, most", float(np.median(delays)), max(delays))


def _arrivals(bench: Bench, folder: Path, out: Path) -> list[float]:
    files, query, delays = _files(bench.archive(2000), 100), bench.work / "query.png", []
    with subprocess.Popen(
        [*SHAPEBEAM, "watch", folder, "--out", out, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        process.stdout.readline()
        query.write_bytes(files[0][1])
        shapebeam.search(out, query)
        for i in range(5):
            query.write_bytes(files[20 * i][1])
            started = time.perf_counter()
            (folder / f"{i}.tar").write_bytes(tar_bytes(files[20 * i :][:20]))
            while not json.loads(process.stdout.readline())["added"]:
                continue
            assert shapebeam.search(out, query)[0].hits[0].member == f"{i}.tar/{files[20 * i][0]}"
            delays.append(time.perf_counter() - started)
        process.terminate()
    return delays


def large(bench: Bench) -> None:
    """The same real changes to a small and a large collection of made-up rows, from archives of 1,000."""
    files = _files(bench.archive(2000), 1000)
    for count in (10_000, 1_000_000):
        folder = linked_archives(bench.archive(1000), bench.fresh("linked"), count // 1000)
        with making_rows_up(is_searchable=True):
            shapebeam.ingest(folder, out := bench.fresh("large-out"))
        os.sync()
        arrival, nights = float(np.median(_arrivals(bench, folder, out))), []
        for night in range(1, 4):
            (folder / f"{night:05}.tar").rename(bench.work / "changed.tar")
            (folder / f"{night:05}.tar").write_bytes(tar_bytes([(name, data + bytes(night)) for name, data in files]))
            nights.append(timed(*SHAPEBEAM, "reindex", out, "--allow-drop"))
        show(f"{count:,} rows: a watch arrival, a night with 1,000 changes", arrival, float(np.median(nights)))


def large_and_loose(bench: Bench) -> None:
    """As `large`, from loose files in folders of 1,000."""
    files, originals = _files(bench.archive(2000), 1000), bench.fresh("originals")
    originals.mkdir()
    for number, (_, data) in enumerate(files):
        (originals / f"{number}.png").write_bytes(data)
    for count in (10_000, 1_000_000):
        folder, out = bench.fresh("linked"), bench.fresh("large-out")
        paths = [folder / f"{i // 1000:04}/{i % 1000:03}.png" for i in range(count)]
        for i, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(originals / f"{i % 1000}.png")
        with making_rows_up(is_searchable=True):
            shapebeam.ingest(folder, out)
        nights = []
        for night, changed in enumerate([[], paths[5000:6000], paths[:: count // 1000]]):
            for path, (_, data) in zip(changed, files, strict=False):
                path.unlink()
                path.write_bytes(data + bytes(night))
            os.sync()
            nights.append(timed(*SHAPEBEAM, "reindex", out))
        show(f"{count:,} loose files: no change, 1,000 in one place, scattered", *nights)


def _check_same(collection: Location, clean: Location) -> None:
    ours, theirs = (
        pa.concat_tables(store.tables(store.current().features)).sort_by("id")
        for store in map(Store.at, (collection, clean))
    )
    assert ours.select(["id", "member"]).equals(theirs.select(["id", "member"])) and not shapebeam.verify(collection)
    assert np.allclose(vectors_of(ours["embedding"]), vectors_of(theirs["embedding"]), atol=0.002)


def kills(bench: Bench) -> None:
    """Each job is killed at random moments, driver or worker, and run again until it finishes."""
    rng, source, killed, jobs = np.random.default_rng(0), bench.archive(2000), 0, 0
    command = [*SHAPEBEAM, "ingest", str(source), "--runner", "dask", "--workers", "2", "--out"]
    span = timed(*command, bench.fresh("clean"))
    while killed < 50:
        out, jobs = bench.fresh("killed"), jobs + 1
        while True:
            driver = psutil.Popen([*command, str(out)], stderr=subprocess.DEVNULL)
            with suppress(psutil.TimeoutExpired):
                driver.wait(rng.uniform(0.3, 1) * span)
            with suppress(psutil.Error):
                while driver.poll() is None:
                    family = sorted(driver.children(recursive=True), key=lambda process: process.pid)
                    (family[-rng.integers(1, 3)] if len(family) > 3 and rng.random() < 0.6 else driver).kill()
                    killed += 1
                    with suppress(psutil.TimeoutExpired):
                        driver.wait(rng.uniform(0, 0.4) * span)
            if driver.wait() == 0:
                break
        _check_same(out, bench.work / "clean")
        shutil.rmtree(out)
    show("Kills, and jobs that all ended with the rows of a clean run", killed, jobs)


def mishaps(bench: Bench) -> None:
    """A limit on the size of files stands in for a full disk: the kernel cuts a write short. S3 is cut off for real."""
    source, stopped = bench.archive(2000), Counter[str]()
    shapebeam.ingest(source, clean := bench.fresh("clean"))
    for size in (1 << 10, 1 << 20, 3 << 20):
        command = [*SHAPEBEAM, "ingest", str(source), "--out", str(out := bench.fresh("killed"))]
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        stopped["full disks"] += subprocess.run(command, preexec_fn=limit, capture_output=True).returncode == 1
        timed(*command)
        _check_same(out, clean)
    with local_s3() as s3:
        for stage, after in (("Reading", 0), ("Reading", 1), ("Indexing", 0), ("Indexing", 1)):

            def cut(now: str, done: int, _: int, moment: tuple[str, int] = (stage, after)) -> None:
                s3.relay.down |= now == moment[0] and done >= moment[1]

            try:
                shapebeam.ingest(source, url := f"s3://bucket/{stage}-{after}", progress=cut, runner="local")
            except shapebeam.ShapebeamError:
                stopped["outages"] += 1
            s3.relay.down = False
            shapebeam.ingest(source, url, runner="local")
            _check_same(url, clean)
    show("Runs stopped, whose reruns all gave the rows of a clean run", dict(stopped))


def catalogue(bench: Bench) -> None:
    """A long catalogue in which every file has the same name, in a folder of its own."""
    source, out = bench.fresh("in"), bench.fresh("out")
    with tarfile.open(bench.archive(2000)) as tar:
        for number, member in enumerate(tar):
            (source / f"specimen{number}").mkdir(parents=True)
            (source / f"specimen{number}/front.png").write_bytes((tar.extractfile(member) or io.BytesIO()).read())
    lines = (f"specimen{i}/front.png,class {i % 50},site {i % 7},{i / 10}\n" for i in range(200_000))
    (listed := bench.work / "catalogue.csv").write_text("file,label,site,depth\n" + "".join(lines))
    show("2,000 images without a catalogue: GB, seconds", *peak_memory([*SHAPEBEAM, "ingest", source, "--out", out]))
    labelling = [*SHAPEBEAM, "ingest", source, "--out", out, "--labels", listed]
    show("Labelling them from 200,000 lines", *peak_memory(labelling))
    show("A night without changes", *peak_memory([*SHAPEBEAM, "reindex", out]))


if __name__ == "__main__":
    main(loose, tiny_archives, watch, large, large_and_loose, kills, mishaps, catalogue)
