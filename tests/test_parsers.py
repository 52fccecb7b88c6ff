"""Whatever becomes of a file, its reader gives shapes or names a cause. It never crashes."""

import gzip
import io
import json
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import roifile
import tifffile
from helpers import blob, encoded, filled, tar_of, zip_of
from hypothesis import assume, given
from hypothesis import strategies as st

from shapebeam.annotations import read_annotations, split_coco
from shapebeam.annotations.yolo import class_names
from shapebeam.base.delimited import decode
from shapebeam.base.errors import BadInput, ShapebeamError
from shapebeam.labels.catalogue import Catalogue
from shapebeam.outlines import read_outlines
from shapebeam.schemas.settings import Labelling, Selection
from shapebeam.silhouettes.annotated import annotated
from shapebeam.silhouettes.files import open_image
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.archives import Walk
from shapebeam.sources.entries import Problem, Span

POINTS = blob(40, 30, 25, count=6)
PAIRS = "".join(f"{x} {y}\n" for x, y in POINTS)
ROI = roifile.ImagejRoi.frompoints(POINTS, name="cell").tobytes()
OUTLINES = [
    ("tps", f"LM=6\n{PAIRS}ID=a\nSCALE=0.5\nLM=0\nCURVES=2\nPOINTS=6\n{PAIRS}POINTS=2\n1 2\n3 4\n".encode()),
    (
        "csv",
        ("id,point,x,y\n" + "".join(f"s{i // 6},{i % 6},{x},{y}\n" for i, (x, y) in enumerate([*POINTS] * 2))).encode(),
    ),
    ("csv", PAIRS.replace(" ", ";").replace(".", ",").encode()),
    ("csv", b"id,x1,y1,x2,y2,x3,y3,x4,y4,x5,y5\na,0,0,4,0,5,3,2,6,0,3\n"),
    ("roi", ROI),
]
NOTES = [
    {"segmentation": [POINTS.ravel().tolist()] * 2, "attributes": {"occluded": False}},
    {"segmentation": {"size": [60, 80], "counts": [600, 30, 30, 30, 4110]}, "iscrowd": 0},
]
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 80, "height": 60}],
    "categories": [{"id": 1, "name": "leaf"}],
    "annotations": [{"image_id": 1, "category_id": 1} | note for note in NOTES],
}
SHAPES = [
    {"label": "a", "shape_type": kind, "group_id": 1, "points": POINTS.tolist()} for kind in ("polygon", "circle")
]
LABELME = {"shapes": SHAPES, "imageWidth": 80, "imageHeight": 60}
PICTURE = Picture(np.zeros((60, 80), np.uint8), 80, 60)
WORDS = [*b'\n , ; " - . = # NA nan 1e999 -1 0 99999999999 \0 \xff LM= POINTS= x [ ]'.split(b" "), b" ", b"\t", b""]
VALUES = st.sampled_from(
    [None, True, -1, 0, 1e300, float("nan"), 10**30, "", "x", "\ud800", [], [[]], [1], {}, {"a": 1}]
)


@st.composite
def damaged(draw, data):
    """With a few stretches replaced by words that mean something to a parser, or by any bytes."""
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        new = draw(st.sampled_from(WORDS) | st.binary(max_size=4))
        data = data[:start] + new + data[start + draw(st.sampled_from([0, len(new), 1, 5, 30])) :]
    return data


@st.composite
def altered(draw, value):
    """The JSON with one value replaced or left out."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 9)) == 0:
        return draw(VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 9)) == 0:
        del copy[key]
    else:
        copy[key] = draw(altered(value[key]))
    return copy


def assert_sound(shape):
    assert shape and all(len(ring) >= 3 and np.isfinite(ring).all() for ring in shape)


def check_annotations(data, suffix):
    with suppress(BadInput):
        for found in annotated(read_annotations(data, suffix, ["husk", "seed"]), PICTURE):
            if not isinstance(found, BadInput):
                assert_sound(found.shape)
                json.dumps(found.notes, ensure_ascii=False).encode()


@pytest.mark.parametrize(("suffix", "sample"), OUTLINES, ids=["tps", "long", "commas", "wide", "roi"])
@given(data=st.data())
def test_outlines(suffix, sample, data):
    with suppress(BadInput):
        for outline in read_outlines(data.draw(damaged(sample)), suffix):
            with suppress(BadInput):
                assert_sound(outline.shape(None))


@given(altered(COCO) | altered(LABELME))
def test_json_annotations(document):
    data = json.dumps(document).encode()
    check_annotations(data, "json")
    with suppress(BadInput):
        for _, own in split_coco(data):
            check_annotations(own or b"", "json")


@given(damaged(("1 " + " ".join(map(str, (POINTS / 80).ravel())) + "\n").encode()), damaged(zip_of({"a.roi": ROI})))
def test_yolo_and_zips_of_selections(lines, selections):
    check_annotations(lines, "txt")
    check_annotations(selections, "zip")


@given(damaged(b"path: .\nnames:\n  0: husk\n  1: [seed]\n"))
def test_class_names(data):
    with suppress(ValueError):
        assert all(isinstance(name, str) for name in class_names(data, is_yaml=True))


@given(damaged(b'Finds\nfile,page,object,label\na.pdf,0,0,"jug, tall"\na.pdf,1,1,cup\nb.png,,,cup\n'))
def test_catalogues(tmp_path_factory, data):
    (file := tmp_path_factory.getbasetemp() / "catalogue.csv").write_bytes(data)
    with suppress(ShapebeamError):
        catalogue = Catalogue(str(file), str(file), Labelling(labels=(str(file),)), True)
        assert all(key.name is not None for key in catalogue.keys)
        catalogue.check_numbering({0})


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
@given(data=st.data())
def test_paged_pictures(kind, data):
    pixels = filled(POINTS, size=(80, 60))[::4, ::4]
    sample = encoded(pixels, kind) if kind == "PDF" else tiff_of(pixels)
    with suppress(BadInput):
        file = open_image(data.draw(damaged(sample)))
        for page in file.pages()[:3]:
            with suppress(BadInput):
                picture = file.picture(page)
                assert (picture.pixels.dtype, picture.pixels.shape[2:] in ((), (3,))) == (np.uint8, True)
                file.resolution(page)


def tiff_of(pixels):
    tifffile.imwrite(buffer := io.BytesIO(), np.stack([pixels] * 2).astype("u2"), compression="zlib")
    return buffer.getvalue()


def walked(folder, name, data):
    (folder / name).write_bytes(data)
    found = list(Walk(Span(str(folder / name), len(data)), "", Selection(), Counter()).members(name, ""))
    return [name for name, content in found if not isinstance(content, Problem)], len(found)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.booleans(), st.booleans())
def test_tars_that_are_joined_are_read_to_the_end(tmp_path_factory, counts, is_padded, is_compressed):
    tars = [{f"{i}-{j}.png": b"x" * 700 * (j + 1) for j in range(count)} for i, count in enumerate(counts)]
    parts = [tar_of(files) for files in tars]
    parts = parts if is_padded else [part[: -(-len(part.rstrip(b"\0")) // 512) * 512] + bytes(1024) for part in parts]
    data = b"".join(map(gzip.compress, parts) if is_compressed else parts)
    names = [name for files in tars for name in files]
    assert walked(tmp_path_factory.getbasetemp(), "a.tar", data) == (names, len(names))


@given(st.integers(0, 39), st.sampled_from([1, 2, 8, 64, 1000]), st.booleans())
def test_zeros_in_a_tar_never_lose_members_in_silence(tmp_path_factory, start, blocks, is_compressed):
    assume(
        (start + blocks) % 20 and (start + blocks) % 64
    )  # Zeros up to the end of a record are just what two joined tars have.
    data = bytearray(tar_of({f"{i}.png": b"x" * 1900 for i in range(16)}))
    data[512 * start : 512 * (start + blocks)] = bytes(len(data[512 * start : 512 * (start + blocks)]))
    names, total = walked(tmp_path_factory.getbasetemp(), "a.tar", gzip.compress(data) if is_compressed else data)
    assert len(names) == 16 or total > len(names)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf_8_is_never_read_as_anything_else(text):
    assert decode(text.encode()) == text
