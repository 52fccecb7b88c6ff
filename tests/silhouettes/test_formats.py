"""Scientific TIFF, PDF and label images."""

import io

import cv2
import numpy as np
import pytest
import tifffile
from helpers import blob, column, encoded, extracted, extracted_file, filled, overlap_in_place, photo, reasons, write
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from shapebeam.silhouettes.files import open_image

MASKS = np.stack([filled(blob(radius=60 + 20 * i, lobes=3 + i)) for i in range(5)])
AREAS = pytest.approx((MASKS > 0).sum((1, 2)).tolist(), rel=0.02)
PHOTO = photo(MASKS[2])


def tiff(*pages, bigtiff=False, **options):
    """A page is an array, or an array with its own options."""
    with tifffile.TiffWriter(buffer := io.BytesIO(), bigtiff=bigtiff, imagej=options.pop("imagej", False)) as writer:
        for pixels, own in (page if isinstance(page, tuple) else (page, {}) for page in pages):
            writer.write(pixels, **options | own)
    return buffer.getvalue()


STACKS = {
    **{kind: lambda kind=kind: tiff((MASKS > 0).astype(kind)) for kind in "? i1 >u2 u4 i8 u8 f2 f4 f8".split()},
    "BigTIFF": lambda: tiff(MASKS / 255, bigtiff=True, compression="zlib"),
    "tiles": lambda: tiff(MASKS.astype("u2"), tile=(64, 64), compression="lzw"),
    "one header": lambda: tiff(MASKS.astype("u2"), imagej=True, truncate=True),
    "one header, shaped": lambda: tiff(MASKS, truncate=True),
    "volume": lambda: tiff(MASKS, volumetric=True, tile=(16, 64, 64)),
    "white is zero": lambda: tiff(~MASKS.astype("u2"), photometric="miniswhite"),
}


@pytest.mark.parametrize("kind", STACKS)
def test_every_page_of_a_stack_at_every_depth(kind, tmp_path):
    batch = extracted_file(tmp_path, "a.tif", STACKS[kind]())
    assert column(batch, "shape_area") == AREAS
    assert column(batch, "page") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_that_is_cut_short_says_so(kind, tmp_path):
    data = STACKS[kind]()
    assert extracted_file(tmp_path, "a.tif", data[: len(data) * 2 // 3]).failures


def with_hot_pixel(pixels):
    pixels[5, 5] = 65535
    return pixels


DEEP = PHOTO.astype("u2")
PHOTOS = {
    "12 bits in 16": lambda: tiff(DEEP * 16),
    "planes": lambda: tiff(DEEP.transpose(2, 0, 1) * 4, photometric="rgb", planarconfig="separate"),
    "floats": lambda: tiff(PHOTO / 255, bigtiff=True),
    "packed 12 bits": lambda: tiff(DEEP[..., 2] * 16, bitspersample=12),
    "hot pixel": lambda: tiff(with_hot_pixel(DEEP[..., 2] * 4)),
    "channels": lambda: tiff(DEEP[..., 1:] * 16, photometric="minisblack", planarconfig="contig"),
    "JPEG inside": lambda: tiff(PHOTO, compression="jpeg"),
    "PNG of 12 bits": lambda: cv2.imencode(".png", DEEP * 16)[1].tobytes(),
    "thumbnail first": lambda: tiff((PHOTO[::4, ::4], {"subfiletype": 1}), DEEP),
    "picture beneath its thumbnail": lambda: tiff((PHOTO[::4, ::4], {"subfiletype": 1, "subifds": 1}), DEEP),
    "mask page": lambda: tiff(PHOTO, (MASKS[2] >= 0, {"subfiletype": 4, "photometric": "mask"})),
}


@pytest.mark.parametrize("kind", PHOTOS)
def test_a_photo_however_a_microscope_stores_it(kind, tmp_path):
    batch = extracted_file(tmp_path, "a.tif", PHOTOS[kind]())
    assert (len(batch.table), batch.failures) == (1, ())
    assert overlap_in_place(batch.shapes[0], MASKS[2]) > 0.95


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_any_other_picture_is(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    turned, expected = tiff(PHOTO, extratags=[(274, "H", 1, orientation)]), encoded(PHOTO, exif=exif)
    np.testing.assert_array_equal(open_image(turned).picture().pixels, open_image(expected).picture().pixels)


def test_every_page_has_the_scale_that_the_first_states(tmp_path):
    data = tiff(MASKS, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    assert column(extracted_file(tmp_path, "a.tif", data, scale="file"), "scale") == pytest.approx([0.00025] * 5)


def paper(*plates):
    """Pages of 4 by 3 inches, each with a caption. Coordinates are in hundredths of an inch."""
    with PdfPages(buffer := io.BytesIO()) as pdf:
        for outlines in plates:
            figure = Figure((4, 3), frameon=False)
            axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 400), ylim=(300, 0))
            axes.set_axis_off()
            axes.text(20, 280, "Plate 1. Flints", size=24)
            for points in outlines:
                axes.fill(*points.T, "black", linewidth=0)
            pdf.savefig(figure)
    return buffer.getvalue()


def test_the_objects_of_a_pdf_without_its_text(tmp_path):
    left, right = blob(100, 120, 70), blob(300, 120, 60, 4)
    write(tmp_path, {"plates.pdf": paper([], [left, right], [right]), "letter.pdf": paper([])})
    batch = extracted(tmp_path, objects="all", scale="file")
    assert batch.table.select(["page", "object"]).to_pydict() == {"page": [1, 1, 2], "object": [0, 1, 0]}
    assert column(batch, "shape_area")[0] == pytest.approx((filled(left) > 0).sum() * 0.254**2, rel=0.02)
    assert (batch.failures, batch.skipped) == ((), {".pdf": 1})
    assert reasons(extracted(tmp_path / "letter.pdf")) == ["its pages hold nothing but text"]


@pytest.mark.parametrize("dots", [72, 600])
def test_a_scan_in_a_pdf_keeps_its_pixels(dots, tmp_path):
    batch = extracted_file(tmp_path, "a.pdf", encoded(PHOTO, "PDF", resolution=dots))
    assert batch.table.select(["width", "height"]).to_pylist() == [{"width": 400, "height": 300}]
    assert overlap_in_place(batch.shapes[0], MASKS[2]) > 0.95


def objects_in(labels, tmp_path):
    return sorted(column(extracted_file(tmp_path, "a.png", encoded(labels), objects="all"), "shape_area"))


@pytest.mark.parametrize(
    "values",
    [np.uint8([0, 1, 2, 255]), np.uint8([2, 1, 1, 3]), np.uint8([[0, 0, 0], [128, 0, 0], [0, 99, 0], [224, 224, 192]])],
)
def test_a_void_band_is_no_object(values, tmp_path):
    inner = filled(blob(100, radius=70)) // 255 + filled(blob(300, radius=80)) // 127
    labels = np.where((cv2.dilate(inner, np.ones((11, 11))) > 0) & (inner == 0), 3, inner)
    assert objects_in(values[labels], tmp_path) == pytest.approx([(inner == 1).sum(), (inner == 2).sum()], rel=0.02)


def test_far_pieces_of_a_value_are_objects_of_a_class_and_those_around_another_are_one(tmp_path):
    labels = np.zeros((100, 400), np.uint8)
    labels[20:60, 10:50], labels[20:60, 170:230], labels[20:60, 340:390] = 1, 2, 1
    assert objects_in(labels, tmp_path) == pytest.approx([1600, 2000, 2400], rel=0.03)
    labels[20:60, 50:340] = 2
    assert objects_in(labels, tmp_path) == pytest.approx([3600, 11600], rel=0.03)


@pytest.mark.parametrize("kind", ["numbers", "colours"])
def test_cells_that_leave_no_background(kind, tmp_path):
    rng = np.random.default_rng(0)
    cells = np.linalg.norm(np.moveaxis(np.mgrid[:200, :200], 0, 2)[:, :, None] - rng.uniform(0, 200, (20, 2)), axis=3)
    values = np.arange(1, 21, dtype="u2") if kind == "numbers" else rng.integers(1, 255, (20, 3), "u1")
    assert len(objects_in(values[cells.argmin(2)], tmp_path)) == 20


def test_a_smooth_shade_is_no_label_image(tmp_path):
    shade = np.linspace(200, 230, 400).astype("u1") * np.ones((300, 1), "u1")
    assert objects_in(np.where(MASKS[0], 20, shade), tmp_path) == pytest.approx([(MASKS[0] > 0).sum()], rel=0.05)


@pytest.mark.parametrize(
    "values", [np.uint8([2, 1, 3]), np.uint8([[0, 0, 0], [128, 0, 0], [224, 224, 192]])], ids=["trimap", "VOC"]
)
def test_an_object_may_cover_most_of_the_edge_of_its_label_image(values, tmp_path):
    inner = filled(blob(radius=290)) // 255
    labels = np.where(cv2.dilate(inner, np.ones((11, 11))) > inner, 2, inner)
    assert objects_in(values[labels], tmp_path) == pytest.approx([inner.sum()], rel=0.02)


def test_a_cell_around_its_nucleus_is_no_band(tmp_path):
    labels = filled(blob(radius=100)) // 255 + filled(blob(radius=78)) // 255
    batch = extracted_file(tmp_path, "a.png", encoded(labels))
    assert column(batch, "shape_area") == pytest.approx([(labels > 0).sum()], rel=0.02)


@pytest.mark.parametrize("count", [3, 4])
def test_a_short_stack_of_masks_that_was_saved_as_colour_planes(count, tmp_path):
    data = tiff(MASKS[:count], photometric="rgb", planarconfig="separate")
    assert column(extracted_file(tmp_path, "a.tif", data), "page") == list(range(count))
