"""A collection gives the same results with registers as without."""

import pytest
from helpers import assert_same_rows, features, png, specimens, write

import shapebeam
from shapebeam.collection.store import Store


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in", specimens(range(4), range(6)))


@pytest.fixture
def out(source, tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.sources.units.UNIT_FILES", 3)
    monkeypatch.setattr("shapebeam.collection.registers.FEWEST_PARTS", 4)
    monkeypatch.setattr("shapebeam.collection.registers._MOST_PARTS", 4)
    shapebeam.ingest(source, tmp_path / "out")
    assert len(Store.at(tmp_path / "out").current().registers) == 2
    return tmp_path / "out"


def test_a_night_opens_only_the_parts_that_it_changes(source, out, monkeypatch):
    opened, table = set(), Store.table
    monkeypatch.setattr(Store, "table", lambda store, part, *more: opened.add(part.path) or table(store, part, *more))
    monkeypatch.setattr("shapebeam.collection.planning.revisions._SMALL_PART", 0)
    monkeypatch.setattr("shapebeam.collection.index.shards.PAGE_ROWS", 4)
    old = {part.path for part in Store.at(out).current().features}
    write(source, {"beast-0/new.png": png(9)})
    report = shapebeam.reindex(out)
    assert (report.added, report.labels.counts["beast-0"]) == (1, 7)
    assert not opened & old


def test_changes_and_corrections_come_out_as_in_a_fresh_collection(source, out, tmp_path):
    write(tmp_path, {"sheet.csv": "member,label\nleaf-1/4.png,oak\n"})
    shapebeam.correct(out, tmp_path / "sheet.csv")
    (source / "beast-0/1.png").unlink()
    (source / "leaf-1/1.png").rename(source / "leaf-1/moved.png")
    write(source, {"leaf-1/2.png": png(9)})
    report = shapebeam.reindex(out)
    assert (report.added, report.changed, report.removed, report.reused) == (1, 1, 2, 1)
    shapebeam.ingest(source, tmp_path / "fresh")
    shapebeam.correct(tmp_path / "fresh", tmp_path / "sheet.csv")
    assert report.labels == Store.at(tmp_path / "fresh").current().labels
    assert_same_rows(out, tmp_path / "fresh")
    assert not shapebeam.verify(out)


def test_a_lost_register_is_made_again_without_the_sources(source, out):
    (out / Store.at(out).current().registers[0].path).unlink()
    source.rename(source.with_name("away"))
    assert [finding.problem for finding in shapebeam.verify(out)] == ["it is lost"]
    assert not shapebeam.verify(out, repair=True)
    assert len(features(out)) == 24
