"""The functions for shapes in memory agree with what collections store and find."""

import numpy as np
import pytest
from helpers import features
from PIL import Image

import shapebeam


@pytest.fixture(scope="module")
def rows(collection):
    return features(collection)[::9]


@pytest.fixture(scope="module")
def masks(pictures, rows):
    return np.stack([np.asarray(Image.open(pictures / member)) > 0 for member in rows["member"]])


def test_embeddings_and_descriptors_are_those_that_ingest_stores(collection, rows, masks):
    np.testing.assert_allclose(shapebeam.embed(masks), np.stack(rows["embedding"]), atol=0.005)
    np.testing.assert_allclose(shapebeam.embed(masks[1], model=collection), rows["embedding"].iloc[1], atol=0.005)
    described = shapebeam.describe(masks)
    assert "fourier" in described
    for name, values in described.items():
        np.testing.assert_allclose(values, np.stack(rows[name]), atol=1e-4)
    assert list(shapebeam.describe(masks[0], ["zernike", "hu"])) == ["hu", "zernike"]
    assert {"zernike", "fourier"} < shapebeam.describe(masks[0], "default,zernike").keys()


def test_compare_finds_the_turn_and_the_mirror(masks):
    turned, mirrored = shapebeam.compare(masks[0], np.rot90(masks[0])), shapebeam.compare(masks[0], masks[0][:, ::-1])
    assert turned.angle == pytest.approx(90, abs=2)
    assert turned.mirrored is False
    assert mirrored.mirrored is True
    assert min(turned.score, mirrored.score) > shapebeam.compare(masks[0], masks[3]).score


@pytest.mark.parametrize("how", [{}, {"rank": "vector"}, {"method": "fourier"}], ids=str)
def test_compare_gives_what_search_gives(how, collection, masks):
    hits = shapebeam.search(collection, masks[0], **how)[0].hits
    compared = shapebeam.compare(masks[0], hits, **how)
    np.testing.assert_allclose(compared.score, [hit.score for hit in hits], atol=0.01)
    assert compared.angle.tolist() == [hit.angle for hit in hits]


def test_compare_has_an_axis_for_each_side_with_several_shapes(masks):
    scores = shapebeam.compare(masks[:2], masks).score
    assert scores.shape == (2, len(masks))
    assert scores.argmax(1).tolist() == [0, 1]
    assert shapebeam.compare(masks, masks[0]).score.shape == (len(masks),)
    assert shapebeam.compare([], masks).score.shape == (0, len(masks))


def test_search_takes_embeddings_stacks_and_ids(collection, rows, masks, tmp_path):
    searcher, vectors = shapebeam.Searcher(collection), np.stack(rows["embedding"])
    for queries in (vectors, list(3 * vectors), rows["embedding"], masks, rows, rows["id"].to_numpy()):
        assert [answer.hits[0].id for answer in searcher.search(queries, k=1)] == rows["id"].tolist()
    (answer,) = shapebeam.search(collection, vectors[0], where="label=leaf-1", sheet=tmp_path / "hits.png")
    assert {hit.label for hit in answer.hits} == {"leaf-1"}
    assert Image.open(tmp_path / "hits.png").width > 1000
    assert "NaN" in searcher.search(np.stack([vectors[0], np.nan * vectors[0]]))[1].error
    with pytest.raises(shapebeam.UsageError, match="this one has 40"):
        searcher.search(vectors[0, :40])
    with pytest.raises(shapebeam.UsageError, match="need a shape"):
        searcher.search(vectors[0], rank="match")


def test_classify_takes_memory_as_it_takes_files(model, pictures, rows, masks):
    from_files = shapebeam.classify(model, [pictures / member for member in rows["member"][:2]])
    table = shapebeam.classify(model, [masks[0], ~masks[0] & masks[0], pictures / rows["member"].iloc[1]])
    assert table.schema == from_files.schema
    assert table["label"].to_pylist() == [rows["label"].iloc[0], None, rows["label"].iloc[1]]
    assert "blank" in table["error"][1].as_py()
    np.testing.assert_allclose(table["probability"].drop_null(), from_files["probability"], atol=0.01)


def test_a_model_that_is_trained_again_is_loaded_again(collection, masks, tmp_path):
    from shapebeam.library.models import open_model

    for method in ("lda", "fusion"):
        shapebeam.train(collection, tmp_path / "model", method=method)
        assert open_model(tmp_path / "model", "cpu").predictor.card.method == method
    with pytest.raises(shapebeam.ShapebeamError, match="is not a shapebeam model"):
        shapebeam.embed(masks, model=tmp_path / "none")
