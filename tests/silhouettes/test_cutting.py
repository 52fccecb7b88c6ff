"""Pictures as collections have them: with bars, labels, cards and dust, drawn in ink, or many to a plate."""

import cv2
import numpy as np
import pytest
import torch
from helpers import encoded, extracted, extracted_file, mask_of, overlap_in_place, photo, write
from PIL import Image, ImageDraw, ImageFont

import shapebeam
from shapebeam.generated import generate
from shapebeam.geometry.rings import signed_area
from shapebeam.silhouettes import inference
from shapebeam.silhouettes.drawing import filled_by_map
from shapebeam.silhouettes.maps import WEIGHTS, Look
from shapebeam.silhouettes.order import reading_order


def find(species=6, size=300, within=(480, 640), corner=(60, 200)):
    mask = np.zeros(within, np.uint8)
    mask[corner[0] : corner[0] + size, corner[1] : corner[1] + size] = mask_of(generate(species, 0), size, 4)
    return mask


def drawn_on(pixels, *painters):
    image = Image.fromarray(pixels)
    for paint in painters:
        paint(ImageDraw.Draw(image))
    return np.asarray(image)


def caption(pen):
    pen.text((30, 385), "Fig. 12, trench B", "black", ImageFont.load_default(24))


def bar(pen):
    pen.rectangle((330, 430, 579, 445), "white", "black", 2)
    for left in (330, 430, 530):
        pen.rectangle((left, 430, left + 49, 445), "black")


def label(pen):
    pen.rectangle((15, 20, 170, 100), "#f4efdc")
    pen.text((25, 28), "1924.17\nField Museum\nBox 3", "black", ImageFont.load_default(17))


def colour_card(pen):
    pen.rectangle((20, 200, 150, 290), "#181818")
    for i, colour in enumerate(np.random.default_rng(0).integers(40, 250, (24, 3)).tolist()):
        left, top = 26 + 20 * (i % 6), 206 + 20 * (i // 6)
        pen.rectangle((left, top, left + 16, top + 16), tuple(colour))


def dust(pen):
    for x, y in (20, 20), (610, 50), (600, 380), (90, 300):
        pen.ellipse((x - 4, y - 4, x + 4, y + 4), "black")


def scanner_edge(pen):
    pen.rectangle((0, 0, 640, 14), "black")
    pen.rectangle((615, 0, 640, 480), "#202020")


def assert_is(batch, mask, least=0.95):
    (row,) = batch.table.to_pylist()
    assert overlap_in_place(batch.shapes[0], mask) > least
    assert row["box"] == pytest.approx(cv2.boundingRect(mask), abs=4)
    assert row["confidence"] > 0.5


@pytest.mark.parametrize("beside", [caption, bar, label, colour_card, dust, scanner_edge])
@pytest.mark.parametrize("species", [2, 6])
def test_what_lies_beside_a_photographed_find_is_no_part_of_it(beside, species, tmp_path):
    mask = find(species)
    assert_is(extracted_file(tmp_path, "a.jpg", encoded(drawn_on(photo(mask), beside), "JPEG", quality=90)), mask)


@pytest.mark.parametrize("beside", [caption, bar, dust])
@pytest.mark.parametrize("light", [True, False])
def test_a_mask_loses_its_caption_bar_and_dust(beside, light, tmp_path):
    mask = find(0)
    pixels = drawn_on(255 - mask, beside)
    batch = extracted_file(tmp_path, "a.png", encoded(255 - pixels if light else pixels))
    assert_is(batch, mask, 0.98)
    assert batch.table["method"].to_pylist() == ["mask"]


def test_the_true_parts_of_a_mask_stay(tmp_path):
    mask = find(2) | find(6, 120, corner=(300, 30)) | find(1, 150, corner=(40, 20))
    left, top, width, height = cv2.boundingRect(find(2))
    cv2.circle(mask, (left + width // 2, top + height + 9), 5, 255, cv2.FILLED)
    assert len(extracted_file(tmp_path, "a.png", encoded(mask)).shapes[0]) >= 4
    assert_is(extracted(tmp_path), mask, 0.98)


def test_a_mask_that_is_given_or_forced_is_taken_as_it_is(tmp_path):
    ring = cv2.circle(np.zeros((480, 640), np.uint8), (320, 200), 150, 255, 3)
    mask = 255 - drawn_on(255 - ring, bar)
    write(tmp_path, {"a.jpg": encoded(photo(mask), "JPEG"), "a-mask.png": encoded(mask)})
    for batch in extracted(tmp_path, masks="{stem}-mask.png"), extracted(tmp_path / "a-mask.png", silhouette="mask"):
        assert overlap_in_place(batch.shapes[0], mask) > 0.9


def test_a_thin_curled_silhouette_is_not_taken_for_a_drawing(tmp_path):
    turn = np.linspace(0, 11, 300)
    curl = (12 + 5 * turn) * np.exp(1j * turn) - 150
    points = np.r_[curl, -curl[::-1]] + 320 + 240j
    mask = cv2.polylines(
        np.zeros((480, 640), np.uint8), [np.c_[points.real, points.imag].astype(np.int32)], False, 255, 9
    )
    assert overlap_in_place(extracted_file(tmp_path, "a.png", encoded(mask)).shapes[0], mask) > 0.95


def inked(mask, style):
    rows, columns = np.indices(mask.shape)
    (outline,), _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    depth, middle = cv2.distanceTransform(mask, cv2.DIST_L2, 3), int(outline[..., 0].mean())
    shading = {
        "hatched": (rows + columns) % 9 < 3,
        "stippled": np.random.default_rng(0).random(mask.shape) < 0.25,
        "sectioned": ((columns < middle) & (depth < 12)) | (columns == middle),
        "dashed": columns == middle,
    }[style]
    ink = (shading & (mask > 0)) * np.uint8(255)
    for x, y in outline[np.arange(len(outline)) % 14 < (8 if style == "dashed" else 14), 0].tolist():
        cv2.circle(ink, (x, y), 1, 255, cv2.FILLED)
    return 255 - ink


@pytest.mark.parametrize("style", ["hatched", "stippled", "sectioned", "dashed"])
def test_a_drawing_is_filled_and_parted_from_its_bar(style, tmp_path):
    mask = find()
    batch = extracted_file(tmp_path, "a.png", encoded(drawn_on(inked(mask, style), bar, caption)))
    assert_is(batch, mask)
    assert batch.table["method"].to_pylist() == ["drawing"]


@pytest.mark.parametrize("gap", [2, 6])
def test_a_tiny_gap_in_a_rim_does_not_open_the_neck(gap):
    ink = cv2.rectangle(np.zeros((640, 400), np.uint8), (100, 200), (300, 600), 1, 2)
    cv2.rectangle(ink, (160, 0), (240, 200), 1, 2)
    ink[:3, 190 : 190 + gap] = 0
    beside = cv2.rectangle(ink.copy(), (246, 0), (380, 194), 1, 2)
    nothing = np.full((96, 96), -8, np.float32)
    assert filled_by_map(ink, nothing)[10:200, 165:235].all()
    assert not filled_by_map(beside, nothing)[10:190, 243].any()


def test_a_stem_of_two_pixels_is_kept_on_a_large_sheet(tmp_path):
    mask = find(1, 420, (1500, 1100), (150, 340))
    rows, columns = np.nonzero(mask)
    start = int(columns.mean()), int(rows.mean())
    cv2.line(mask, start, (start[0] + 60, 1350), 255, 2)
    batch = extracted_file(tmp_path, "a.png", encoded(photo(mask, colour=(70, 90, 40), backdrop=(240, 238, 230))))
    assert batch.table["box"][0].as_py() == pytest.approx(cv2.boundingRect(mask), abs=6)
    assert overlap_in_place(batch.shapes[0], mask) > 0.93


@pytest.mark.parametrize("kind", ["photo", "pale", "drawing", "mask"])
def test_a_plate_gives_each_find_once_in_reading_order(kind, tmp_path):
    masks = [find(6 + 7 * i, (140, 60, 130, 90)[i % 4], (520, 640), (0, 30 + 150 * (i % 4))) for i in range(8)]
    # The finds of a row stand on one line, so a short one's top is below a tall one's middle.
    feet = [170 + 200 * (i // 4) for i in range(8)]
    masks = [np.roll(mask, foot - np.nonzero(mask)[0].max(), 0) for mask, foot in zip(masks, feet, strict=True)]
    pixels = {
        "photo": lambda: photo(np.max(masks, 0)),
        "pale": lambda: np.where(
            np.max(masks, 0)[..., None], photo(np.max(masks, 0), colour=(250, 240, 225)), np.uint8(255)
        ),
        "drawing": lambda: np.min([inked(mask, "hatched") for mask in masks], 0),
        "mask": lambda: 255 - np.max(masks, 0),
    }[kind]()

    def numbers(pen):
        for i, foot in enumerate(feet):
            pen.text((70 + 150 * (i % 4), foot + 10), str(i + 1), "black", ImageFont.load_default(18))

    batch = extracted_file(tmp_path, "a.png", encoded(drawn_on(pixels, numbers, bar)), objects="all")
    assert len(batch.shapes) == len(masks)
    assert min(map(overlap_in_place, batch.shapes, masks)) > 0.85


def test_cells_that_touch_are_parted(tmp_path):
    rows, columns = np.indices((300, 400))
    centres = [(60, 60), (92, 66), (200, 50), (330, 70), (322, 102), (70, 200), (190, 170), (214, 193), (320, 240)]
    glow = np.max([np.clip(1.6 * (1 - (np.hypot(columns - x, rows - y) / 18) ** 3), 0, 1) for x, y in centres], 0)
    pixels = 12 + 130 * glow * np.random.default_rng(0).normal(1, 0.12, glow.shape)
    batch = extracted_file(tmp_path, "a.png", encoded(pixels.astype(np.uint8)), objects="all")
    assert [signed_area(shape[0]) for shape in batch.shapes] == pytest.approx([900] * len(centres), rel=0.25)


def test_small_cells_are_found_all_over_a_large_micrograph(tmp_path):
    rng, mask = np.random.default_rng(0), np.zeros((1200, 1600), np.uint8)
    for row, column in np.ndindex(24, 32):
        cv2.circle(mask, (50 * np.array([column, row]) + rng.integers(15, 35, 2)).tolist(), 8, 255, cv2.FILLED)
    pixels = 10 + cv2.GaussianBlur(mask, (0, 0), 1.5) * rng.normal(0.6, 0.1, mask.shape)
    batch = extracted_file(tmp_path, "a.png", encoded(pixels.astype(np.uint8)), objects="all")
    assert len(batch.shapes) == pytest.approx(24 * 32, rel=0.01)


def test_a_mask_of_many_small_objects_keeps_its_polarity(tmp_path):
    mask = np.zeros((200, 200), np.uint8)
    for row, column in np.ndindex(6, 6):
        cv2.circle(mask, (40 * column, 40 * row), 9, 255, cv2.FILLED)
    batch = extracted(write(tmp_path, {"a.png": encoded(mask), "b.png": encoded(255 - mask)}), objects="all")
    assert len(batch.shapes) == 2 * 36


@pytest.mark.parametrize("seed", range(20))
def test_reading_order_holds_however_rows_are_aligned_or_slope(seed):
    rng = np.random.default_rng(seed)
    alignment, slope, boxes = rng.choice([0, 0.5, 1]), rng.uniform(-0.04, 0.04), []
    for row, column in np.ndindex(rng.integers(1, 6), rng.integers(1, 9)):
        width, height = rng.uniform(40, 90), rng.uniform(35, 100)
        boxes.append((100 * column, 125 * row + alignment * (100 - height) + 100 * column * slope, width, height))
    shuffled = rng.permutation(len(boxes))
    assert shuffled[reading_order(np.array(boxes)[shuffled])].tolist() == list(range(len(boxes)))


def test_a_find_that_hardly_shows_is_doubtful(tmp_path):
    rng = np.random.default_rng(0)
    ground, skin = (cv2.resize(rng.normal(120, 40, (30, 40, 3)), (640, 480)) for _ in range(2))
    pixels = np.where(find(0)[..., None], skin + 10, ground).clip(0, 255).astype(np.uint8)
    batch = extracted_file(tmp_path, "a.png", encoded(pixels))
    assert batch.failures or batch.table["confidence"][0].as_py() < 0.5


def test_a_photo_gives_the_same_shape_alone_and_in_a_batch(tmp_path):
    files = {f"{species}.png": encoded(photo(find(species))) for species in range(5)} | {"2-mask.png": encoded(find())}
    batch = extracted(write(tmp_path, files))
    assert batch.table["member"].to_pylist() == sorted(files)
    for name, shape in zip(sorted(files), batch.shapes, strict=True):
        np.testing.assert_array_equal(np.concatenate(extracted(tmp_path / name).shapes[0]), np.concatenate(shape))


def test_a_batch_that_fails_costs_only_the_picture_at_fault(tmp_path, monkeypatch):
    find_maps = inference.find_maps

    def fragile(looks, device):
        if any(look.pixels.shape[0] == 481 for look in looks):
            raise RuntimeError("out of memory")
        return find_maps(looks, device)

    monkeypatch.setattr(inference, "find_maps", fragile)
    batch = extracted(write(tmp_path, {f"{i}.png": encoded(photo(find(within=(480 + i, 640)))) for i in range(4)}))
    assert batch.table["member"].to_pylist() == ["0.png", "2.png", "3.png"]
    assert [(failure.member, failure.code) for failure in batch.failures] == [("1.png", "internal_error")]


def test_the_search_sheet_shows_photos_with_their_outlines(tmp_path):
    write(tmp_path / "in", {"a.png": encoded(photo(find(), backdrop=(20, 60, 220)))})
    shapebeam.ingest(tmp_path / "in", tmp_path / "out")
    sheet = np.asarray(shapebeam.search(tmp_path / "out", tmp_path / "in/a.png").sheet()).astype(int)
    for tile in np.array_split(sheet, 2, axis=1):
        assert np.count_nonzero((tile[..., 2] > tile[..., 0] + 100) & (tile[..., 2] < 215)) > 2000
        assert np.count_nonzero(np.abs(tile - (255, 45, 117)).max(2) < 50) > 100


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 10_000_000


def test_the_halo_of_a_bright_find_on_black_is_no_part_of_it(tmp_path):
    mask = find()
    ghost = cv2.GaussianBlur(np.roll(mask, 22, 1), (0, 0), 2) // 16
    body = cv2.GaussianBlur(mask, (0, 0), 1) * np.linspace(0.5, 0.9, mask.shape[1])
    assert_is(extracted_file(tmp_path, "a.jpg", encoded(np.maximum(body, ghost).astype(np.uint8), "JPEG")), mask)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_gives_the_processors_maps():
    looks = [Look(photo(find(species))) for species in range(7)]
    for ours, theirs in zip(*(inference.find_maps(looks, device) for device in ("cpu", "cuda")), strict=True):
        assert np.mean((ours.subject > 0) != (theirs.subject > 0)) < 0.002
