"""Every command, its Python function and each HTTP route, and each kind of source."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, served, show, timed
from benchmarks.duplicates import made_up_collection
from benchmarks.s3 import local_s3
from shapebeam.base.outputs import png_bytes, tar_bytes
from shapebeam.descriptors import DEFAULTS, REGISTRY
from shapebeam.generated import generate, species_name
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape

SIZES = 100, 10_000
_ROUTES = ["status", "search", "shapes", "shapes?where=confidence<0.5", "shapes/{id}/similar", "shapes/{id}/picture"]
_ROUTES += ["state", "labels", "shapes?find=77", "shapes/{id}", "failures", "doubtful", "suggestions", "corrections"]
_ROUTES += ["morphospace", "duplicates", "review"]
_Call = tuple[str, list[Path], dict[str, Any]]


def _shapes(count: int) -> Iterator[tuple[str, Shape]]:
    """Twenty species that no other benchmark or test has."""
    for i in range(count):
        yield f"{species_name(700_000 + i % 20)}/{i}", generate(700_000 + i % 20, i // 20, 200)


def _pictures(bench: Bench, count: int) -> Path:
    if not (folder := bench.work / f"pictures-{count}").exists():
        for name, shape in _shapes(count):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.png").write_bytes(png_bytes(Image.fromarray(portrait(shape, 320, 16) > 127)))
    return folder


def _collection(bench: Bench, count: int) -> Path:
    shapebeam.ingest(_pictures(bench, count), out := bench.work / f"shapes-{count}")
    return out


def _calls(bench: Bench, count: int) -> Iterator[_Call]:
    source, few, out = _pictures(bench, count), _pictures(bench, SIZES[0]), bench.fresh("each")
    shapes, model, link = out / "shapes", out / "model", out / "link"
    yield "ingest", [source], {"out": shapes}
    yield from ((name, [shapes], {}) for name in ("reindex", "status", "verify"))
    yield from (("search", [shapes, few], {"rank": rank}) for rank in ("vector", "match", "diffusion"))
    yield from ((name, [shapes], {"out": out / name}) for name in ("duplicates", "cluster"))
    yield "review", [shapes], {}
    yield "export", [shapes], {"out": out / "shapes.xlsx"}
    yield "correct", [shapes, out / "shapes.xlsx"], {}
    yield "train", [shapes], {"out": model}
    yield from (("evaluate", [shapes], {"task": task}) for task in ("retrieval", "classification"))
    yield "classify", [model, source], {"out": out / "labels.parquet"}
    yield "segment", [source], {"out": out / "masks"}
    yield "prepare", [shapes], {"out": out / "views"}
    link.symlink_to(source)
    yield "move", [shapes, source, link], {}
    yield "forget", [shapes, link], {}
    yield "rollback", [shapes], {}


def commands(bench: Bench) -> None:
    """A command is a whole process. A function is called in this one, which has made its imports."""
    rows: dict[str, list[float]] = {}
    for count in SIZES:
        _collection(bench, SIZES[0])
        for as_function in (False, True):
            for name, arguments, options in _calls(bench, count):
                started = time.perf_counter()
                if as_function:
                    getattr(shapebeam, name)(*arguments, **options)
                else:
                    timed(*SHAPEBEAM, name, *arguments, *(f"--{key}={value}" for key, value in options.items()))
                title = " ".join([name, *(value for value in options.values() if isinstance(value, str))])
                rows.setdefault(title, []).append(round(time.perf_counter() - started, 2))
    for title, times in rows.items():
        show(f"{title}: command and function on {SIZES[0]}, and on {SIZES[1]:,}", *times)


def routes(bench: Bench) -> None:
    collections = [*(_collection(bench, count) for count in SIZES), made_up_collection(bench, 1_000_000, 20)]
    uploads = [path.read_bytes() for path in sorted(_pictures(bench, SIZES[0]).rglob("*.png"))]
    rows: dict[str, list[str]] = {}
    for collection in collections:
        with served(collection) as (client, _):
            ids = [row["id"] for row in client.get("api/shapes").json()["rows"]]
            for path in ["", "health", *(f"api/{name}" for name in _ROUTES)]:
                times = []
                for identity, upload in zip(ids[:12], uploads, strict=False):
                    method, body = ("POST", upload) if path.startswith("api/search") else ("GET", None)
                    answer = client.request(method, path.format(id=identity), content=body).raise_for_status()
                    times.append(1000 * answer.elapsed.total_seconds())
                rows.setdefault(path, []).append(f"{times[0]:.0f}/{np.median(times[1:]):.0f}")
    for path, figures in rows.items():
        show(f"/{path}: ms at first/later, by size", *figures)


def _ingest(bench: Bench, title: str, source: object, out: object = None) -> None:
    os.sync()
    show(f"{title}: seconds", timed(*SHAPEBEAM, "ingest", source, "--out", out or bench.fresh("out")))


def outlines(bench: Bench) -> None:
    """Of about 200 points each."""
    folder, rings = bench.fresh("outlines"), [shape[0].tolist() for _, shape in _shapes(SIZES[1])]
    (folder / "loose").mkdir(parents=True)
    for i, ring in enumerate(rings):
        (folder / f"loose/{i}.csv").write_text("x,y\n" + "".join(f"{x:.4f},{y:.4f}\n" for x, y in ring))
    lines = (f"s{i},{x:.4f},{y:.4f}\n" for i, ring in enumerate(rings) for x, y in ring)
    (folder / "long.csv").write_text("id,x,y\n" + "".join(lines))
    specimens = (f"LM={len(ring)}\n" + "".join(f"{x:.4f} {y:.4f}\n" for x, y in ring) for ring in rings)
    (folder / "all.tps").write_text("".join(specimens))
    _ingest(bench, f"{SIZES[1]:,} pictures", _pictures(bench, SIZES[1]))
    for name in ("loose", "long.csv", "all.tps"):
        _ingest(bench, f"As many outlines, {name}", folder / name)


def s3(bench: Bench) -> None:
    """The server is moto's, in Python, and shares the cores."""
    files = [
        (f"{path.parent.name}/{path.name}", path.read_bytes()) for path in _pictures(bench, SIZES[1]).rglob("*.png")
    ]
    (archive := bench.work / "pictures.tar").write_bytes(tar_bytes(files))
    with local_s3() as client, ThreadPoolExecutor(4) as pool:
        client.upload_file(str(archive), "bucket", "a.tar")
        list(pool.map(lambda file: client.put_object(Bucket="bucket", Key=f"in/{file[0]}", Body=file[1]), files[:2000]))
        _ingest(bench, f"A tar of {SIZES[1]:,}, on disk", archive)
        _ingest(bench, "The same from S3 to S3", "s3://bucket/a.tar", "s3://bucket/out")
        _ingest(bench, "2,000 objects from S3", "s3://bucket/in")
        os.environ["XDG_CACHE_HOME"] = str(bench.fresh("cache"))
        query = next(_pictures(bench, SIZES[0]).rglob("*.png"))
        for title, *arguments in (("reindex",), ("status",), ("verify",), ("search", query), ("search", query)):
            show(f"{title} on S3: seconds", timed(*SHAPEBEAM, title, "s3://bucket/out", *arguments))


def descriptors(bench: Bench) -> None:
    shapebeam.ingest(_pictures(bench, SIZES[1]), out := bench.fresh("out"))
    for name in (name for name in REGISTRY if name not in DEFAULTS):
        took = timed(*SHAPEBEAM, "reindex", out, "--descriptors", name, "--keep-days", 0)
        show(f"Adding {name} to {SIZES[1]:,} shapes: seconds", took)


if __name__ == "__main__":
    main(commands, routes, outlines, s3, descriptors)
