import base64
import json

import numpy as np
import pytest
import roifile
from helpers import (
    area_of,
    blob,
    column,
    encoded,
    extracted,
    features,
    filled,
    overlap_in_place,
    photo,
    reasons,
    tar_of,
    write,
    zip_of,
)
from PIL import Image
from pycocotools import mask as runs

import shapebeam
from shapebeam import ShapebeamError, UsageError

LEFT, RIGHT = blob(100, 150, 70), blob(300, 150, 60, 4)
AREAS = pytest.approx([area_of(LEFT), area_of(RIGHT)], rel=0.02)
ONE_POLYGON = {"segmentation": [LEFT.ravel().tolist()]}
PHOTO = encoded(photo(filled(LEFT, RIGHT)), "JPEG")


def coco(*names, notes=(ONE_POLYGON,), size=(400, 300)):
    """Each image has these annotations, labelled by its own place in the file."""
    return json.dumps(
        {
            "images": [{"id": i, "file_name": n, "width": size[0], "height": size[1]} for i, n in enumerate(names)],
            "categories": [{"id": i, "name": f"class{i}"} for i in range(len(names))],
            "annotations": [{"image_id": i, "category_id": i} | note for i in range(len(names)) for note in notes],
        }
    )


def run_lengths(points):
    packed = runs.encode(np.asfortranarray(filled(points) // 255))
    return packed | {"counts": packed["counts"].decode()}


def yolo(*outlines):
    return "".join(f"{i} {' '.join(map(str, (points / (400, 300)).ravel()))}\n" for i, points in enumerate(outlines))


def labelme(*shapes):
    shapes = [
        {"label": label, "shape_type": kind, "points": np.array(p).tolist()} | more for label, kind, p, more in shapes
    ]
    return json.dumps({"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 400, "imageHeight": 300})


def source_of(tmp_path, files, pack):
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    packers = {"zip": zip_of, "tgz": lambda files: tar_of(files, "w:gz")}
    return write(tmp_path / "in", {f"all.{pack}": packers[pack](files)} if pack else files)


EXPORTS = {
    "LabelMe": ("{stem}.json", {"images/a.json": labelme(("husk", "polygon", LEFT, {}), ("seed", None, RIGHT, {}))}),
    "YOLO": ("labels/{stem}.txt", {"labels/a.txt": yolo(LEFT, RIGHT), "data.yaml": "names:\n  0: husk\n  1: seed\n"}),
    "YOLO list": ("labels/{stem}.txt", {"labels/a.txt": yolo(LEFT, RIGHT), "classes.txt": "husk\r\nseed\r\n"}),
}


@pytest.mark.parametrize("pack", [None, "zip", "tgz"])
@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_a_labelled_row_for_each_object(kind, pack, tmp_path):
    masks, files = EXPORTS[kind]
    batch = extracted(source_of(tmp_path, files | {"images/a.jpg": PHOTO}, pack), masks=masks)
    assert column(batch, "label") == ["husk", "seed"]
    assert column(batch, "shape_area") == AREAS
    assert batch.failures == ()


def test_class_names_are_found_above_the_source_and_followed(tmp_path):
    files = {"images/train/a.jpg": PHOTO, "labels/train/a.txt": yolo(LEFT, RIGHT), "data.yaml": "names: [no, 007]"}
    source, out = write(tmp_path / "set", files) / "images", tmp_path / "out"
    assert shapebeam.ingest(source, out, masks="labels/{stem}.txt").labels.counts == {"no": 1, "007": 1}
    write(tmp_path / "set", {"data.yaml": "names: [husk, seed]"})
    assert shapebeam.reindex(out).labels.counts == {"husk": 1, "seed": 1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.2 0.2", "a YOLO box"),
        ("0 10 10 90 10 50 80", "not from 0 to 1"),
        ("0 0.1 0.1 0.5 nan 0.3 0.6", "not pairs of numbers"),
        ("5 0.1 0.1 0.5 0.1 0.3 0.6", "only 2 classes"),
    ],
)
def test_a_bad_yolo_line_costs_only_itself(line, cause, tmp_path):
    files = {
        "a.jpg": PHOTO,
        "a.txt": yolo(LEFT, RIGHT) + line,
        "classes.txt": "husk\nseed",
        "b.jpg": PHOTO,
        "b.txt": "",
    }
    batch = extracted(write(tmp_path, files), masks="{stem}.txt")
    assert column(batch, "shape_area") == AREAS
    assert cause in reasons(batch)[0]
    assert batch.skipped == {"not annotated": 1}


def test_labelme_groups_circles_bitmaps_and_boxes(tmp_path):
    bitmap = base64.b64encode(encoded(np.ones((20, 30), np.uint8))).decode()
    notes = labelme(
        ("cat", "polygon", LEFT, {"group_id": 1}),
        ("ruler", "line", [[0, 0], [50, 0]], {}),
        ("cat", "polygon", RIGHT, {"group_id": 1}),
        ("coin", "circle", [[200, 50], [220, 50]], {}),
        ("tile", "mask", [[10, 10], [39, 29]], {"mask": bitmap}),
        ("dog", "rectangle", [[0, 0], [50, 50]], {}),
    )
    batch = extracted(write(tmp_path, {"a.jpg": PHOTO, "a.json": notes}), masks="{stem}.json")
    assert column(batch, "shape_area") == pytest.approx([area_of(LEFT) + area_of(RIGHT), 400 * np.pi, 600], rel=0.03)
    assert reasons(batch) == ["object 3: it is a rectangle around an object, not an outline"]


def test_a_polygon_that_reaches_its_hole_along_a_slit_has_a_hole(tmp_path):
    outer, inner = [[10, 10], [110, 10], [110, 110], [10, 110]], [[40, 40], [40, 80], [80, 80], [80, 40]]
    points = np.array([*outer, outer[0], *inner, inner[0]])
    batch = extracted(write(tmp_path, {"a.jpg": PHOTO, "a.txt": yolo(points)}), masks="{stem}.txt")
    assert len(batch.shapes[0]) == 2
    assert column(batch, "shape_area") == pytest.approx([8400], rel=0.01)


def test_imagej_selections_as_masks(tmp_path):
    rois = {f"{i}.roi": roifile.ImagejRoi.frompoints(p, name=f"cell{i}").tobytes() for i, p in enumerate([LEFT, RIGHT])}
    batch = extracted(write(tmp_path, {"a.jpg": PHOTO, "a_rois.zip": zip_of(rois)}), masks="{stem}_rois.zip")
    assert column(batch, "shape_area") == AREAS
    assert column(batch, "object_name") == ["cell0", "cell1"]


def test_a_crowd_is_no_object_but_a_brushed_mask_from_cvat_is(tmp_path):
    brushed = {"segmentation": run_lengths(LEFT), "iscrowd": 1, "attributes": {"occluded": False, "stage": "ripe"}}
    notes = [brushed, {"segmentation": run_lengths(RIGHT), "iscrowd": 1}, {"segmentation": RIGHT.ravel().tolist()}]
    files = {"images/default/a.jpg": PHOTO, "annotations/instances.json": coco("a.jpg", notes=notes)}
    batch = extracted(source_of(tmp_path, files, "zip"), masks="annotations/instances.json")
    assert column(batch, "shape_area") == AREAS
    assert column(batch, "fields") == [[("stage", "ripe")], []]


@pytest.mark.parametrize("pack", [None, "zip"])
def test_roboflow_has_a_coco_file_in_each_folder(pack, tmp_path):
    files = {"train/a.jpg": PHOTO, "train/_annotations.coco.json": coco("a.jpg"), "valid/a.jpg": PHOTO}
    files["valid/_annotations.coco.json"] = coco("b.jpg", "a.jpg")
    batch = extracted(source_of(tmp_path, files, pack), masks="_annotations.coco.json")
    assert column(batch, "label") == ["class0", "class1"]


@pytest.mark.parametrize(
    ("listed", "photos", "labels", "failed"),
    [
        (["..\\media\\upload\\4\\a.jpg"], ["images/a.jpg"], ["class0"], 0),
        (["/data/local-files/?d=dig/a%20b.jpg"], ["a b.jpg"], ["class0"], 0),
        (["D:/x/val/a.jpg", "D:/x/train/a.jpg"], ["train/a.jpg", "val/a.jpg"], ["class1", "class0"], 0),
        (["train/a.jpg"], ["train/a.jpg", "val/a.jpg"], ["class0"], 0),
        (["a.jpg"], ["train/a.jpg", "val/a.jpg"], [], 2),
        (["train/a.jpg", "test/a.jpg"], ["train/a.jpg", "val/a.jpg"], ["class0"], 1),
        (["skipped/a.jpg"], ["skipped/a.jpg", "val/a.jpg", "b.jpg"], [], 0),
    ],
)
def test_a_photo_gets_annotations_only_if_they_are_surely_its_own(listed, photos, labels, failed, tmp_path):
    source = write(tmp_path / "in", dict.fromkeys(photos, PHOTO))
    masks = write(tmp_path, {"notes.json": coco(*listed, "b.jpg")}) / "notes.json"
    batch = extracted(source, masks=masks, exclude="skipped")
    assert [row["label"] for row in batch.table.to_pylist() if row["member"] != "b.jpg"] == labels
    assert len(batch.failures) == failed


@pytest.mark.parametrize("orientation", [6, 8])
@pytest.mark.parametrize("drawn", ["upright", "stored", "either"])
def test_a_portrait_that_is_listed_at_its_stored_size(drawn, orientation, tmp_path):
    top = 150 if drawn == "either" else 330 if (drawn, orientation) != ("stored", 8) else 70
    points, exif = blob(150, top, 60), Image.Exif()
    exif[274], mask = orientation, filled(points, size=(300, 400))
    if drawn == "stored":
        points = (
            np.c_[points[:, 1], 300 - points[:, 0]] if orientation == 6 else np.c_[400 - points[:, 1], points[:, 0]]
        )
    stored = encoded(np.rot90(photo(mask), 1 if orientation == 6 else -1), "JPEG", exif=exif)
    notes = coco("a.jpg", notes=[{"segmentation": [points.ravel().tolist()]}])
    batch = extracted(write(tmp_path, {"a.jpg": stored, "notes.json": notes}), masks="notes.json")
    if drawn == "either":
        assert "could be of either" in reasons(batch)[0]
    else:
        assert overlap_in_place(batch.shapes[0], mask) > 0.98


def test_a_photo_that_loses_its_annotations_loses_its_rows(tmp_path):
    source = write(tmp_path / "in", {"a.jpg": PHOTO, "b.jpg": PHOTO, "notes.json": coco("a.jpg", "b.jpg")})
    shapebeam.ingest(source, tmp_path / "out", masks="notes.json")
    write(source, {"notes.json": coco("a.jpg")})
    assert shapebeam.ingest(source, tmp_path / "out").reused == 1
    assert features(tmp_path / "out")["member"].tolist() == ["a.jpg"]


@pytest.mark.parametrize(
    ("document", "kind"),
    [
        ({"type": "FeatureCollection", "features": []}, "GeoJSON"),
        ({"a.jpg1": {"regions": [{"shape_attributes": {}}]}}, "VGG Image Annotator"),
        ([{"annotations": [{"result": [{"from_name": "label"}]}]}], "Label Studio's own JSON"),
        ({"images": [], "annotations": [{"segments_info": []}]}, "panoptic"),
        (7, "JSON of an unknown kind"),
    ],
)
def test_other_json_is_refused_by_what_it_is(document, kind, tmp_path):
    write(tmp_path, {"a.jpg": PHOTO, "a.json": json.dumps(document)})
    assert kind in reasons(extracted(tmp_path, masks="{stem}.json"))[0]
    with pytest.raises(ShapebeamError, match=kind):
        extracted(tmp_path, masks="a.json")


@pytest.mark.parametrize(("masks", "kind"), [("Annotations/{stem}.xml", "Pascal VOC"), ("{stem}_seg.npy", "Cellpose")])
def test_other_formats_are_refused_at_once(masks, kind, tmp_path):
    with pytest.raises(UsageError, match=kind):
        extracted(tmp_path, masks=masks)


def test_selections_lie_on_their_own_pages(tmp_path):
    rois = [roifile.ImagejRoi.frompoints(points, position=page) for points, page in [(LEFT, 0), (RIGHT, 2), (LEFT, 7)]]
    pages = [Image.new("L", (400, 300))] * 3
    files = {"a.zip": zip_of({f"{i}.roi": roi.tobytes() for i, roi in enumerate(rois)})}
    files["a.tif"] = encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    batch = extracted(write(tmp_path, files), masks="{stem}.zip")
    assert (column(batch, "page"), column(batch, "shape_area")) == ([0, 2], AREAS)
    assert "which the picture lacks" in reasons(batch)[0]


def test_photos_under_their_names_before_upload_and_those_that_are_missing(tmp_path):
    notes = coco("images/my%20leaf.jpg", "/data/upload/1/3f2a9c1b-a.jpg", "gone.jpg")
    source = write(tmp_path / "in", {"my leaf.jpg": PHOTO, "a.jpg": PHOTO, "notes.json": notes})
    report = shapebeam.ingest(source, tmp_path / "out", masks="notes.json")
    assert (report.rows, report.skipped["annotated but not found"]) == (2, 1)
