"""Labelling new images with a trained model, through the ingest pipeline."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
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
from shapebeam.inputs.finding import find_shapes
from shapebeam.inputs.items import Inputs, Item, is_path, split
from shapebeam.model.classifier import is_familiar
from shapebeam.model.files import CLASSIFIER, ModelFiles, classifier_files, model_location
from shapebeam.model.views import Views
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.engines.engine import Chain
from shapebeam.pipelines.scratch import scratch_run
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.manifest import Recipe
from shapebeam.schemas.model import VIEWS
from shapebeam.schemas.options import LocalOptions, ReadOptions, check_keywords
from shapebeam.schemas.tables import ROWS, vectors_of
from shapebeam.stages.sources import locations

_PLACE = ["source", *PLACE]
_ANSWERS = ["predicted_label", "probability", "embedding"]
_SCHEMA = pa.schema(
    [*map(ROWS.field, _PLACE), ("label", pa.string()), ("probability", pa.float32()), ("error", pa.string())]
)


def classify(
    model: Location,
    sources: Inputs,
    *,
    out: Location | None = None,
    unknown: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> pa.Table:
    """A row for each shape with its `label` and `probability`, and one with an `error` for each failure.

    With `unknown`, a shape that is unlike every class gets a null label. `out` names a Parquet or CSV file.
    `sources` are whatever `embed` takes, or a collection, whose stored shapes are then used. If any of them is in
    memory, all are read in this process, and the rows are in their order.
    """
    files, target = classifier_files(model), own_file(out, ".parquet", ".csv") if out else None
    arrays = safetensors.numpy.load(files.contents[CLASSIFIER])

    def chain(store: Store, device: str) -> Chain:
        store.keep_model(files)
        return Chains(store, device, Recipe(model=files.fingerprint, descriptors=(), views=VIEWS)).classify

    def answers(rows: pa.Table) -> pa.Table:
        *place, label, probability, embedding = rows.select([*_PLACE, *_ANSWERS]).columns
        if unknown:
            familiar = is_familiar(arrays, vectors_of(embedding))
            label, probability = (pc.if_else(familiar, column, None) for column in (label, probability))
        return pa.table([*place, label, probability, pa.nulls(len(rows), pa.string())], schema=_SCHEMA)

    location = model_location(model)
    outputs, (items, paths) = [location, *filter(None, [target])], _items_or_paths(sources)
    if items:
        tables = list(_of_items(items, location, files, options, outputs, answers, progress))
    elif len(named := locations(paths)) == 1 and Store(named[0]).is_claimed():
        tables = list(map(answers, _of_collection(Store(named[0]), location, files, options, progress)))
    else:
        with scratch_run(named, options, outputs, chain, progress) as run:
            tables = list(map(answers, run.store.tables(run.parts, [*_PLACE, *_ANSWERS])))
            tables.append(_errors((one.source, one.member, one.reason) for one in run.failures))
    table = pa.concat_tables([_SCHEMA.empty_table(), *tables])
    if target:
        lines = (row.values() for batch in table.to_batches() for row in batch.to_pylist())
        is_csv = target.lower().endswith(".csv")
        write_file(target, csv_bytes(table.column_names, map(list, lines)) if is_csv else marked_parquet(table))
    return table


def _items_or_paths(sources: Inputs) -> tuple[Iterator[Item] | None, list[Location]]:
    """The paths if there is nothing else, as those can be shared among workers. Otherwise all the inputs."""
    items, seen = split(sources)[0], list[Item]()
    for item in items:
        seen.append(item)
        if not is_path(item.value):
            return itertools.chain(seen, items), []
    return None, [item.value for item in seen]


def _errors(failures: Iterable[tuple[str, str, str]]) -> pa.Table:
    rows = [{"source": source, "member": member, "error": reason} for source, member, reason in failures]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _of_items(
    items: Iterator[Item],
    model: str,
    files: ModelFiles,
    options: dict[str, Any],
    outputs: list[str],
    answers: Callable[[pa.Table], pa.Table],
    progress: Progress,
) -> Iterator[pa.Table]:
    from shapebeam.model.predictor import load_predictor

    check_keywords(options, ReadOptions, LocalOptions)
    device, done = LocalOptions.among(options).device, 0
    predictor = load_predictor(model, files.fingerprint, device)
    for found in find_shapes(items, ReadOptions.among(options), device, outputs):
        good = [one for one in found if not one.error]
        shapes = Shapes.of([one.shape for one in good])
        places = {name: pa.array([getattr(one, name) for one in good], ROWS.field(name).type) for name in _PLACE}
        labelled = answers(pa.table(places | predictor.columns(shapes, Views(canvases(shapes), VIEWS))))
        failed = _errors((one.source, one.member, one.error) for one in found if one.error)
        # The rows of shapes come first, and the errors must go back between them.
        order = np.argsort([bool(one.error) for one in found], kind="stable")
        yield pa.concat_tables([labelled, failed]).take(order.argsort())
        progress("Classifying", done := done + len(found), 0)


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
            for name, column in predictor.columns(shapes, Views(canvases(shapes), VIEWS)).items():
                rows = rows.append_column(name, column)
        progress("Classifying", done := done + len(rows), manifest.rows)
        if len(rows):
            yield rows
