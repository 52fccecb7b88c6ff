import io
import json
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import (
    cluttered,
    encoded,
    extracted,
    extracted_file,
    mask_of,
    overlap,
    overlap_fitted,
    overlap_in_place,
    photo,
    write,
)
from PIL import Image, ImageOps, PngImagePlugin
from pycocotools import mask as coco

from shapebeam.generated import generate
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import polygon, signed_area

MASK = np.pad(mask_of(generate(2, 0), 200), ((0, 0), (10, 50)))
INSIDE = MASK > 0


def coloured(mask, dark=(240, 235, 220), light=(30, 60, 150)):
    return ImageOps.colorize(Image.fromarray(mask), dark, light)


def with_exif(mask, orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return coloured(mask).transpose(undo), exif


def heic(mask):
    pillow_heif.from_pillow(coloured(mask)).save(buffer := io.BytesIO(), quality=80)
    return buffer.getvalue()


def keyed(mask):
    image = Image.fromarray(mask // 255 * np.random.default_rng(0).integers(1, 200, mask.shape, np.uint8))
    image.putpalette(bytes(range(256)) * 3)
    return encoded(image, transparency=0)


ENCODINGS = {
    "white.png": encoded,
    "black.png": lambda mask: encoded(255 - mask),
    "ones.png": lambda mask: encoded(mask // 255),
    "bits.png": lambda mask: encoded(mask > 0),
    "deep.png": lambda mask: encoded(mask.astype(np.uint16) * 9 + 30_000),
    "deep-colour.png": lambda mask: cv2.imencode(".png", np.asarray(coloured(mask)).astype(np.uint16) * 257)[
        1
    ].tobytes(),
    "big-endian.tif": lambda mask: encoded(
        Image.frombytes("I;16B", mask.shape[::-1], (mask * 3.0).astype(">u2").tobytes()), "TIFF"
    ),
    "signed.tif": lambda mask: encoded(mask.astype(np.int32) - 900, "TIFF"),
    "float.tiff": lambda mask: encoded(np.where(mask, 0.25, np.nan).astype(np.float32), "TIFF"),
    "double.tif": lambda mask: cv2.imencode(".tif", mask / 255.0)[1].tobytes(),
    "fax.tif": lambda mask: encoded(mask == 0, "TIFF", compression="group4"),
    "cmyk.tif": lambda mask: encoded(coloured(mask).convert("CMYK"), "TIFF", compression="tiff_lzw"),
    "cmyk.jpg": lambda mask: encoded(coloured(mask).convert("CMYK"), "JPEG"),
    "rough.JPEG": lambda mask: encoded(mask, "JPEG", quality=15),
    "once-a-jpeg.png": lambda mask: encoded(Image.open(io.BytesIO(encoded(255 - mask, "JPEG", quality=30)))),
    "a.gif": lambda mask: encoded(coloured(mask), "GIF"),
    "a.bmp": lambda mask: encoded(coloured(mask), "BMP"),
    "a.webp": lambda mask: encoded(coloured(mask), "WEBP"),
    "a.avif": lambda mask: encoded(coloured(mask), "AVIF", speed=10),
    "a.heic": heic,
    "a.ppm": lambda mask: encoded(coloured(mask), "PPM"),
    "a.pbm": lambda mask: encoded(mask == 0, "PPM"),
    "misnamed.gif": encoded,
    "soft.png": lambda mask: encoded(cv2.GaussianBlur(mask, (0, 0), 1.5)),
    "specks.png": lambda mask: encoded((mask > 0) ^ (np.random.default_rng(0).random(mask.shape) < 0.01)),
    "equally-bright.png": lambda mask: encoded(coloured(mask, (0, 150, 0), (255, 20, 0))),
    "alpha.png": lambda mask: encoded(np.dstack([np.zeros_like(mask), mask // 2])),
    "keyed.png": keyed,
    "opaque.png": lambda mask: encoded(coloured(mask).convert("RGBA")),
    "uneven.png": lambda mask: encoded(
        (np.where(mask, 100, 240) * np.linspace(0.3, 1, len(mask))[:, None]).astype(np.uint8)
    ),
    "photo.jpg": lambda mask: encoded(photo(mask), "JPEG", quality=92),
    "grey-photo.png": lambda mask: encoded(photo(mask, colour=(70, 70, 70))[..., 0]),
    "dark-backdrop.png": lambda mask: encoded(photo(mask, colour=(200, 190, 150), backdrop=(25, 25, 30))),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_any_polygon_in_any_encoding_gives_the_same_shape(name, tmp_path):
    rng = np.random.default_rng(sum(name.encode()))
    for _ in range(3):
        corners = rng.integers(6, 12)
        points = rng.uniform(45, 95, corners) * np.exp(
            2j * np.pi * (np.arange(corners) + rng.uniform(0, 0.5, corners)) / corners
        )
        mask = (draw(polygon(np.c_[points.real + 150, points.imag + 110]), 280, 220) > 127).astype(np.uint8) * 255
        batch = extracted_file(tmp_path, name, ENCODINGS[name](mask))
        (row,) = batch.table.to_pylist()
        assert (row["width"], row["height"], len(batch.shapes[0])) == (280, 220, 1)
        assert overlap_in_place(batch.shapes[0], mask) > 0.97
        assert row["confidence"] > 0.5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_contours_are_in_the_upright_image(kind, orientation, tmp_path):
    image, exif = with_exif(MASK, orientation)
    batch = extracted_file(tmp_path, "a.jpg", encoded(image, kind, exif=exif))
    assert batch.table.select(["width", "height"]).to_pylist() == [{"width": 260, "height": 200}]
    assert overlap_in_place(batch.shapes[0], MASK) > 0.97


@pytest.mark.parametrize("name", [name for name in ENCODINGS if name != "a.heic"][:24])
def test_cut_or_scrambled_files_give_a_row_or_a_failure(name, tmp_path):
    data, rng = ENCODINGS[name](MASK), np.random.default_rng(1)
    damaged = {f"cut-{i}-{name}": data[: rng.integers(len(data) // 2)] for i in range(4)}
    for i in range(8):
        scrambled = np.frombuffer(data, np.uint8).copy()
        scrambled[rng.integers(min(len(data), 200) if i % 2 else len(data), size=6)] = rng.integers(256, size=6)
        damaged[f"scrambled-{i}-{name}"] = scrambled.tobytes()
    batch = extracted(write(tmp_path, damaged))
    failed = {failure.member: failure.code for failure in batch.failures}
    assert {*failed, *batch.table["member"].to_pylist()} == set(damaged)
    assert {member for member in damaged if member.startswith("cut")} <= set(failed)
    assert "internal_error" not in failed.values()


@pytest.mark.parametrize(
    ("pixels", "code"),
    [
        (np.zeros((50, 50), np.uint8), "blank"),
        (np.full((1, 1, 3), 9, np.uint8), "blank"),
        (np.zeros((50, 50, 4), np.uint8), "blank"),
        (np.random.default_rng(0).normal(235, 2, (300, 300)).astype(np.uint8), "blank"),
        (np.random.default_rng(0).integers(256, size=(600, 600, 3), dtype=np.uint8), "no_silhouette"),
        (np.random.default_rng(0).integers(256, size=(3, 900, 3), dtype=np.uint8), "no_silhouette"),
    ],
)
def test_a_picture_of_nothing_is_a_failure(pixels, code, tmp_path):
    assert [failure.code for failure in extracted_file(tmp_path, "a.png", encoded(pixels)).failures] == [code]


@pytest.mark.parametrize("species", range(14))
def test_tight_crops_keep_their_polarity(species, tmp_path):
    mask = mask_of(generate(species, 0))
    left, top, width, height = cv2.boundingRect(mask)
    crop = mask[top : top + height, left : left + width]
    batch = extracted(write(tmp_path, {"a.png": encoded(crop), "b.png": encoded(255 - crop)}))
    assert [overlap_in_place(shape, crop) > 0.9 for shape in batch.shapes] == [True, True]


@pytest.mark.parametrize("gap", [0, 4, 25])
@pytest.mark.parametrize("paper", ["white", "scanned", "transparent", "framed"])
def test_a_line_drawing_is_filled(gap, paper, tmp_path):
    mask = mask_of(generate(6, 0), 400, 50)
    (outline,), _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    ink = cv2.polylines(np.zeros_like(mask), [outline[2 * gap :]], False, 255, 2)
    if paper == "framed":
        cv2.rectangle(ink, (8, 8), (391, 391), 255, 2)
    pixels = {
        "scanned": photo(ink, colour=(50, 50, 60), backdrop=(245, 240, 225)),
        "transparent": np.dstack([0 * ink, ink]),
    }
    batch = extracted_file(tmp_path, "a.png", encoded(pixels.get(paper, 255 - ink)))
    assert batch.table["method"].to_pylist() == ["backdrop" if paper == "scanned" else "drawing"]
    assert overlap_in_place(batch.shapes[0], mask) > 0.94


def test_an_open_curve_is_filled_only_when_forced(tmp_path):
    ink = cv2.ellipse(np.zeros((300, 300), np.uint8), (150, 150), (120, 120), 0, 0, 180, 255, 3)
    assert extracted_file(tmp_path, "a.png", encoded(255 - ink)).table["method"].to_pylist() == ["mask"]
    (ring,) = extracted(tmp_path / "a.png", silhouette="drawing").shapes[0]
    assert signed_area(ring) == pytest.approx(np.pi * 120**2 / 2, rel=0.08)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_odd_metadata_costs_no_picture(kind, tmp_path):
    lying, _ = with_exif(MASK, 6)
    # Orientation 6, and a resolution that is text.
    tags = struct.pack(">HHHIHHHHI4sI", 2, 0x112, 3, 1, 6, 0, 0x11A, 2, 4, b"abc\0", 0)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("history", "x" * (3 << 20), zip=True)
    files = {
        "a.png": encoded(lying, kind, exif=b"Exif\0\0MM\0*\0\0\0\x08" + tags),
        "b.png": encoded(coloured(MASK), kind, exif=b"Exif\0\0nonsense", pnginfo=notes),
    }
    assert [overlap_in_place(shape, MASK) > 0.95 for shape in extracted(write(tmp_path, files)).shapes] == [True, True]


def test_a_washer_keeps_its_hole_and_forcing_overrides_the_choice(tmp_path):
    washer = cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 70, 255, 24)
    for name, pixels in {"mask.png": washer, "photo.png": photo(washer)}.items():
        areas = list(map(signed_area, extracted_file(tmp_path, name, encoded(pixels)).shapes[0]))
        assert areas == pytest.approx([np.pi * 82**2, -np.pi * 58**2], rel=0.06)
    assert len(extracted(tmp_path / "mask.png", silhouette="drawing").shapes[0]) == 1
    for options in ({"silhouette": "dark"}, {"invert": True}):
        assert overlap_in_place(extracted(tmp_path / "mask.png", **options).shapes[0], 255 - washer) > 0.97


def test_a_cluttered_photo_is_cut_out_by_the_network(tmp_path):
    batch = extracted_file(tmp_path, "a.png", encoded(cluttered(MASK)))
    assert batch.table["method"].to_pylist() == ["scene"]
    assert overlap_in_place(batch.shapes[0], MASK) > 0.93


def test_saliency_gives_a_doubtful_silhouette(tmp_path):
    batch = extracted_file(tmp_path, "a.png", encoded(cluttered(MASK)), silhouette="saliency")
    (row,) = batch.table.to_pylist()
    assert (row["method"], row["confidence"] < 0.5) == ("saliency", True)
    assert overlap_in_place(batch.shapes[0], MASK) > 0.8


def test_the_learned_segmenter_loads_from_a_folder_and_takes_only_cluttered_photos(tmp_path):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=48, num_hidden_layers=1, num_attention_heads=2, patch_size=4)).save_pretrained(
        tmp_path / "model"
    )
    files = {f"{i}.png": encoded(cluttered(MASK)) for i in range(2)} | {"mask.png": encoded(MASK)}
    batch = extracted(write(tmp_path / "in", files), segmenter=tmp_path / "model")
    assert sorted(batch.table["method"].to_pylist()) == ["learned", "learned", "mask"]
    assert min(overlap_in_place(shape, MASK) for shape in batch.shapes) > 0.6


def test_a_small_object_on_a_large_photo_keeps_its_detail(tmp_path):
    mask = np.zeros((1800, 2400), np.uint8)
    mask[300:500, 1900:2160] = MASK
    batch = extracted_file(tmp_path, "a.jpg", encoded(photo(mask), "JPEG", quality=90))
    assert overlap_in_place(batch.shapes[0], mask) > 0.95


def test_every_page_of_a_tiff_is_a_row_or_a_failure(tmp_path):
    pages = [Image.fromarray(page) for page in (MASK, 0 * MASK, mask_of(generate(3, 0)))]
    batch = extracted_file(tmp_path, "a.tif", encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    assert batch.table.select(["page", "width"]).to_pydict() == {"page": [0, 2], "width": [260, 200]}
    assert [failure.reason[:7] for failure in batch.failures] == ["page 1:"]


def test_all_objects_of_a_sheet_come_in_reading_order_with_boxes_and_sizes(tmp_path):
    sheet, boxes = np.zeros((300, 400), np.uint8), [[30, 32, 80, 40], [200, 24, 50, 60], [60, 180, 100, 70]]
    for left, top, width, height in boxes:
        sheet[top : top + height, left : left + width] = 255
    for name, pixels in {"mask.png": sheet, "photo.png": photo(sheet)}.items():
        table = extracted_file(tmp_path, name, encoded(pixels), objects="all", scale=0.5).table
        np.testing.assert_allclose(table["box"].to_pylist(), boxes, atol=1.5)
        assert table["shape_length"].to_pylist() == pytest.approx([40, 30, 50], abs=1)
        assert table["shape_area"].to_pylist() == pytest.approx([800, 750, 1750], rel=0.04)
    assert len(extracted(tmp_path / "mask.png").shapes[0]) == 3


@pytest.mark.parametrize(
    "values",
    [
        np.uint8([0, 1, 2, 255]),
        np.uint16([0, 7, 8, 60_000]),
        np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]]),
    ],
)
def test_touching_objects_of_a_labelled_mask_are_told_apart(values, tmp_path):
    labels = np.zeros((100, 160), int)
    labels[20:60, 10:50], labels[20:70, 50:90], labels[20:80, 90:150] = 1, 2, 3
    table = extracted_file(tmp_path, "a.png", encoded(values[labels]), objects="all").table
    assert table["shape_area"].to_pylist() == pytest.approx([1600, 2000, 3600], rel=0.04)
    assert extracted(tmp_path / "a.png").table["shape_area"].to_pylist() == pytest.approx([7200], rel=0.03)


def test_coco_annotations_give_a_labelled_row_each(tmp_path):
    runs = coco.encode(np.asfortranarray(INSIDE.view(np.uint8)))
    segmentations = [[[10, 10, 60, 10, 60, 40, 10, 40]], runs | {"counts": runs["counts"].decode()}, []]
    document = {
        "images": [{"id": 4, "file_name": "A.jpg", "width": 260, "height": 200}],
        "categories": [{"id": i, "name": name} for i, name in enumerate(["brick", "vase", "box"])],
        "annotations": [{"image_id": 4, "category_id": i, "segmentation": s} for i, s in enumerate(segmentations)],
    }
    picture = encoded(cluttered(MASK), "JPEG")
    write(tmp_path, {"images/a.jpg": picture, "images/other.jpg": picture, "notes.json": json.dumps(document)})
    batch = extracted(tmp_path, masks="notes.json")
    assert batch.table["label"].to_pylist() == ["brick", "vase"]
    assert batch.table["box"][0].as_py() == pytest.approx([10, 10, 50, 30], abs=0.6)
    assert overlap_fitted(batch.shapes[1], extracted_file(tmp_path, "m.png", encoded(MASK)).shapes[0]) == 1
    assert [failure.reason for failure in batch.failures] == ["object 2: it has no segmentation"]


def test_a_given_mask_may_be_mostly_object_but_must_fit_its_photo(tmp_path):
    wide = np.pad(np.full((150, 260), 255, np.uint8), ((50, 0), (0, 0)))
    files = {"a.png": photo(MASK), "a-map.png": wide, "b.png": photo(MASK), "b-map.png": MASK.T, "c.png": photo(MASK)}
    batch = extracted(
        write(tmp_path, {name: encoded(pixels) for name, pixels in files.items()}), masks="{stem}-map.png"
    )
    assert overlap(draw(batch.shapes[0], 260, 200), wide) > 0.98
    assert {failure.member: failure.reason[:17] for failure in batch.failures} == {
        "b.png": "its mask is 200 x",
        "c.png": "it has no mask su",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_a_large_scan_is_read_and_bombs_are_refused_under_a_memory_cap(tmp_path):
    code = """
        import io, resource, sys, zipfile, zlib, pathlib
        from helpers import *
        folder = pathlib.Path(sys.argv[1])
        scan = Image.new("1", (10_000, 10_000), 1)
        scan.paste(0, (2000, 3000, 7000, 5000))
        small = bytearray(encoded(np.zeros((8, 8), np.uint8)))
        small[16:24] = (20_000).to_bytes(4) * 2
        small[29:33] = zlib.crc32(small[12:29]).to_bytes(4)
        huge = bytearray(zip_of({"huge.png": b"0"}))
        at = huge.rindex(b"PK\\1\\2") + 24
        huge[at : at + 4] = (3 << 30).to_bytes(4, "little")
        many = zip_of({f"{i}.dat": b"0" for i in range(9)})
        many = zip_of({"a.zip": many.replace(b"\\1\\0\\0\\0\\5\\0", b"\\0\\0\\0\\x30\\5\\0")})
        deep = png(0)
        for name in ("a.png", "b.zip", "c.zip", "d.zip", "e.zip"):
            deep = zip_of({name: deep})
        write(folder, {"scan.png": encoded(scan), "pixels.png": small, "member.zip": huge})
        write(folder, {"ratio.zip": many, "deep.zip": deep})
        extracted_file(folder / ".warm", "a.png", png(0))
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
        batch = extracted(folder)
        print(batch.table["box"][0].as_py(), *(f"{f.file} {f.code} {f.reason}" for f in batch.failures), sep="\\n")
    """
    command = [sys.executable, "-c", textwrap.dedent(code), tmp_path]
    assert subprocess.check_output(command, text=True, cwd=Path(__file__).parents[1]).splitlines() == [
        "[2000.0, 3000.0, 5000.0, 2000.0]",
        "deep.zip too_deep archives are nested more than 4 deep",
        "member.zip too_large the file is larger than the limit of 1024 MiB",
        "ratio.zip too_large it unpacks to more than 2000 times its size",
        "pixels.png too_large the image has more than 300 million pixels",
    ]
