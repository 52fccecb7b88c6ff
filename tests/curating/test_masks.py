import numpy as np
import pytest
from helpers import area_of, blob, column, encoded, extracted, features, filled, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.corrections.journal import record
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.curating.from_masks import changes_in_masks
from shapebeam.curating.mending import Stroke, mended
from shapebeam.geometry.rings import signed_area
from shapebeam.schemas.corrections import Change
from shapebeam.silhouettes.pictures import Picture

# The boxes of the two slanting bars overlap.
BARS = [np.array([(20, 20), (50, 20), (170, 200), (140, 200)]) + np.array([shift, 0]) for shift in (0, 60)]
ROUND = blob(320, 120, 60)


@pytest.fixture
def plate(tmp_path):
    write(tmp_path, {"in/plate.png": encoded(255 - filled(*BARS, ROUND))})
    shapebeam.ingest(tmp_path / "in", tmp_path / "out", objects="all", scale="2mm")
    return tmp_path / "out"


def masks(plate, *outlines):
    return write(plate.parent / "masks", {"plate.png": encoded(filled(*outlines))})


def changes(plate, folder):
    return changes_in_masks(Collection(plate), str(folder))


def test_an_erased_object_is_excluded_and_takes_no_neighbours_piece(plate):
    assert changes(plate, masks(plate, BARS[1], ROUND)).changes == {features(plate)["id"][0]: Change(exclude=True)}


def test_an_untouched_mask_undoes_no_correction(plate):
    shapebeam.correct(plate, masks(plate, BARS[1], blob(320, 120, 45)))
    assert changes(plate, masks(plate, *BARS, ROUND)) == ({}, [])


def test_an_object_that_is_too_small_to_be_read_from_a_mask_is_not_taken_for_erased(plate):
    dot, rightmost = blob(330, 130, 3), max(features(plate).to_dict("records"), key=lambda row: row["box"][0])
    record(Store.at(plate), {int(rightmost["id"]): Change(shape=[dot.tolist()])})
    shapebeam.reindex(plate)
    assert changes(plate, masks(plate, *BARS, dot)) == ({}, [])


def test_what_is_not_a_mask_of_the_plate_is_refused(plate):
    with pytest.raises(ShapebeamError, match="the picture itself"):
        changes(plate, plate.parent / "in")
    with pytest.raises(ShapebeamError, match="--objects all"):
        changes(plate, masks(plate, ROUND))


def test_exported_points_are_in_the_unit_of_the_sizes(plate, tmp_path):
    shapebeam.export(plate, tmp_path / "points.csv", format="points")
    areas = column(extracted(tmp_path / "points.csv"), "shape_area")
    assert areas == pytest.approx(features(plate)["shape_area"].tolist(), rel=0.001)


def test_a_small_object_on_a_large_plate_keeps_its_detail_when_mended():
    star = np.float32(blob(5000, 3000, 20, lobes=9, count=180))
    dab = Stroke(tool="brush", adds=True, radius=1, points=[(5000, 3000)])
    (ring,) = mended([star], (8000, 6000), None, [dab])
    radii = np.hypot(*((ring - (5000, 3000)) / (1, 0.8)).T)
    assert np.ptp(radii) == pytest.approx(7.8, abs=0.7)


def test_a_click_takes_in_an_object_that_is_much_larger_than_the_shape():
    speck, click = np.float32(blob(200, 150, 5)), Stroke(tool="click", adds=True, points=[(210, 150)])
    (ring,) = mended([speck], (400, 300), Picture(filled(blob()), 400, 300), [click])
    assert signed_area(ring) == pytest.approx(area_of(blob()), rel=0.02)


def test_a_click_takes_in_a_striped_part_and_never_the_backdrop():
    stripes = np.where(np.arange(300)[:, None, None] // 10 % 2, (230, 120, 20), (30, 20, 20))
    picture = Picture(np.where(filled(blob())[..., None], stripes, (90, 160, 90)).astype(np.uint8), 400, 300)
    half = [np.float32(np.minimum(blob(), (200, 300)))]

    def area_after(point):
        return sum(
            map(signed_area, mended(half, (400, 300), picture, [Stroke(tool="click", adds=True, points=[point])]))
        )

    assert area_after((240, 155)) == pytest.approx(area_of(blob()), rel=0.03)
    assert area_after((110, 150)) == pytest.approx(area_of(half[0]) + np.pi * 10**2, rel=0.03)
