"""Labelling new images with a trained model, through the ingest pipeline."""

from typing import Unpack

import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy

from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.embedding.files import CLASSIFIER, classifier_files, model_location
from shapebeam.learning.classifier import is_familiar
from shapebeam.outputs import marked_parquet, own_file, write_file
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.jobs import keep_model
from shapebeam.pipelines.runner import Chain
from shapebeam.pipelines.scratch import ScratchOptions, scratch_run
from shapebeam.schemas.manifest import Recipe
from shapebeam.schemas.tables import ROWS, vectors_of
from shapebeam.sources.options import Locations
from shapebeam.storage import Location

_PLACE = ["source", "member", "page", "object"]
_SCHEMA = pa.schema(
    [*map(ROWS.field, _PLACE), ("label", pa.string()), ("probability", pa.float32()), ("error", pa.string())]
)


def classify(
    model: Location,
    sources: Locations,
    *,
    out: Location | None = None,
    unknown: bool = False,
    **options: Unpack[ScratchOptions],
) -> pa.Table:
    """A row for each shape with its `label` and `probability`, and one with an `error` for each failure.

    With `unknown`, a shape that is unlike every class gets a null label. `out` names a Parquet file to write.
    """
    files, target = classifier_files(model), own_file(out, ".parquet") if out else None
    arrays = safetensors.numpy.load(files.contents[CLASSIFIER])

    def chain(store: Store, receipts: Receipts) -> Chain:
        keep_model(store, files)
        recipe = Recipe(model=files.fingerprint, descriptors=(), views=36)
        return Chains(store, receipts, recipe, options.get("device", "auto")).ingest

    tables = []
    with scratch_run(sources, options, [model_location(model), *filter(None, [target])], chain) as run:
        for rows in run.store.tables(run.parts, [*_PLACE, "predicted_label", "probability", "embedding"]):
            *place, label, probability, embedding = rows.columns
            if unknown:
                familiar = is_familiar(arrays, vectors_of(embedding))
                label, probability = (pc.if_else(familiar, column, None) for column in (label, probability))
            tables.append(pa.table([*place, label, probability, pa.nulls(len(rows), pa.string())], schema=_SCHEMA))
    errors = [{"source": failure.source, "member": failure.member, "error": failure.reason} for failure in run.failures]
    table = pa.concat_tables([*tables, pa.Table.from_pylist(errors, _SCHEMA)])
    if target:
        write_file(target, marked_parquet(table))
    return table
