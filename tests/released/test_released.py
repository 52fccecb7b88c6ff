"""What the released version stored opens whole. tests/released/make.py wrote the files with that version."""

import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, features, png, write

import shapebeam
from shapebeam.geometry.raster import draw

MADE_IN = "/tmp/format-1"
ADDED = ["bytes", "extraction", "object_name", "scale", "unit", "own_scale"]
ADDED += ["correction", "uncorrected", "uncorrected_box"]


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parent / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def shapes(released):
    """The collection, with its sources pointed to where they are now."""
    for manifest in released.glob("shapes/store/manifests/*.json"):
        manifest.write_text(manifest.read_text().replace(f"{MADE_IN}/catalogue", f"{released}/catalogue"))
    ledger = pd.concat(map(pd.read_parquet, released.glob("shapes/store/ledger/*")))
    for source, file, stamp in ledger.values:  # A tar keeps times less exactly than the ledger does.
        os.utime(released / Path(source).name / file, ns=(0, int(stamp.rpartition("-")[2])))
    for name in ("finds", "scaled"):
        shapebeam.move(released / "shapes", f"{MADE_IN}/{name}", released / name)
    return released / "shapes"


def assert_same_hits(released):
    expected = json.loads((released / "answers.json").read_text())["hits"]
    hits = shapebeam.search(released / "shapes", released / "query.png")[0].hits
    assert {str(hit.id): hit.score for hit in hits} == pytest.approx({h["id"]: h["score"] for h in expected}, abs=0.01)


def test_a_collection_is_whole_and_gives_the_same_hits(released):
    assert shapebeam.verify(released / "shapes") == []
    assert_same_hits(released)


def test_its_sizes_get_their_units_without_a_write(released):
    hits = shapebeam.search(released / "shapes", released / "query.png", where=["length>0", "size_unit=unnamed"])[
        0
    ].hits
    assert {(hit.member, hit.object) for hit in hits} == {("a.png", 0), ("two.tps", 0)}
    assert shapebeam.status(released / "shapes").format == 1


def test_a_model_and_a_data_set_give_the_same_answers(released):
    answers = json.loads((released / "answers.json").read_text())
    (row,) = shapebeam.classify(released / "model", released / "query.png").to_pylist()
    assert row["label"] == answers["classes"][0]["label"]
    assert row["probability"] == pytest.approx(answers["classes"][0]["probability"], abs=0.05)
    assert len(list(shapebeam.ViewDataset(released / "views"))) == answers["views"]


def test_the_first_commit_adds_the_new_columns_and_changes_no_other(released, request):
    before = features(released / "shapes").set_index("id")
    after = features(request.getfixturevalue("shapes")).set_index("id").loc[before.index]
    kept = [name for name in before.columns if name != "source"]
    pd.testing.assert_frame_equal(after[kept].map(repr), before[kept].map(repr))
    assert set(after.columns) - set(before.columns) == set(ADDED)
    assert set(zip(after["scale"], after["unit"], strict=True)) == {
        (1, "px"),
        (1, "coordinates"),
        (0.5, "unnamed"),
        (0.01, "unnamed"),
    }
    assert_same_hits(released)


def test_it_takes_new_and_pending_rows_and_rolls_back(released, shapes):
    assert shapebeam.ingest(write(released / "more", {"c.png": png(5)}), shapes).rows == 17
    assert shapebeam.commit(shapes).rows == 18
    assert features(shapes)["extraction"].value_counts().to_dict() == {1: 17, 2: 1}
    assert shapebeam.verify(shapes) == []
    assert shapebeam.rollback(shapes, 2).rows == 16
    assert shapebeam.verify(shapes) == []
    assert_same_hits(released)


def test_older_rows_are_counted_until_they_are_read_again(shapes, cli):
    def parts_of_the_photo():
        return len(features(shapes).set_index("member").loc["barred.jpg", "shape"])

    assert "older version: 16;" in cli("status", shapes).out
    assert "older version: 16;" in cli("reindex", shapes).err  # No file has changed.
    assert parts_of_the_photo() == 2
    report = shapebeam.reindex(shapes, reread=True)
    assert (report.older, report.changed, report.reused) == (0, 16, 0)
    assert parts_of_the_photo() == 1
    assert shapebeam.verify(shapes) == []


def test_its_masks_are_found_to_be_copies_of_new_files(shapes, tmp_path):
    old = features(shapes).query("method == 'mask'").iloc[0]
    mask = draw([np.stack(ring) for ring in old["shape"]], int(old["width"]), int(old["height"]))
    shapebeam.ingest(write(tmp_path / "new", {"turned.png": encoded(np.rot90(mask))}), shapes)
    groups = shapebeam.duplicates(shapes).to_pandas()
    (group,) = groups["group"][groups["member"] == "turned.png"]
    assert old["id"] in set(groups["id"][groups["group"] == group])
