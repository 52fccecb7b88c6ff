"""Labelling new images with a trained model, through the ingest pipeline."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy

from shapebeam.base.outputs import csv_bytes, marked_parquet, write_file
from shapebeam.base.ownership import own_file
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.collection.store import Store
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.classifier import is_familiar
from shapebeam.model.files import CLASSIFIER, ModelFiles, classifier_files, model_location
from shapebeam.model.views import Views
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.engines.engine import Chain
from shapebeam.pipelines.scratch import scratch_run
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.manifest import Recipe
from shapebeam.schemas.options import LocalOptions, Locations, check_keywords
from shapebeam.schemas.tables import ROWS, vectors_of
from shapebeam.stages.sources import locations

_PLACE = ["source", *PLACE]
_ANSWERS = ["predicted_label", "probability", "embedding"]
_SCHEMA = pa.schema(
    [*map(ROWS.field, _PLACE), ("label", pa.string()), ("probability", pa.float32()), ("error", pa.string())]
)


def classify(
    model: Location,
    sources: Locations,
    *,
    out: Location | None = None,
    unknown: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> pa.Table:
    """A row for each shape with its `label` and `probability`, and one with an `error` for each failure.

    With `unknown`, a shape that is unlike every class gets a null label. `out` names a Parquet or CSV file.
    `sources` may be a collection, whose stored shapes are then used.
    """
    files, target = classifier_files(model), own_file(out, ".parquet", ".csv") if out else None
    arrays = safetensors.numpy.load(files.contents[CLASSIFIER])

    def chain(store: Store, device: str) -> Chain:
        store.keep_model(files)
        return Chains(store, device, Recipe(model=files.fingerprint, descriptors=(), views=36)).classify

    def answers(rows: pa.Table) -> pa.Table:
        *place, label, probability, embedding = rows.select([*_PLACE, *_ANSWERS]).columns
        if unknown:
            familiar = is_familiar(arrays, vectors_of(embedding))
            label, probability = (pc.if_else(familiar, column, None) for column in (label, probability))
        return pa.table([*place, label, probability, pa.nulls(len(rows), pa.string())], schema=_SCHEMA)

    named = locations(sources)
    if len(named) == 1 and Store(named[0]).is_claimed():
        tables, failures = (
            list(map(answers, _of_collection(Store(named[0]), model_location(model), files, options, progress))),
            [],
        )
    else:
        with scratch_run(sources, options, [model_location(model), *filter(None, [target])], chain, progress) as run:
            tables, failures = list(map(answers, run.store.tables(run.parts, [*_PLACE, *_ANSWERS]))), run.failures
    errors = [{"source": failure.source, "member": failure.member, "error": failure.reason} for failure in failures]
    table = pa.concat_tables([*tables, pa.Table.from_pylist(errors, _SCHEMA)])
    if target:
        lines = (row.values() for batch in table.to_batches() for row in batch.to_pylist())
        is_csv = target.lower().endswith(".csv")
        write_file(target, csv_bytes(table.column_names, map(list, lines)) if is_csv else marked_parquet(table))
    return table


def _of_collection(
    store: Store, model: str, files: ModelFiles, options: dict[str, Any], progress: Progress
) -> Iterator[pa.Table]:
    """With the corrected shapes, and without reading a picture."""
    from shapebeam.model.predictor import load_predictor

    check_keywords(options, LocalOptions)
    manifest, done = store.current(), 0
    predictor = load_predictor(model, files.fingerprint, options.get("device") or "auto")
    is_known = manifest.recipe.model == files.fingerprint and manifest.rows
    for rows in store.tables(manifest.features, [*_PLACE, *(_ANSWERS if is_known else ["shape"])]):
        if not is_known and len(rows):
            shapes = Shapes.from_arrow(rows["shape"])
            for name, column in predictor.columns(shapes, Views(canvases(shapes), 36)).items():
                rows = rows.append_column(name, column)
        progress("Classifying", done := done + len(rows), manifest.rows)
        if len(rows):
            yield rows
