"""Rows from a user's own pipeline are like any others."""

import shutil
from unittest import mock

import pytest
from helpers import assert_same_rows, failures, features, own_pipeline, png, specimens, tar_of, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.base.storage import Folder
from shapebeam.collection.store import Store
from shapebeam.model.files import GENERAL


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in", specimens(range(2), range(3)) | {"box.tar": tar_of(specimens([2], range(2)))})


@pytest.fixture
def out(source, tmp_path):
    own_pipeline(source, tmp_path / "out")
    return tmp_path / "out"


def test_they_go_with_their_source(source, out):
    shapebeam.commit(out)
    assert shapebeam.forget(out, source).rows == 0
    assert shapebeam.verify(out) == []


def test_they_go_with_their_file_and_loose_files_are_not_read_again(source, out):
    shapebeam.commit(out)
    (source / "leaf-1/0.png").unlink()
    (source / "box.tar").unlink()
    report = shapebeam.reindex(out)
    assert report.removed == 3
    assert report.read == 0


def test_verify_finds_rows_of_no_recorded_file_and_repair_takes_them_in(source, out):
    shapebeam.commit(out)
    store = Store.at(out)
    store.write(store.manifest_path(1), store.current().replaced(ledger=()).model_dump_json().encode())
    assert [finding.problem for finding in shapebeam.verify(out)] == ["8 rows are of no recorded file"]
    assert shapebeam.verify(out, repair=True) == []
    assert shapebeam.forget(out, source).rows == 0


def test_a_model_that_changed_before_the_commit_is_refused(source, tmp_path):
    model = shutil.copytree(GENERAL, tmp_path / "model")
    own_pipeline(source, tmp_path / "out", model)
    (model / "model.json").write_text((model / "model.json").read_text() + " ")
    with pytest.raises(ShapebeamError, match="has changed since"):
        shapebeam.commit(tmp_path / "out")
    own_pipeline(source, tmp_path / "out", model)
    assert shapebeam.commit(tmp_path / "out").rows == 8


def test_pending_rows_are_brought_up_to_date(source, out, tmp_path):
    more = write(tmp_path / "more", {"a.png": png(4)})
    shapebeam.ingest(more, out)
    shapebeam.reindex(out, descriptors="measures", views=12)
    shapebeam.commit(out)
    shapebeam.ingest([source, more], tmp_path / "fresh", descriptors="measures", views=12)
    assert_same_rows(out, tmp_path / "fresh")


def test_a_file_that_changed_between_two_deliveries_keeps_only_its_later_rows(tmp_path):
    square = "LM=4\n0 0\n9 0\n9 9\n0 9\n"
    for specimens_in_file in (3, 1):
        own_pipeline(write(tmp_path / "in", {"a.tps": square * specimens_in_file}), tmp_path / "out")
    assert shapebeam.commit(tmp_path / "out").rows == 1


def test_rows_that_were_committed_are_not_committed_again(source, out):
    with mock.patch.object(Folder, "delete", side_effect=OSError("the disk is away")):
        assert shapebeam.commit(out).rows == 8
        shapebeam.forget(out, source)
    assert shapebeam.commit(out).rows == 0
    assert not list(out.glob("store/receipts/pending/*"))


def test_a_message_may_be_bytes_or_of_no_use(source, tmp_path):
    own_pipeline(
        [bytes(source / "box.tar") + b"\n", b"", "ftp://me:secret@host/a.zip?key=secret", "a\0b"], tmp_path / "out"
    )
    assert shapebeam.commit(tmp_path / "out").rows == 2
    assert sorted(failures(tmp_path / "out")["member"]) == ["", "a\0b", "ftp://host/a.zip"]


def test_files_that_another_source_has_are_not_doubled(source, out):
    shapebeam.commit(out)
    own_pipeline([str(source / "box.tar"), str(source / "leaf-1/0.png")], out)
    assert shapebeam.commit(out).skipped == {"in another source": 2}
    assert len(features(out)) == 8
    assert shapebeam.status(out).sources == (str(source),)


def test_a_commit_that_would_lose_many_rows_can_be_allowed(tmp_path):
    for count in (20, 2):
        write(tmp_path / "in", {"a.tps": "LM=4\n0 0\n9 0\n9 9\n0 9\n" * count})
        own_pipeline(tmp_path / "in", tmp_path / "out")
        if count == 2:
            with pytest.raises(ShapebeamError, match="drop 18"):
                shapebeam.commit(tmp_path / "out")
        assert shapebeam.commit(tmp_path / "out", allow_drop=True).rows == count
