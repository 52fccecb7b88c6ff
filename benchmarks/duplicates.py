"""`duplicates` and `prepare` on pictures with known copies, beside ImageHash's pHash."""

import multiprocessing
import time
from collections import Counter
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import imagehash
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show
from benchmarks.copying import SETS, with_copies
from benchmarks.million import write_made_up
from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.datasets.placing import place
from shapebeam.generated import generate
from shapebeam.geometry.rings import Shape, fitted, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.schemas.dataset import SplitSettings
from shapebeam.schemas.tables import vector_column
from shapebeam.splitting.splits import connected

_PART = 2000
_PHASH_BITS = 10  # The usual limit, of 64.


def _master_of(member: str) -> str:
    return f"{member[:3]}/master.png"


def _score(what: str, members: list[str], groups: Array) -> None:
    group_of = dict(zip(members, groups.tolist(), strict=True))
    copies = [member for member in members if member != _master_of(member)]
    found = {member: group_of[member] == group_of[_master_of(member)] for member in copies}
    pictures = Counter(group for group, _ in {(group, member[:3]) for member, group in group_of.items()})
    mixed = sum(count > 1 for count in pictures.values())
    missed = Counter(Path(member).stem for member in copies if not found[member])
    share = 100 * sum(found.values()) / len(found)
    show(f"{what}: % found; mixed groups; missed", share, mixed, dict(missed))


def _score_masters(rows: list[dict[str, Any]]) -> None:
    """A lossless copy with wider margins has all that the master has, and more pixels. So it is left out at first."""
    for left_out in ("padded", "none"):
        firsts: dict[int, str] = {}
        for row in (row for row in rows if Path(row["member"]).stem != left_out):
            firsts.setdefault(row["group"], Path(row["member"]).stem)
        counts = Counter(firsts[row["group"]] for row in rows if row["member"] == _master_of(row["member"]))
        show(f"  % masters first, leaving out {left_out}", 100 * counts["master"] / counts.total(), dict(counts))


def _phash_groups(folder: Path, members: list[str]) -> Array:
    bits = np.array([imagehash.phash(Image.open(folder / member)).hash.ravel() for member in members])
    return connected(len(members), [], np.argwhere((bits[:, None] != bits).sum(2) <= _PHASH_BITS))


def _set(bench: Bench, name: str) -> None:
    folder, out = with_copies(bench, name), bench.fresh(f"copies/{name}-collection")
    started = time.perf_counter()
    shapebeam.ingest(folder, out, descriptors="none")
    ingested = time.perf_counter()
    rows = shapebeam.duplicates(out).to_pylist()
    grouped = time.perf_counter()
    collection = Collection(out)
    members = collection.table(["member"])["member"].to_pylist()
    numbers = {row["member"]: row["group"] for row in rows}
    groups = np.array([numbers.get(member, -1 - i) for i, member in enumerate(members)])
    _score(f"{name}, duplicates", members, groups)
    _score_masters(rows)
    placing = place(collection, SplitSettings(split=(0.7, 0.3)), None)
    _score("  prepare's groups", members, placing.groups)
    sides = {(member[:3], side) for member, side in zip(members, placing.sides.tolist(), strict=True)}
    show("  pictures on both sides", len(sides) - len({member[:3] for member in members}))
    hashing = time.perf_counter()
    _score("  pHash", members, _phash_groups(folder, members))
    show("  seconds: ingest, duplicates, pHash", ingested - started, grouped - ingested, time.perf_counter() - hashing)


def _without_copies(bench: Bench, name: str) -> None:
    rows = shapebeam.duplicates(bench.collection(name))
    groups = place(Collection(bench.collection(name)), SplitSettings(split=(0.7, 0.3)), None).groups
    sizes = np.bincount(groups)
    show(
        f"{name} as it is: shapes in sure groups, in cautious ones; largest",
        len(rows),
        sizes[sizes > 1].sum(),
        sizes.max(),
    )


def look_alikes(bench: Bench) -> None:
    for name in ("mpeg7", "kimia216", "swedish_leaf_outlines", "flavia_outlines", "arrowhead_outlines"):
        _without_copies(bench, name)


def _made_up(store: Store, copies: int, start: int) -> None:
    """Each picture comes so many times, turned and rescaled. A tenth of all rows are then of one picture."""
    rng, shapes = np.random.default_rng(start), []
    for number in range(start, start + _PART):
        picture = 0 if copies > 1 and number % 10 == 0 else number // copies
        stretch = np.eye(2) + np.random.default_rng(picture).normal(0, 0.1, (2, 2))
        linear = rotation(rng.uniform(0, 360)) @ stretch * rng.uniform(0.7, 1.4)
        shapes.append(transformed(_species(picture * copies // 100), linear))
    write_made_up(store, start, Shapes.of(shapes), vector_column(rng.normal(size=(_PART, 256)) / 16))


@cache
def _species(number: int) -> Shape:
    return [ring[:: len(ring) // 100 + 1] for ring in fitted(generate(number, 0, 160), 300)]


def made_up_collection(bench: Bench, count: int, copies: int) -> str:
    """Its embeddings are random, so it is quick to make."""
    store = Store.at(bench.work / f"made-up-{count}-{copies}")
    if not store.latest():
        store.claim()
        with multiprocessing.get_context("spawn").Pool() as pool:
            pool.map(partial(_made_up, store, copies), range(0, count, _PART))
        shapebeam.commit(store.location)
    return store.location


def scale(bench: Bench) -> None:
    for count, copies in product((100_000, 1_000_000), (1, 20)):
        collection, out = made_up_collection(bench, count, copies), bench.fresh("found")
        peak, seconds = peak_memory([*SHAPEBEAM, "duplicates", collection, "--out", out])
        groups = pq.read_table(out / "duplicates.parquet")["group"]
        found = len(groups), len(groups.unique())
        show(f"{count:,} rows, each picture {copies} times: seconds, GB; rows, groups", seconds, peak, *found)


def sets(bench: Bench) -> None:
    for name in SETS:
        _set(bench, name)


if __name__ == "__main__":
    main(sets, look_alikes, scale)
