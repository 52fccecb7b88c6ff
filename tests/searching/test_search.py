import json

import numpy as np
import pyarrow as pa
import pytest
from helpers import encoded, features, mask_of, png, write, zip_of
from PIL import Image

import shapebeam
from shapebeam import UsageError
from shapebeam.collection.filters import Filter
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.descriptors import REGISTRY
from shapebeam.generated import generate
from shapebeam.geometry.rings import rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.cyclic import align
from shapebeam.matching.overlay import contour_spectra, laid_on, rigid_distances
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.tables import vector_column


@pytest.fixture(scope="module")
def searcher(collection):
    return shapebeam.Searcher(collection)


def turned(folder, species, degrees, mirrored, size=260):
    shape = transformed(generate(species, 3, 160), rotation(degrees) @ np.diag([-1 if mirrored else 1, 1]))
    return write(folder, {"query.png": encoded(mask_of(shape, size))}) / "query.png"


@pytest.mark.parametrize("rank", ["vector", "match", "diffusion"])
@pytest.mark.parametrize(("degrees", "mirrored"), [(40, False), (250, False), (115, True)])
def test_a_turned_shape_finds_its_original_and_says_how_it_lies(rank, degrees, mirrored, searcher, tmp_path):
    (answer,) = searcher.search(turned(tmp_path, 0, degrees, mirrored), rank=rank, k=8)
    assert [hit.label for hit in answer.hits] == ["beast-0"] * 8
    assert [hit.score for hit in answer.hits] == sorted((hit.score for hit in answer.hits), reverse=True)
    (hit,) = (hit for hit in answer.hits[:3] if hit.member == "beast-0/3.png")
    assert (hit.angle, hit.mirrored) == (pytest.approx(degrees if mirrored else 360 - degrees, abs=3), mirrored)


@pytest.mark.parametrize("method", [*REGISTRY, "cid1", "cid2", "scn", "contour", "shape_context=0.7+boxes=0.3"])
def test_every_method_finds_the_query_itself(method, searcher, pictures):
    (answer,) = searcher.search(pictures / "beast-0/3.png", method=method, k=2, candidates=12)
    assert answer.hits[0].member == "beast-0/3.png"
    assert answer.hits[0].score == pytest.approx(1, abs=0.02)
    assert answer.hits[1].score < answer.hits[0].score  # A method that says the same of all shapes finds nothing.


@pytest.mark.parametrize("method", ["cid1", "cid2", "shape_context", "inner_distance"])
def test_pairwise_matchers_see_through_a_mirror(method, searcher, tmp_path):
    (hit,) = searcher.search(turned(tmp_path, 0, 115, True), method=method, k=1)[0].hits
    assert (hit.member, hit.angle, hit.mirrored) == ("beast-0/3.png", pytest.approx(115, abs=6), True)


def test_alignment_finds_the_start_and_pays_for_a_skipped_point():
    costs, order = np.ones((20, 20, 2), np.float32), np.arange(20)
    costs[order, (order + 7) % 20] = 0
    costs[5, 12, 1] = 1
    totals = align(costs, order, 3, 0.1, 0.0)
    assert totals[:, 0].argmin() == 7
    assert totals.min(0) == pytest.approx([0, 0.2 / 20])


def test_the_rigid_distance_is_that_of_the_best_overlay_up_to_its_limit():
    outline = generate(0, 0, 1000)[0]
    variants = [outline * (1, 1 + step / 100) for step in range(12)]
    shapes = Shapes.of([[ring] for ring in variants] + [[ring[::-1, ::-1]] for ring in variants])
    contours, spectra = shapes.complex_contours(256), contour_spectra(shapes)
    gaps = np.sqrt(np.mean(np.abs(laid_on(contours, contours[0]) - contours[0]) ** 2, 1) / 2)
    assert (gaps < 0.02).any() and (gaps > 0.02).any()
    assert rigid_distances(spectra[0], spectra, 0.02) == pytest.approx(gaps.clip(max=0.02), abs=1e-3)


def test_an_archive_of_queries_as_json_a_table_and_a_sheet(collection, tmp_path, cli):
    queries = write(tmp_path, {"q.zip": zip_of({"\x1b[2Ja.png": png(2, 9), "bad.png": b"?"})}) / "q.zip"
    good, bad = map(json.loads, cli("search", collection, queries, "-k", 99, "--json").out.splitlines())
    assert (good["source"], len(good["hits"]), good["hits"][0]["label"]) == (str(queries), 56, "vessel-2")
    assert {hit["id"] for hit in good["hits"]} == set(map(str, features(collection)["id"]))
    assert list(bad) == ["source", "member", "error"]
    for _ in range(2):  # Its own sheet may be replaced.
        result = cli("search", collection, queries, "-k", 3, "--sheet", tmp_path / "hits.png")
        assert (result.code, "\\x1b[2Ja.png" in result.out, result.out.count("vessel-2/")) == (0, True, 3)
    assert Image.open(tmp_path / "hits.png").width == 4 * 152 + 8
    write(tmp_path, {"mine.png": png(0)})
    assert cli("search", collection, queries, "--sheet", tmp_path / "mine.png").code == 1
    assert (tmp_path / "mine.png").read_bytes() == png(0)


def test_results_in_a_notebook(searcher, pictures):
    results = searcher.search(pictures / "leaf-1", k=2)
    assert results._repr_png_().startswith(b"\x89PNG")
    assert results.to_pandas()["rank"].tolist() == [1, 2] * 8


def test_a_query_may_be_a_member_a_row_or_pixels(searcher, pictures):
    (expected,) = searcher.search(pictures / "leaf-1/2.png", k=4)
    image, hit = Image.open(pictures / "leaf-1/2.png"), expected.hits[0]
    pixels = np.asarray(image)
    queries = ["leaf-1/2.png", hit.id, hit, image, pixels, pixels > 0, np.dstack([pixels / 255] * 3), pixels * 9.0]
    for answer in [*searcher.search(queries, k=4), *searcher.search(pixels, k=4), *searcher.search(hit.id, k=4)]:
        assert [hit.member for hit in answer.hits] == [hit.member for hit in expected.hits]
    assert len(searcher.search("2.png")) == 7
    for wrong in (5, -1, None, np.zeros(3), [], "f-1/2.png"):
        with pytest.raises(shapebeam.ShapebeamError):
            searcher.search(wrong)


def test_outline_queries_point_the_way_that_the_collection_does_and_hits_show_their_fields(tmp_path, cli):
    lines = [f"{x},{y},north" for x, y in generate(0, 0, 160)[0].tolist()]
    source = write(tmp_path / "in", {"a.csv": "\n".join(["x,y,site", *lines])})
    assert shapebeam.ingest(source, tmp_path / "out", y_up=True).labels.fields == ("site",)
    assert cli("search", tmp_path / "out", source).out.splitlines()[2].split() == ["1", "1.000", "0°", "a.csv", "north"]
    assert "there are site, label" in cli("search", tmp_path / "out", source, "--where", "Sight=north").err


def test_filters(searcher, collection, pictures):
    def members(*where):
        return {hit.member for hit in searcher.search(pictures / "leaf-1/0.png", k=99, where=where)[0].hits}

    rows = features(collection)
    assert members("label=tool-3", "label = beast-0") == set(rows["member"][rows["label"].isin(["tool-3", "beast-0"])])
    assert members("area>2000", "area<=4000", f"source={pictures}") == set(
        rows["member"][rows["shape_area"].between(2000, 4000)]
    )
    assert members("label=none") == set()
    for wrong in (
        {"where": "label"},
        {"where": "lable=leaf-1"},
        {"where": "area>big"},
        {"k": 0},
        {"rank": "best"},
        {"method": "magic"},
        {"colour": 1},
    ):
        with pytest.raises(UsageError):
            searcher.search(pictures / "leaf-1/0.png", **wrong)


@pytest.mark.parametrize(("megabytes", "kind"), [(None, "SQ8"), (1.5, "SQ4"), (1, "PQ32np")])
def test_large_shards_are_compressed_and_keep_their_recall_under_filters(megabytes, kind, collection, tmp_path):
    rng, count, source = np.random.default_rng(0), 17_000, Store.at(collection)
    vectors = (
        rng.standard_normal((300, 16)).repeat(57, 0) + 0.7 * rng.standard_normal((17_100, 16))
    ) @ rng.standard_normal((16, 256))
    vectors = rng.permutation(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    manifest, store, labels = source.current(), Store.at(tmp_path), np.where(vectors[:count, 0] > 0.02, "far", "rest")
    table = source.table(manifest.features[0]).take(np.zeros(count, int))
    for name, column in {
        "id": pa.array(np.arange(count)),
        "label": pa.array(labels),
        "embedding": vector_column(vectors[:count]),
    }.items():
        table = table.set_column(table.column_names.index(name), name, column)
    store.claim()
    receipt = Receipt(
        part=store.put_table("features", table),
        sources=manifest.sources,
        recipe=manifest.recipe,
        model_location=source.model_folder(manifest.recipe.model),
    )
    Receipts(store, "store/receipts/pending").leave("a", receipt)
    shapebeam.commit(tmp_path)
    if megabytes:
        shapebeam.ingest(
            write(tmp_path.with_name(tmp_path.name + "-in"), {"a.png": b""}) / "a.png", tmp_path, index_memory=megabytes
        )
    (shard,) = shapebeam.status(tmp_path).shards
    assert (shard.kind.endswith(kind), shard.recall >= 0.97) == (True, True)
    assert shapebeam.verify(tmp_path) == []
    opened = Collection(tmp_path)
    for where, allowed in ((None, np.ones(count, bool)), (Filter.parse("label=far"), labels == "far")):
        exact = np.argsort(-np.where(allowed, vectors[count:] @ vectors[:count].T, -2))[:, :10]
        found = [opened.ids[opened.nearest(query, 10, where)[0]] for query in vectors[count:]]
        assert np.mean([np.isin(best, hits) for best, hits in zip(exact, found, strict=True)]) >= 0.96
    assert len(opened.nearest(vectors[0], 20_000)[0]) == count
