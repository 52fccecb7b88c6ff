"""Search among a million embeddings of generated shapes. SCN sees one view of each, to save hours."""

import io
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import faiss
import numpy as np
import pyarrow as pa
from PIL import Image

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, served, show, timed
from shapebeam.base.arrays import Array
from shapebeam.collection.filters import Filter
from shapebeam.collection.receipts import pending
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.generated import FAMILIES, generate
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.model.predictor import load_predictor
from shapebeam.model.views import Views
from shapebeam.pipelines.engines.cluster import WORKER_ENVIRONMENT
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import EXTRACTION, ROWS, hash63
from shapebeam.silhouettes.appearance import appearance_of_shape
from shapebeam.stages.batch import Batch
from shapebeam.stages.write import write_part

COUNT, _PART, _MEMBERS = 1_000_000, 1000, 4
_FINGERPRINT = ModelFiles(GENERAL).fingerprint


def _shapes(start: int, stop: int) -> list[Shape]:
    """Four differently stretched and turned specimens of each of 250,000 species."""
    rng, shapes = np.random.default_rng(start), list[Shape]()
    for species in range(start // _MEMBERS, stop // _MEMBERS):
        shape = generate(species, 0, 160)
        for _ in range(_MEMBERS):
            shapes.append(transformed(shape, rotation(rng.uniform(0, 360)) @ (np.eye(2) + rng.normal(0, 0.1, (2, 2)))))
    return shapes


def _embedded(shapes: Shapes) -> dict[str, pa.Array]:
    return load_predictor(GENERAL, _FINGERPRINT, "auto").columns(shapes, Views(canvases(shapes), 1))


def write_made_up(store: Store, start: int, shapes: Shapes, embedding: pa.Array) -> None:
    """As if they had been cut out of masks. They wait for a commit."""
    numbers = range(start, start + len(shapes))
    known = {
        "id": list(map(hash63, numbers)),
        "member": list(map(str, numbers)),
        "sha256": list(map(str, numbers)),
        "label": [FAMILIES[n // _MEMBERS % len(FAMILIES)].__name__ for n in numbers],
        "appearance": [appearance_of_shape(shape, has_pixels=True) for shape in shapes],
        "shape": shapes.to_arrow(),
    }
    same = {"source": "/generated", "file": "", "method": "mask", "extraction": EXTRACTION, "confidence": 1.0}
    same |= {"content_key": 0, "page": 0, "object": 0, "box": [0] * 4}
    table = pa.table({name: known.get(name, [same.get(name)] * len(shapes)) for name in ROWS.names}, ROWS)
    batch = Batch(str(start), table=table, sources=(Source(location="/generated", key="/generated"),))
    batch = replace(batch, views=Views(np.empty(0), 1), model=(GENERAL, _FINGERPRINT))
    write_part(batch.with_columns({"embedding": embedding}), store, pending(store))


def _write(store: Store, start: int) -> None:
    if not store.exists(done := f"embedded/{start}"):
        shapes = Shapes.of(_shapes(start, start + _PART))
        write_made_up(store, start, shapes, _embedded(shapes)["embedding"])
        store.write(done, b"")


def written(bench: Bench, count: int, name: str) -> Store:
    """So many rows, which wait for a commit if the collection is new."""
    store = Store.at(bench.work / name)
    if not store.latest():
        store.claim()
        os.environ.update(WORKER_ENVIRONMENT)
        with multiprocessing.get_context("spawn").Pool() as pool:
            pool.map(partial(_write, store), range(0, count, _PART), 4)
    return store


def embed(bench: Bench) -> None:
    written(bench, COUNT, "million")


def build(bench: Bench) -> None:
    commit = f"import shapebeam; shapebeam.commit({str(bench.work / 'million')!r}, workers=2)"
    show("Building the shards: peak GB, seconds", *peak_memory([sys.executable, "-c", commit]))
    show("Shards", *{(shard.kind, shard.recall) for shard in shapebeam.status(bench.work / "million").shards})


def _queries() -> list[Shape]:
    """Half of species that are in the index, and half of others."""
    return [generate(species, 5, 160) for species in [*range(625, 250_000, 1250), *range(500_000, 500_200)]]


def _exact(collection: Collection, queries: Array, allowed: Array) -> Array:
    heap = faiss.ResultHeap(len(queries), 10, keep_max=True)
    for table in collection.store.tables(collection.manifest.features, ["id", "embedding"]):
        ids = table["id"].to_numpy()
        scores = queries @ table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(ids), -1).T
        heap.add_result(np.where(allowed[collection.positions(ids)], scores, -2), np.tile(ids, (len(queries), 1)))
    heap.finalize()
    return np.asarray(heap.I)


def _measured(find: Callable[[Any], Array], queries: Sequence[Any] | Array, exact: Array) -> tuple[float, float]:
    """Recall at 10, and the median milliseconds."""
    times, found = [], []
    for query, best in zip(queries, exact, strict=True):
        started = time.perf_counter()
        ids = find(query)
        times.append(time.perf_counter() - started)
        found.append(np.isin(best, ids).mean())
    return float(np.mean(found)), 1000 * float(np.median(times))


def vectors(bench: Bench) -> None:
    collection = Collection(bench.work / "million")
    queries = _embedded(Shapes.of(_queries()))["embedding"].flatten().to_numpy().reshape(-1, 256)
    np.save(bench.work / "queries.npy", queries)
    for where in (Filter.parse("label=leaf"), None):
        allowed = np.isin(np.arange(COUNT), collection.matching(where)) if where else np.ones(COUNT, bool)
        exact = _exact(collection, queries, allowed)
        faiss.omp_set_num_threads(1)
        for _ in range(2):
            found = _measured(lambda query: collection.ids[collection.nearest(query, 10, where)[0]], queries, exact)  # noqa: B023
        show(f"Vector stage, {'filtered to a seventh' if where else 'unfiltered'}: recall, median ms", *found)
    np.save(bench.work / "exact.npy", exact)
    show("Index MB", _megabytes(collection))


def peer(bench: Bench) -> None:
    """Stock FAISS IVF in one index, of twice our size."""
    collection = Collection(bench.work / "million")
    faiss.omp_set_num_threads(os.cpu_count())
    index = faiss.index_factory(256, "IVF4096,SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter = 10
    index.train(np.concatenate([page.vectors[::6] for page in collection.pages], dtype=np.float32))
    for page in collection.pages:
        index.add(page.vectors.astype(np.float32))
    sweep(bench, "Stock IVF4096,SQ8", index)


def sweep(bench: Bench, name: str, index: Any) -> None:
    """A peer at each effort, on the queries of `vectors`, beside our shards at the least effort that matches it."""
    faiss.omp_set_num_threads(1)
    collection, inverted = Collection(bench.work / "million"), faiss.extract_index_ivf(index)
    queries, exact = (np.load(bench.work / f"{part}.npy") for part in ("queries", "exact"))
    show(f"MB of {name}, and ours", len(faiss.serialize_index(index)) / 1e6, _megabytes(collection))

    def warm(find: Callable[[Any], Array]) -> tuple[float, float]:
        return min(_measured(find, queries, exact) for _ in range(3))

    def ours(probes: int) -> tuple[float, float]:
        for shard in collection.indexes:
            shard.probes = probes
        return warm(lambda query: collection.ids[collection.nearest(query, 10)[0]])

    matched = 1
    for probes in sorted({8, 16, 32, 64, 128, 256, max(inverted.nprobe, 8)}):  # With the one that it chose itself.
        inverted.nprobe = probes
        if hasattr(quantizer := faiss.downcast_index(inverted.quantizer), "hnsw"):
            quantizer.hnsw.efSearch = 2 * probes  # As autofaiss pairs them.
        theirs = warm(lambda query: collection.ids[index.search(query[None], 10)[1]])
        while (found := ours(matched))[0] < theirs[0] and matched < 64:
            matched += 1
        show(f"{name} at nprobe {probes}: recall, ms; ours; ratio", *theirs, *found, theirs[1] / found[1])


def _megabytes(collection: Collection) -> float:
    return sum(shard.index.size for shard in collection.manifest.shards) / 1e6


def _png(shape: Shape) -> bytes:
    Image.fromarray(portrait(shape, 300, 20) > 127).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def whole_query(bench: Bench) -> None:
    import torch

    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    searcher, path, times = shapebeam.Searcher(bench.work / "million"), bench.work / "query.png", []
    # Queries pay for all 36 views.
    searcher.collection.manifest = searcher.collection.manifest.replaced(
        recipe=searcher.collection.manifest.recipe.replaced(views=36)
    )
    for shape in _queries()[::4]:
        path.write_bytes(_png(shape))
        started = time.perf_counter()
        searcher.search(path)
        times.append(time.perf_counter() - started)
    show("A whole warm default query on one core: median ms", 1000 * float(np.median(times)))
    show(
        "search from a cold start: seconds",
        min(timed(*SHAPEBEAM, "search", bench.work / "million", path) for _ in range(3)),
    )


def clients(bench: Bench) -> None:
    """16 clients for a minute, while the collection is reindexed."""
    folder, out, images = bench.fresh("served"), bench.fresh("served-out"), list(map(_png, _queries()))
    folder.mkdir()
    (folder / "all.tar").symlink_to(bench.archive(2000))
    shapebeam.ingest(folder, out)
    with served(out) as (client, _), ThreadPoolExecutor(16) as pool:
        end = time.monotonic() + 60

        def ask(number: int) -> list[int]:
            codes: list[int] = []
            while time.monotonic() < end:
                answer = client.post("api/search", content=images[(number + 16 * len(codes)) % len(images)])
                picture = client.get(f"api/shapes/{answer.json()['hits'][0]['id']}/picture")
                codes += [answer.status_code, picture.status_code]
            return codes

        asking = pool.map(ask, range(16))
        for i in range(3):
            (folder / f"{i}.png").write_bytes(images[i])
            shapebeam.reindex(out, keep_days=0)
            time.sleep(10)
        codes = [code for some in asking for code in some]
        rows = client.get("api/shapes").json()["total"]
    show("Requests, errors, rows served at the end", len(codes), sum(code != 200 for code in codes), rows)


if __name__ == "__main__":
    main(embed, build, vectors, peer, whole_query, clients)
