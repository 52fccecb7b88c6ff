"""Archives that the workers list."""

import pytest
from helpers import assert_same_rows, encoded, mask_of, photo, specimens, tar_of, write, zip_of

import shapebeam
from shapebeam.generated import generate


@pytest.fixture(autouse=True)
def workers_list(monkeypatch):
    monkeypatch.setattr("shapebeam.pipelines.engines.runner._FED_BY_A_DRIVER", 0)
    monkeypatch.setattr("shapebeam.pipelines.listing.LARGE", 0)


def test_they_give_the_rows_that_the_driver_would(tmp_path):
    files = specimens(range(2), range(3)) | {"beast-0/0.cls": b"cat"}
    archives = {"a.tgz": tar_of(files, "w:gz"), "b.zip": zip_of(files), "c.tar": tar_of({"notes.doc": b"."})}
    source = write(tmp_path / "in", archives | {"b.png": files["leaf-1/0.png"], "d.tar": tar_of(files)[:3000]})
    reports = [shapebeam.ingest(source, tmp_path / runner, runner=runner, workers=2) for runner in ("dask", "local")]
    assert len({str((report.rows, report.failed, report.skipped)) for report in reports}) == 1
    assert_same_rows(tmp_path / "dask", tmp_path / "local")
    assert not [path for path in (tmp_path / "dask/store/spool").rglob("*") if path.is_file()]


def test_an_archive_of_photos_beside_one_of_their_masks_stops_the_job(tmp_path):
    masks = {f"{species}.png": mask_of(generate(species, 0)) for species in range(8)}
    photos = {name: encoded(photo(mask)) for name, mask in masks.items()}
    archives = {"photos.tar": tar_of(photos), "masks.tar": tar_of({n: encoded(mask) for n, mask in masks.items()})}
    with pytest.raises(shapebeam.ShapebeamError, match="is the mask of"):
        shapebeam.ingest(write(tmp_path / "in", archives), tmp_path / "out", runner="dask", workers=2)
