"""Photos that lie beside their masks, and the masks that `segment` writes."""

import numpy as np
import pytest
from helpers import blob, column, encoded, extracted, filled, mask_of, overlap_in_place, photo, png, tar_of, write
from PIL import Image

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.generated import generate

MASKS = [mask_of(generate(2 + 7 * i, 0)) for i in range(3)]
PHOTOS = [encoded(photo(mask), "JPEG") for mask in MASKS]


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    ("photos", "masks", "template"),
    [
        ("images/{}.jpg", "labels/{}.png", "labels/{stem}.png"),
        ("s{}.input.jpg", "s{}.mask.png", "{key}.mask.png"),
        ("{}.jpg", "{}_mask.png", "{stem}_mask.png"),
    ],
)
def test_the_job_stops_before_computing_with_a_hint_that_works(photos, masks, template, is_packed, tmp_path):
    files = {}
    for i, mask in enumerate(MASKS):
        files |= {photos.format(i): PHOTOS[i], masks.format(i): encoded(mask)}
    source = write(tmp_path / "in", {"a.tgz": tar_of(files, "w:gz")} if is_packed else files)
    with pytest.raises(ShapebeamError) as stop:
        shapebeam.ingest(source, tmp_path / "out")
    assert f"--masks '{template}'" in str(stop.value)
    assert not list((tmp_path / "out").rglob("*.parquet"))
    assert column(extracted(source, masks=template), "method") == ["given"] * 3


def test_classes_that_are_numbered_alike_are_no_twins(tmp_path):
    files = {f"{name}/{i}.png": png(species, i, 200) for species, name in enumerate("ab") for i in range(3)}
    files |= {f"photos/{i}.png": data for i, data in enumerate(PHOTOS)}
    files["a/1.png"] = encoded(photo(mask_of(generate(0, 1))))
    assert shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out").rows == 9


@pytest.mark.parametrize("folder", ["masks", "in/masks"])
def test_what_segment_writes_reads_back(folder, tmp_path):
    pages = [Image.fromarray(mask) for mask in (MASKS[0], 0 * MASKS[0], MASKS[1])]
    files = {
        "dig 12:30/-a?.png": encoded(MASKS[0]),
        "dig 12_30/-a_.png": encoded(MASKS[1]),
        "same.jpg": PHOTOS[2],
        "same.png": encoded(MASKS[0]),
        "stack.tif": encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:]),
    }
    source = write(tmp_path / "in", files)
    shapebeam.segment(source, tmp_path / folder)
    batch = extracted(source, masks=tmp_path / folder / "{stem}.png")
    assert set(column(batch, "method")) == {"given"}
    for shape, number in zip(batch.shapes, [0, 1, 2, 0, 0, 1], strict=True):
        assert overlap_in_place(shape, MASKS[number]) > 0.9
    assert [failure.reason[:7] for failure in batch.failures] == ["page 1:"]


def test_objects_that_touch_read_back_apart(tmp_path):
    labels = np.maximum(filled(blob(150)) // 255, filled(blob(260)) // 127)
    source = write(tmp_path / "in", {"a.png": encoded(labels)})
    shapebeam.segment(source, tmp_path / "masks", objects="all")
    batch = extracted(source, masks=tmp_path / "masks/{stem}.png", objects="all")
    assert column(batch, "shape_area") == pytest.approx([(labels == 1).sum(), (labels == 2).sum()], rel=0.02)
