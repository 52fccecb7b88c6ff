import json

import cv2
import numpy as np
import pytest
from helpers import encoded, mask_of, write

import shapebeam
from benchmarks.breaking import broken
from shapebeam import UsageError
from shapebeam.collection.snapshot import Collection
from shapebeam.fragments import index
from shapebeam.fragments.finder import FragmentFinder
from shapebeam.fragments.piece import Piece
from shapebeam.geometry.contour import resample
from shapebeam.geometry.rings import rotation, transformed

BEAST = "beast-0/3.png"


@pytest.fixture(scope="module")
def stored(collection):
    opened = Collection(collection)
    members = opened.table(["member"])["member"].to_pylist()
    return dict(zip(members, opened.shapes(np.arange(len(opened))), strict=True))


def gaps(points, shape):
    return np.abs([cv2.pointPolygonTest(shape[0], point, True) for point in points.tolist()])


def test_pieces_find_their_wholes(collection, stored):
    rng = np.random.default_rng(0)
    answers = shapebeam.search(collection, [mask_of(broken(s, rng), 520) for s in stored.values()], fragment=True)
    firsts = [answer.hits[0].member == member for answer, member in zip(answers, stored, strict=True)]
    assert np.mean(firsts) > 0.85


@pytest.mark.parametrize(("degrees", "mirrored"), [(0, False), (70, False), (200, True)])
def test_a_hit_says_where_the_piece_lies_and_how_much_fits(collection, stored, degrees, mirrored, tmp_path, cli):
    shape = stored[BEAST]
    mask = mask_of([ring * 3 for ring in shape], 400)
    mask[:, : int(3 * np.quantile(shape[0][:, 0], 0.3))] = 0
    mask = cv2.warpAffine(np.pad(mask, 100), cv2.getRotationMatrix2D((300, 300), -degrees, 1), (600, 600))
    query = write(tmp_path, {"piece.png": encoded(mask[:, ::-1] if mirrored else mask)}) / "piece.png"
    result = cli("search", collection, query, "--fragment", "--json", "--sheet", tmp_path / "hits.png")
    hit = json.loads(result.out)["hits"][0]
    assert hit["member"] == BEAST
    assert hit["mirrored"] == mirrored
    assert abs((hit["angle"] - degrees + 180) % 360 - 180) < 2
    assert 0.7 < hit["edge_fit"] < 0.97
    assert np.mean(gaps(np.array(hit["piece"]), shape) < 1) == pytest.approx(hit["edge_fit"], abs=0.06)
    assert "Edge fits" in cli("search", collection, query, "--fragment").out


@pytest.mark.parametrize("share", [0.15, 0.4, 0.8])
@pytest.mark.parametrize("step", [1, -1])
def test_an_open_curve_is_found_whichever_way_it_runs(collection, stored, share, step, tmp_path):
    curve = resample(stored[BEAST][0].astype(float), 600, 0)[50 : 50 + int(600 * share)][::step] @ rotation(40) * 7
    query = write(tmp_path, {"rim.csv": "".join(f"{x},{y}\n" for x, y in curve)}) / "rim.csv"
    for asked in (query, curve):
        hit = shapebeam.search(collection, asked, fragment=True)[0].hits[0]
        assert hit.member == BEAST
        assert hit.edge_fit > 0.95
        assert gaps(hit.piece, hit.shape).max() < 1


def test_a_picture_of_one_line_is_an_open_curve(collection, stored):
    curve = resample(stored["vessel-2/1.png"][0].astype(float), 300, 0)[20:150] * 6 + 30
    paper = cv2.polylines(np.full((800, 800), 255, np.uint8), [curve.round().astype(np.int32)], False, 0, 3)
    hit = shapebeam.search(collection, paper, fragment=True)[0].hits[0]
    assert hit.member == "vessel-2/1.png"
    assert hit.edge_fit > 0.9


def test_filters_apply_and_other_rankings_are_refused(collection):
    def labels(where):
        return [hit.label for hit in shapebeam.search(collection, BEAST, fragment=True, where=where, k=20)[0].hits]

    assert labels("label=leaf-1") == ["leaf-1"] * 8
    assert labels("label=nothing") == []
    with pytest.raises(UsageError, match="own ranking"):
        shapebeam.search(collection, BEAST, fragment=True, rank="vector")


def test_the_index_finds_what_comparing_all_does_and_is_kept_and_mended(collection, stored, tmp_path, monkeypatch):
    opened, rng, built = Collection(collection), np.random.default_rng(1), []
    monkeypatch.setattr(index, "_build", lambda pages, build=index._build: built.append(1) or build(pages))
    pieces = [Piece.of(broken(shape, rng), False) for shape in list(stored.values())[::4]]

    def firsts(few, allowed=None):
        finder = FragmentFinder(opened, few)
        return np.array([finder.find(piece, 1, allowed)[0].position for piece in pieces])

    assert np.mean(firsts(0) == firsts(100)) > 0.9
    assert set(firsts(0, np.arange(1, 56, 2)) % 2) == {1}
    assert len(built) == 1
    (cached,) = (tmp_path / ".cache").glob("shapebeam/*/*")
    cached.write_bytes(b"damaged")
    assert np.mean(firsts(0) == firsts(100)) > 0.9
    assert len(built) == 2


def test_a_speck_or_a_sliver_gets_finite_scores(collection):
    for ring in ([(0, 0), (1, 0), (0, 1)], [(0, 0), (500, 0), (500, 1), (0, 1)]):
        hits = shapebeam.search(collection, transformed([np.array(ring)], np.eye(2))[0], fragment=True)[0].hits
        assert np.isfinite([(hit.score, hit.edge_fit, hit.angle) for hit in hits]).all()
        assert len(hits) == 10
