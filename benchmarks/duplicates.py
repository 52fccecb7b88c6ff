"""`duplicates` and `prepare` on pictures with known copies, beside ImageHash's pHash."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import imagehash
import numpy as np
from PIL import Image

import shapebeam
from benchmarks.common import Bench, main, show
from benchmarks.copying import SETS, with_copies
from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.datasets.placing import place
from shapebeam.schemas.dataset import SplitSettings
from shapebeam.splitting.splits import connected

_PHASH_BITS = 10  # The usual limit, of 64.


def _master_of(member: str) -> str:
    return f"{member[:3]}/master.png"


def _score(what: str, members: list[str], groups: Array) -> None:
    """Settings were chosen on the pictures of even numbers, so the odd ones are given apart too."""
    group_of = dict(zip(members, groups.tolist(), strict=True))
    copies = [member for member in members if member != _master_of(member)]
    found = {member: group_of[member] == group_of[_master_of(member)] for member in copies}
    odd = [is_found for member, is_found in found.items() if int(member[:3]) % 2]
    pictures = Counter(group for group, _ in {(group, member[:3]) for member, group in group_of.items()})
    mixed = sum(count > 1 for count in pictures.values())
    missed = Counter(Path(member).stem for member in copies if not found[member])
    shares = 100 * float(np.mean(list(found.values()))), 100 * float(np.mean(odd))
    show(f"{what}: % found, of the odd; mixed groups; missed", *shares, mixed, dict(missed))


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


def sets(bench: Bench) -> None:
    for name in SETS:
        _set(bench, name)


if __name__ == "__main__":
    main(sets, look_alikes)
