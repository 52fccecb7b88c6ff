"""Labelling new images with a trained model, through the ingest pipeline."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy

from shapebeam.base.outputs import marked_parquet, write_file
from shapebeam.base.ownership import own_file
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.collection.store import Store
from shapebeam.model.classifier import is_familiar
from shapebeam.model.files import CLASSIFIER, classifier_files, model_location
from shapebeam.pipelines.chains import Chains
from shapebeam.pipelines.engines.engine import Chain
from shapebeam.pipelines.scratch import scratch_run
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.manifest import Recipe
from shapebeam.schemas.options import Locations
from shapebeam.schemas.tables import ROWS, vectors_of

_PLACE = ["source", *PLACE]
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

    With `unknown`, a shape that is unlike every class gets a null label. `out` names a Parquet file to write.
    """
    files, target = classifier_files(model), own_file(out, ".parquet") if out else None
    arrays = safetensors.numpy.load(files.contents[CLASSIFIER])

    def chain(store: Store, device: str) -> Chain:
        store.keep_model(files)
        return Chains(store, device, Recipe(model=files.fingerprint, descriptors=(), views=36)).classify

    tables = []
    with scratch_run(sources, options, [model_location(model), *filter(None, [target])], chain, progress) as run:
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
