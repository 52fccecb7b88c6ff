"""What the functions take, and how their results line up with it."""

import io

import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
from helpers import blob, encoded, filled, mask_of, overlap_in_place, photo, png, write, zip_of
from PIL import Image

import shapebeam
from shapebeam.generated import generate

GREY = mask_of(generate(1, 0, 160), 120, 8)[:, 4:]
MASK, BLANK, POINTS = GREY > 0, np.zeros((40, 40), bool), blob()
TENSOR = torch.from_numpy(MASK).float()


def assert_same_shape(found, expected):
    assert len(found.shape) == len(expected.shape)
    for ring, other in zip(found.shape, expected.shape, strict=True):
        np.testing.assert_array_equal(ring, other)


PICTURES = {
    "pillow": Image.fromarray(GREY),
    "open file": io.BytesIO(encoded(GREY)),
    "uint8": GREY,
    "booleans": MASK,
    "ones": MASK.astype(np.int64),
    "black on white": ~MASK,
    "floats": GREY / 255,
    "16 bits": MASK * np.uint16(4000),
    "one channel": MASK[..., None],
    "colour": np.dstack([GREY / 255] * 3),
    "transparent": np.dstack([0 * GREY] * 3 + [GREY]),
    "lists": MASK.tolist(),
    "tensor": TENSOR.bfloat16().requires_grad_(),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_picture_gives_the_shape_that_its_file_gives(kind):
    assert_same_shape(shapebeam.silhouette(PICTURES[kind]), shapebeam.silhouette(encoded(GREY)))


def test_a_photo_is_cut_out_and_a_pillow_image_is_turned_upright_but_not_changed():
    pixels = photo(mask := mask_of(generate(2, 0)))
    found = shapebeam.silhouette(pixels / 255)
    assert_same_shape(found, shapebeam.silhouette(encoded(pixels)))
    assert overlap_in_place(found.shape, mask) > 0.9
    (exif := Image.Exif())[0x0112] = 6
    sideways = Image.open(io.BytesIO(encoded(np.rot90(GREY), exif=exif)))
    assert (shapebeam.silhouette(sideways).mask() == MASK).mean() > 0.99
    assert sideways.size == GREY.shape


def test_true_is_the_object_however_much_of_the_frame_it_fills():
    mask = np.ones((80, 80), bool)
    mask[40:, 50:] = False
    assert (shapebeam.silhouette(mask).mask() == mask).mean() > 0.99
    assert (shapebeam.silhouette(mask, invert=True).mask() == ~mask).mean() > 0.99


@pytest.mark.parametrize(
    "outline",
    [POINTS, POINTS[:, None], POINTS.tolist(), list(POINTS), pd.DataFrame(POINTS), torch.from_numpy(POINTS)],
    ids=["array", "opencv", "lists", "rows", "frame", "tensor"],
)
def test_an_outline_keeps_its_points_as_its_file_does(outline):
    found = shapebeam.silhouette(outline)
    assert_same_shape(found, shapebeam.silhouette("".join(f"{x},{y}\n" for x, y in POINTS).encode()))
    np.testing.assert_allclose(found.outline(), POINTS, atol=1e-3)
    assert found.outline(17).shape == (17, 2)
    assert (shapebeam.silhouette(outline, y_up=True).outline()[:, 1] < 0).all()


@pytest.mark.parametrize(
    ("several", "count"),
    [
        (np.stack([MASK] * 5), 5),
        (np.stack([GREY] * 3), 3),
        (MASK[None], 1),
        (np.stack([np.dstack([GREY] * 3)] * 2), 2),
        (TENSOR.expand(2, 3, -1, -1), 2),
        (np.stack([POINTS] * 4), 4),
        (cv2.findContours(GREY, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], 1),
        ([MASK, POINTS, png(0), Image.fromarray(GREY)], 4),
        (pd.Series([MASK, POINTS]), 2),
        ((MASK for _ in range(2)), 2),
        (np.empty((0, 30, 30)), 0),
        ([], 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_lists_and_stacks_give_a_row_each(several, count):
    assert shapebeam.describe(several, "hu")["hu"].shape == (count, 7)


def test_stored_shapes_come_back_with_their_holes_and_are_never_flipped(tmp_path):
    ring = filled(POINTS) - filled(blob(radius=25))
    shapebeam.ingest(write(tmp_path, {"ring.png": encoded(ring)}) / "ring.png", tmp_path / "out")
    found, table = shapebeam.silhouette(ring), pq.read_table(tmp_path / "out/features")
    frame, (answer,) = table.to_pandas(), shapebeam.search(tmp_path / "out", found)
    assert len(found.shape) == 2
    results = found, found.shape, answer, answer.hits[0], answer.hits[0].shape
    for one in (*results, table["shape"][0], table.to_pylist()[0], frame["shape"][0], frame.iloc[0]):
        assert_same_shape(shapebeam.silhouette(one, y_up=True), found)
    for several in (table, table["shape"], frame, frame["shape"], table["shape"].to_pylist(), [list(found.shape)]):
        (again,) = shapebeam.silhouette(several)
        assert_same_shape(again, found)
    with pytest.raises(shapebeam.UsageError, match="one shape with its holes, or several"):
        shapebeam.silhouette(list(found.shape))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (np.moveaxis(photo(GREY), -1, 0), "channels first, or 3 grey"),
        (np.dstack([np.roll(MASK, 15 * i, 1) for i in range(6)]), "stacked along its last axis"),
        (np.dstack([MASK, ~MASK]) * 1.0, "two channels"),
        (POINTS.T, "array.T"),
        (np.ones((50, 3)), "three coordinates"),
        (np.ones(50), "neither a picture nor an outline"),
        (np.ones((2, 7, 30, 30)), "no axis of 1, 3 or 4"),
        (np.tile(np.float32([1, -1]) / 16, (9, 128)), "looks like embeddings"),
        (np.ones((9, 9), complex), "real numbers"),
        ([[0, 1], [2]], "differ in length"),
        ([np.stack([MASK] * 5)], "a list holds a stack"),
        ([MASK, None], "input 1: a value of type NoneType"),
        ({"shape": 3}, "list of rings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_input_is_refused_with_its_cause(wrong, cause):
    with pytest.raises(shapebeam.UsageError, match=cause):
        shapebeam.silhouette(wrong, errors="keep")


def test_an_input_without_a_shape_is_named_or_keeps_its_place():
    inputs = {"good": MASK, "blank": BLANK, "junk": b"\0?", "gap": POINTS * [1, np.nan], "zip": zip_of({"a": b""})}
    with pytest.raises(shapebeam.NoShapeError, match="input blank gives no shape: the image is blank"):
        shapebeam.describe(inputs)
    found = shapebeam.silhouette(inputs | {"last": POINTS}, errors="keep")
    assert [one.member for one in found] == [*inputs, "last"]
    assert "NaN" in found[3].error
    assert "from its path" in found[4].error
    assert np.isnan(shapebeam.describe(found, errors="keep")["hu"][:, 0]).tolist() == [0, 1, 1, 1, 1, 0]


def test_paths_keep_their_order_and_a_file_of_many_shapes_cannot_shift_the_rows(tmp_path):
    pages = encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)])
    write(tmp_path, {"in/a.png": png(0), "b.png": png(1), "bad.png": b"?", "two.tif": pages})
    names = ["b.png", "bad.png", "in/a.png", "b.png"]
    found = shapebeam.silhouette([tmp_path / name for name in names], errors="keep")
    assert [one.source for one in found] == [str(tmp_path / name) for name in names]
    assert shapebeam.describe(tmp_path / "in")["hu"].shape == (1, 7)
    assert shapebeam.describe(tmp_path / "two.tif")["hu"].shape == (2, 7)
    assert len(shapebeam.silhouette(MASK, objects="all")) == 1
    with pytest.raises(shapebeam.UsageError, match="holds several shapes"):
        shapebeam.describe([tmp_path / "two.tif", MASK])


def test_inputs_are_not_all_held_at_once():
    made = 0

    def outlines():
        nonlocal made
        for made in range(1, 10_000):
            yield POINTS if made > 1 else BLANK

    with pytest.raises(shapebeam.NoShapeError):
        shapebeam.describe(outlines())
    assert made < 1000
