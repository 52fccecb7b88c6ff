"""The `cluster` command's function: a typology of a collection."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array, one_blas_thread
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.storage import Folder, Location
from shapebeam.geometry.rings import Shape
from shapebeam.morphometrics.files import means_csv, table_csv
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.selection import IDENTITY, SIZES, Selection, sampled
from shapebeam.morphometrics.superimposition import AlignmentSummary
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.typology.morphospace import COMPONENTS, Morphospace
from shapebeam.typology.sorting import sort

__all__ = ["Typology", "cluster", "sampled"]

_FITTED, _AVERAGED = 20_000, 4096
_FIGURES = [f"{name}.{suffix}" for name in ("morphospace", "means") for suffix in ("svg", "pdf")]


@dataclass(frozen=True)
class Typology:
    shapes: pa.Table
    """Each shape with its `group`, its `distance` from that group's centre, scores `pc1` to `pc10` and its fields."""
    groups: pa.Table
    """Each group with its size, its most typical member, and how well it stands apart."""
    means: list[Shape]
    space: Morphospace
    alignment: AlignmentSummary
    verdict: str
    """Whether the groups are real, in words."""


def cluster(
    collection: Location,
    out: Location | None = None,
    *,
    groups: int | None = None,
    by: str = "outline",
    where: Iterable[str] | str | None = None,
    turn: str = "auto",
    mirror: str = "auto",
) -> Typology:
    """Sort a collection's shapes into `groups`, by default as many as have gaps between them, which may be one.

    `by` is `outline`, for variants of one kind of thing, or `embedding`, for mixed things. `out` names a
    folder for the tables and the figures.
    """
    if by not in ("outline", "embedding") or (groups is not None and groups < 1):
        raise UsageError("--by is outline or embedding, and --groups is 1 or more")
    folder = own_folder(out, "cluster") if out else None
    if folder:
        for name in _FIGURES:
            own_file(folder / name)
    selection = Selection.of(collection, where, turn, mirror)
    if len(selection) < max(groups or 0, 4):
        raise ShapebeamError(f"{len(selection)} shapes are too few to sort into groups")
    with one_blas_thread():
        space = Morphospace.fit(selection.shapes(_FITTED), turn, selection.fitted_mirror)
        scores, angles, mirrored = _placed(selection, space)
        found = sort(scores if by == "outline" else selection.collection.vectors(selection.positions), groups)
        members = [np.flatnonzero(found.numbers == number) for number in range(len(found.measures))]
        means = [space.outline(space.offsets(selection.only(rows).shapes(_AVERAGED)).mean(0)) for rows in members]

    added = {"group": found.numbers + 1, "distance": found.distances.round(5)}
    added |= {f"pc{number}": column.round(5) for number, column in enumerate(scores.T, 1)}
    added |= {"angle": angles.round(1), "mirrored": mirrored}
    table = _beside(selection.table([*IDENTITY, *SIZES, "fields"]), pa.table(added))
    typical = table.select(["group", *IDENTITY]).take([rows[found.distances[rows].argmin()] for rows in members])
    typical = _beside(typical.add_column(1, "shapes", [list(map(len, members))]), found.measures)
    alignment = AlignmentSummary.of(space.alignment, mirror, angles, mirrored)
    result = Typology(table, typical, means, space, alignment, found.verdict)
    if folder:
        _write(folder, result, scores)
    return result


def _placed(selection: Selection, space: Morphospace) -> tuple[Array, Array, Array]:
    """Each shape's scores, how it was turned, and whether it was mirrored."""
    scores, angles = np.empty((len(selection), COMPONENTS)), np.empty(len(selection))
    mirrored = selection.flipped.copy()
    for rows, shapes in selection.batches():
        aligned = space.aligned(shapes)
        scores[rows], angles[rows] = space.scores(flat(aligned.outlines - space.components.mean)), aligned.angles
        mirrored[rows] |= aligned.mirrored
    return scores, angles, mirrored


def _beside(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.Table.from_arrays(left.columns + right.columns, left.column_names + right.column_names)


def _write(folder: Folder, result: Typology, scores: Array) -> None:
    from shapebeam.morphometrics.figures import outlines
    from shapebeam.morphometrics.figures.morphospace import Colouring, morphospace
    from shapebeam.morphometrics.figures.style import files_of, styled

    components, numbers = result.space.components, result.groups["group"].to_pylist()
    means = np.array([ring[:, 0] - 1j * ring[:, 1] for (ring,) in result.means], complex)
    mark_folder(folder, "cluster")
    folder.write("shapes.csv", table_csv(result.shapes))
    folder.write("groups.csv", table_csv(result.groups))
    folder.write("means.csv", means_csv(numbers, means))
    colours = Colouring("Group", result.shapes["group"].to_numpy() - 1, list(map(str, numbers)))
    names, sizes = [f"Group {number}" for number in numbers], result.groups["shapes"].to_numpy()
    captions = [caption(row) for rows in result.shapes.select(PLACE).to_batches(4096) for row in rows.to_pylist()]
    with styled():
        figures = {
            "morphospace": morphospace(components, scores, (0, 1), colours, hulls=len(numbers) > 1),
            "means": outlines.means(names, means / np.sqrt(means.shape[1]), sizes, components.mean),
        }
        for name, figure in figures.items():
            for suffix, data in files_of(figure, captions).items():
                folder.write(f"{name}.{suffix}", data)
