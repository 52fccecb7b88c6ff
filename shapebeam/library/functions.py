"""`silhouette`, `embed` and `describe`.

One input gives one result. A list, a stack, a folder or an archive gives a list or a matrix, in order.
"""

from collections.abc import Iterable
from typing import Any

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Location
from shapebeam.descriptors import column_of, compute, only_descriptors
from shapebeam.inputs.found import FoundShape
from shapebeam.inputs.items import Inputs
from shapebeam.library.reading import Reading
from shapebeam.library.rows import rows_of


def silhouette(
    inputs: Inputs, *, errors: str = "raise", device: str = "auto", **options: Any
) -> FoundShape | list[FoundShape]:
    """The shape in a picture or an outline, or a list of the shapes in several.

    `inputs` are paths, bytes, Pillow images, arrays of pixels, outlines (points, 2) or stored shapes. One that gives
    no shape raises `NoShapeError`; with `errors="keep"`, its result has an `error` instead. `options` are those by
    which `ingest` reads, such as `objects="all"`, `invert` or `y_up`.
    """
    reading = Reading(inputs, errors, device, options)
    found = list(reading.shapes())
    return found[0] if reading.is_single else found


def embed(
    inputs: Inputs, *, model: Location | None = None, errors: str = "raise", device: str = "auto", **options: Any
) -> Array:
    """A shape's embedding, of unit length, or a matrix with a row for each of several shapes.

    `model` is a trained model, or a collection whose vectors these are to be compared with. With `errors="keep"`, an
    input without a shape gets a row of NaN. See `silhouette` for the rest.
    """
    from shapebeam.library.models import open_model  # The other functions do without PyTorch.

    reading, opened = Reading(inputs, errors, device, options), open_model(model, device)
    rows = rows_of(reading.shapes(one_each=True), lambda shapes: {"embedding": opened.vectors(shapes)["embedding"]})
    return rows["embedding"][0] if reading.is_single else rows["embedding"]


def describe(
    inputs: Inputs,
    descriptors: Iterable[str] | str | None = None,
    *,
    errors: str = "raise",
    device: str = "auto",
    **options: Any,
) -> dict[str, Array]:
    """Descriptors by name, as a collection stores them: a vector for one shape, or a matrix for several.

    `descriptors` names those that are wanted, or is "all". See `embed` for the rest.
    """
    specs = only_descriptors(descriptors or "default")
    reading = Reading(inputs, errors, device, options)
    rows = rows_of(reading.shapes(one_each=True), lambda shapes: {column_of(s): compute(s, shapes) for s in specs})
    return {name: values[0] for name, values in rows.items()} if reading.is_single else rows
