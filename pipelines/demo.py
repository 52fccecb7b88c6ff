"""The main job and a search, on generated shapes or on a source of the user's."""

import numpy as np
from PIL import Image

from shapebeam.base.outputs import png_bytes, tar_bytes, write_file
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.generated import generate, species_name
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape, rotation, transformed
from shapebeam.pipelines.ingest import ingest
from shapebeam.schemas.reports import Report
from shapebeam.searching.results import Results
from shapebeam.searching.searcher import Searcher

_SPECIES, _MEMBERS, _QUERIES = 42, 12, 4


def demo(out: Location = "demo", source: Location | None = None, progress: Progress = silent) -> tuple[Report, Results]:
    """Make the collection `out/shapes`, search it with turned copies of some of its shapes, and draw `out/hits.png`."""
    folder = own_folder(out, "demo")
    sheet = own_file(folder / "hits.png")
    mark_folder(folder, "demo")
    if source is None and not folder.exists("generated.tar"):
        folder.write("generated.tar", _archive())
    report = ingest(source or folder / "generated.tar", folder / "shapes", progress=progress)
    searcher = Searcher(folder / "shapes")
    chosen = np.unique(np.linspace(0, len(searcher.collection) - 1, _QUERIES).astype(int))[: len(searcher.collection)]
    queries = [own_file(folder / f"query-{number + 1}.png") for number in range(len(chosen))]
    for query, shape in zip(queries, searcher.collection.shapes(chosen), strict=True):
        write_file(query, _png(transformed(shape, rotation(50))))
    results = searcher.search(queries, k=6) if queries else Results()
    write_file(sheet, png_bytes(results.sheet()))
    return report, results


def _png(shape: Shape) -> bytes:
    return png_bytes(Image.fromarray((portrait(shape, 256, 12) > 127) * np.uint8(255)))


def _archive() -> bytes:
    each = np.ndindex(_SPECIES, _MEMBERS)
    return tar_bytes((f"{species_name(species)}/{i}.png", _png(generate(species, i))) for species, i in each)
