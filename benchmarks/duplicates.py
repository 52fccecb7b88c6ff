"""`duplicates` and `prepare` on pictures with known copies, beside ImageHash's pHash."""

import time
from collections import Counter
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image

import shapebeam
from benchmarks.common import Bench, main, show
from benchmarks.copying import KINDS, SETS, with_copies
from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.datasets.placing import place
from shapebeam.schemas.dataset import SplitSettings
from shapebeam.splitting.splits import connected

_PHASH_BITS = 10  # The usual limit, of 64.


def _score(what: str, members: list[str], groups: Array, firsts: set[str] | None = None) -> None:
    """Settings were chosen on the pictures of even numbers, so each figure is given for the odd ones too."""
    group_of = dict(zip(members, groups.tolist(), strict=True))
    copies = [member for member in members if "master" not in member]
    missed = [member for member in copies if group_of[member] != group_of[f"{member[:3]}/master.png"]]
    odd, odd_missed = ([member for member in some if int(member[:3]) % 2] for some in (copies, missed))
    mixed = sum(
        count > 1 for count in Counter(group for group, _ in {(g, m[:3]) for m, g in group_of.items()}).values()
    )
    found = 100 - 100 * len(missed) / len(copies), 100 - 100 * len(odd_missed) / len(odd)
    show(f"{what}: % found, of odd; mixed groups", *found, mixed)
    if firsts is not None:
        masters = [member for member in members if "master" in member]
        wrong = Counter(
            Path(member).stem
            for member in firsts
            if "master" not in member and group_of[member] == group_of[f"{member[:3]}/master.png"]
        )
        show("  % masters first; first instead", 100 - 100 * wrong.total() / len(masters), dict(wrong))
        show("  missed", {kind: n for kind in KINDS if (n := sum(Path(member).stem == kind for member in missed))})


def _phash_groups(folder: Path, members: list[str]) -> Array:
    bits = np.array([imagehash.phash(Image.open(folder / member)).hash.ravel() for member in members])
    return connected(len(members), [], np.argwhere((bits[:, None] != bits).sum(2) <= _PHASH_BITS))


def _set(bench: Bench, name: str) -> None:
    folder, out = with_copies(bench, name), bench.work / "copies" / f"{name}-collection"
    started = time.perf_counter()
    shapebeam.ingest(folder, out, descriptors="none")
    ingested = time.perf_counter()
    rows = shapebeam.duplicates(out).to_pylist()
    grouped = time.perf_counter()
    collection = Collection(out)
    members = collection.table(["member"])["member"].to_pylist()
    numbers = {row["member"]: row["group"] for row in rows}
    groups = np.array([numbers.get(member, -1 - i) for i, member in enumerate(members)])
    _score(f"{name}, duplicates", members, groups, {row["member"] for row in rows if row["original"]})
    placing = place(collection, SplitSettings(split=(0.7, 0.3)), None)
    _score("  prepare's groups", members, placing.groups)
    sides = {(member[:3], side) for member, side in zip(members, placing.sides.tolist(), strict=True)}
    show("  pictures on both sides", len(sides) - len({member[:3] for member in members}))
    hashing = time.perf_counter()
    _score("  pHash", members, _phash_groups(folder, members))
    show("  seconds: ingest, duplicates, pHash", ingested - started, grouped - ingested, time.perf_counter() - hashing)


def sets(bench: Bench) -> None:
    for name in SETS:
        _set(bench, name)


if __name__ == "__main__":
    main(sets)
