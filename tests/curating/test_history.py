"""Corrections through whatever else happens to a collection."""

import shutil

import pytest
from helpers import features, png, write

import shapebeam
from shapebeam.collection.corrections.journal import record
from shapebeam.collection.store import Store
from shapebeam.schemas.corrections import Change


@pytest.fixture
def out(tmp_path):
    write(tmp_path, {"in/pots/a.png": png(2), "in/pots/b.png": png(3), "in/pots/copy.png": png(3)})
    shapebeam.ingest(tmp_path / "in", tmp_path / "out")
    return tmp_path / "out"


def correct_by(out, text):
    return shapebeam.correct(out, write(out.parent, {"own.csv": text}) / "own.csv")


def labels(out):
    return features(out).set_index("member")["label"].to_dict()


def test_an_exclusion_stays_with_its_copy_through_renames_and_passes_to_no_other(out, tmp_path):
    correct_by(out, "member,exclude\ncopy.png,yes\n")
    (tmp_path / "in/pots").rename(tmp_path / "in/vases")
    shapebeam.reindex(out)
    assert list(labels(out)) == ["vases/a.png", "vases/b.png"]
    (tmp_path / "in/vases/copy.png").unlink()
    shapebeam.reindex(out)
    (tmp_path / "in/vases").rename(tmp_path / "in/jars")
    shapebeam.reindex(out)
    assert list(labels(out)) == ["jars/a.png", "jars/b.png"]


def test_a_waiting_edit_is_for_the_picture_that_was_edited(out, tmp_path):
    first, second, _ = features(out)["id"].tolist()
    record(Store.at(out), {first: Change(label="jug"), second: Change(label="axe")})
    (tmp_path / "in/pots/a.png").rename(tmp_path / "in/pots/renamed.png")
    write(tmp_path, {"in/pots/b.png": png(5)})
    shapebeam.reindex(out)
    assert labels(out) == {"pots/b.png": "pots", "pots/copy.png": "pots", "pots/renamed.png": "jug"}


def test_a_rollback_keeps_later_corrections_unless_they_are_all_it_goes_back_over(out, tmp_path):
    write(tmp_path, {"in/pots/c.png": png(5)})
    shapebeam.reindex(out)
    correct_by(out, "member,label,exclude\na.png,jug,\ncopy.png,,yes\n")
    shapebeam.rollback(out, 1)
    assert labels(out) == {"pots/a.png": "jug", "pots/b.png": "pots"}
    correct_by(out, "member,label\nb.png,axe\n")
    shapebeam.rollback(out)
    assert labels(out) == {"pots/a.png": "jug", "pots/b.png": "pots"}
    assert shapebeam.corrections(out)["state"].to_pylist() == ["applied", "applied", "undone"]
    assert shapebeam.verify(out) == []


def test_correcting_does_not_depend_on_the_catalogue(out, tmp_path):
    catalogue = write(tmp_path, {"c.csv": "file,label\na.png,cup\n"}) / "c.csv"
    shapebeam.ingest(tmp_path / "in", out, labels=catalogue)
    correct_by(out, "member,exclude\na.png,yes\n")
    assert shapebeam.reindex(out, reread=True).labels.catalogues[0].unmatched_lines == 0
    catalogue.write_text("half written")
    correct_by(out, "member,exclude\na.png,no\n")
    assert labels(out)["pots/a.png"] == "cup"


def test_lost_corrections_are_not_papered_over(out):
    correct_by(out, "member,label\na.png,jug\n")
    correct_by(out, "member,label\nb.png,axe\n")
    (out / Store.at(out).current().corrections.path).unlink()
    shutil.rmtree(out / "corrections")
    with pytest.raises(shapebeam.ShapebeamError, match="from a backup"):
        shapebeam.verify(out, repair=True)
    shapebeam.rollback(out)
    assert list(labels(out).values()) == ["jug", "pots", "pots"]
