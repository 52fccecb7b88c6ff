"""The labelled shapes of a collection or a prepared data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.storage import Location
from shapebeam.collection.store import Store
from shapebeam.datasets.record import current_shapes
from shapebeam.descriptors import column_of
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.features import Features
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.tables import vectors_of
from shapebeam.splitting.groups import COLUMNS, group_keys, group_values, image_keys
from shapebeam.splitting.splits import connected

if TYPE_CHECKING:
    from shapebeam.model.embedding import Model


@dataclass(frozen=True)
class Labelled:
    features: Features
    classes: tuple[str, ...]
    labels: Array
    """Each shape's class, by number."""
    groups: Array
    """Shapes of one group must stay on one side of any split."""
    members: Array
    traced: Array
    """Whether each shape came from pixels rather than from an outline file."""
    held_out: Array
    """Whether each shape is in a data set's test split."""
    model: str
    """The folder of the model that made the vectors."""

    def take(self, rows: Array) -> "Labelled":
        return replace(
            self,
            features=self.features.take(rows),
            **{name: getattr(self, name)[rows] for name in ("labels", "groups", "members", "traced", "held_out")},
        )


def model_in(folder: str, device: str) -> "Model":
    from shapebeam.model.predictor import load_predictor

    return load_predictor(folder, _fingerprint(folder), device).model


@cache
def _fingerprint(folder: str) -> str:
    """A stored model's folder is named after it."""
    return ModelFiles(GENERAL).fingerprint if folder == GENERAL else folder.rpartition("/")[2]


def read_labelled(
    collection: Location,
    inputs: Sequence[str],
    group: str | None = None,
    device: str = "auto",
    splits: Sequence[str] = ("train",),
    by: str = "label",
) -> Labelled:
    """`inputs` are read from the table where it has them. Of a data set, only `splits` are read.

    The field that `by` names takes the place of the label.
    """
    store = Store.at(collection)
    if prepared := current_shapes(store.location, splits):
        (table, model), stored = prepared, []
    else:
        manifest = store.current()
        model = store.model_folder(manifest.recipe.model)
        columns = ("embedding", *manifest.recipe.descriptors) if manifest.rows else ()
        stored = [name for name in dict.fromkeys(inputs) if name in columns]
        table = pa.concat_tables(store.tables(manifest.features, [*COLUMNS, *map(column_of, stored)]))
    if by != "label":
        values = [str(value or "").strip() or None for value in group_values(table, by)]
        table = table.drop_columns("label").append_column("label", pa.array(values, pa.string()))
    table = table.filter(pc.is_valid(table["label"]))
    # By name, so that a seed gives the same split wherever the files lie.
    table = table.sort_by([(name, "ascending") for name in ("member", "sha256", "page", "object")])
    classes, labels, counts = np.unique(table["label"].to_pylist(), return_inverse=True, return_counts=True)
    if np.count_nonzero(counts >= 2) < 2:
        raise ShapebeamError(
            f"too few labels: {len(table)} labelled shapes in {len(classes)} classes, and two classes of two "
            "shapes each are the least; label them by folder, --pattern or --labels"
        )
    shapes = Shapes.from_arrow(table["shape"])
    keys: list[Sequence[object]] = [image_keys(table), [hash(shape[0].tobytes()) for shape in shapes]]
    groups = connected(len(table), [*keys, *([group_keys(table, group)] if group else [])])

    places = table.select([name for name in PLACE if name in table.column_names])  # Older data sets have no names.
    features = Features(
        shapes,
        lambda some: model_in(model, device).embed(some).vectors(),
        {name: vectors_of(table[column_of(name)]) for name in stored},
    )
    return Labelled(
        features,
        tuple(classes.tolist()),
        labels,
        groups,
        np.array(list(map(caption, places.to_pylist())), object),
        table["method"].to_numpy() != "outline",
        table["split"].to_numpy() == "test" if prepared else np.zeros(len(table), bool),
        model,
    )
