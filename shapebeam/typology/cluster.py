"""The `cluster` command's function: a typology of a collection."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.outputs import csv_bytes
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.storage import Location
from shapebeam.collection.filters import Filter
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.rings import Shape
from shapebeam.rendering.sheets import render, svg_path
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.typology.morphospace import Morphospace

_FITTED, _DRAWN, _STEP = 20_000, 4000, 4096
_CHOICES = range(3, 13)
_COLOURS = "#1d4ed8 #ea580c #16a34a #db2777 #7c3aed #0891b2 #ca8a04 #dc2626 #4d7c0f #78716c #0f172a #f0abfc".split()
_PLACE = ["id", "source", *PLACE, "label"]


@dataclass(frozen=True)
class Typology:
    shapes: pa.Table
    """Each shape with its `group`, its `distance` from that group's centre, scores `pc1` to `pc10` and its fields."""
    groups: pa.Table
    """Each group with its size and its most typical member."""
    means: list[Shape]
    space: Morphospace


def sampled(positions: Array, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(positions)[:most])


def cluster(
    collection: Location,
    out: Location | None = None,
    *,
    groups: int | None = None,
    by: str = "outline",
    where: Iterable[str] | str | None = None,
) -> Typology:
    """Sort a collection's shapes into `groups`, by default as many as separate best.

    `by` is `outline`, for variants of one kind of thing, or `embedding`, for mixed things. `out` names a
    folder for the tables and a drawing of the morphospace.
    """
    if by not in ("outline", "embedding") or (groups is not None and groups < 1):
        raise UsageError("--by is outline or embedding, and --groups is 1 or more")
    folder, opened, chosen = (
        own_folder(out, "cluster") if out else None,
        Collection(collection),
        Filter.parse(where),
    )
    positions = opened.matching(chosen) if chosen else np.arange(len(opened))
    if len(positions) < max(groups or 0, 4):
        raise ShapebeamError(f"{len(positions)} shapes are too few to sort into groups")
    space = Morphospace.fit(opened.shapes(sampled(positions, _FITTED)))
    steps = np.array_split(np.arange(len(positions)), len(positions) // _STEP + 1)
    scores = np.concatenate([space.scores(space.offsets(opened.shapes(positions[step]))) for step in steps])
    numbers, distances = _grouped(scores if by == "outline" else opened.vectors(positions), groups)

    members = [np.flatnonzero(numbers == number) for number in range(numbers.max() + 1)]
    means = [space.outline(space.offsets(opened.shapes(positions[sampled(rows, _STEP)])).mean(0)) for rows in members]
    table = opened.table([*_PLACE, "shape_length", "shape_width", "shape_area", "unit", "fields"]).take(positions)
    added = {"group": numbers + 1, "distance": distances.round(5)} | {
        f"pc{i}": s.round(5) for i, s in enumerate(scores.T, 1)
    }
    table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added)
    typical = table.select(["group", *_PLACE]).take([rows[distances[rows].argmin()] for rows in members])
    result = Typology(table, typical.add_column(1, "shapes", [list(map(len, members))]), means, space)
    if folder:
        own_file(folder / "morphospace.svg")
        mark_folder(folder, "cluster")
        outlines = [
            (number, i, x, -y)
            for number, (ring,) in enumerate(means, 1)
            for i, (x, y) in enumerate(ring.round(4).tolist(), 1)
        ]
        folder.write("shapes.csv", _csv(table))
        folder.write("groups.csv", _csv(result.groups))
        folder.write("means.csv", csv_bytes(["group", "point", "x", "y"], outlines))
        folder.write("morphospace.svg", _drawing(result, scores, numbers))
    return result


def _grouped(points: Array, count: int | None) -> tuple[Array, Array]:
    """Each point's group, the largest group first, and its distance from that group's centre."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    some = points[sampled(np.arange(len(points)), _FITTED)]
    distinct, few = len(np.unique(some.round(4), axis=0)), some[sampled(np.arange(len(some)), 2000)]
    counts = [min(count, distinct)] if count else [n for n in _CHOICES if n < distinct] or [1]
    models = [KMeans(n, n_init=4, random_state=0).fit(some) for n in counts]
    best = max(models, key=lambda model: silhouette_score(few, model.predict(few))) if len(models) > 1 else models[0]
    apart = best.transform(points)
    return np.argsort(np.argsort(-np.bincount(apart.argmin(1))))[apart.argmin(1)], apart.min(1)


def _csv(table: pa.Table) -> bytes:
    """With a column for each field. Spreadsheets would round ids as numbers, so they start with #."""
    columns = table.to_pydict()
    fields = [dict(pairs or []) for pairs in columns.pop("fields", [])]
    columns["id"] = [f"#{identity}" for identity in columns["id"]]
    for name in dict.fromkeys(name for row in fields for name in row):
        columns[f"fields.{name}" if name in columns else name] = [row.get(name) for row in fields]
    return csv_bytes(list(columns), zip(*columns.values(), strict=True))


def _drawing(result: Typology, scores: Array, numbers: Array) -> bytes:
    low, high = scores[:, :2].min(0), scores[:, :2].max(0) + 1e-9
    shown = sampled(np.arange(len(scores)), _DRAWN)
    places, members = (
        (scores[shown, :2] - low) / (high - low),
        map(caption, result.shapes.select(PLACE).take(shown).to_pylist()),
    )
    ticks = np.linspace(0, 1, 7)
    return render(
        "morphospace.svg",
        dots=zip(places.round(4).tolist(), numbers[shown].tolist(), members, strict=True),
        axes=[
            [
                (
                    t,
                    low[i] + t * (high - low)[i],
                    svg_path(result.space.along(i, low[i] + t * (high - low)[i])),
                )
                for t in ticks
            ]
            for i in (0, 1)
        ],
        shares=100 * result.space.shares,
        groups=list(zip(map(svg_path, result.means), result.groups["shapes"].to_pylist(), strict=True)),
        colour=lambda number: _COLOURS[number % len(_COLOURS)],
    )
