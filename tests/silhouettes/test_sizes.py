import cv2
import numpy as np
import pytest
from helpers import encoded, extracted, extracted_file, features, photo, write
from PIL import ExifTags, Image, ImageDraw, ImageFont

import shapebeam
from shapebeam import ShapebeamError, UsageError
from shapebeam.schemas.units import parse_length, per_pixel

DISC = cv2.circle(np.zeros((500, 700), np.uint8), (350, 180), 120, 255, cv2.FILLED)
ACROSS = 241
SPAN = 250
"""Pixels from each bar's first mark to its last."""
FONT = ImageFont.load_default(16)


def blocks(pen, ink):
    pen.rectangle((30, 25, 279, 40), "white", "black", 1)
    for left in (30, 130, 230):
        pen.rectangle((left, 25, left + 49, 40), "black")
    pen.text((26, 44), "0" + " " * 62 + "5 cm", ink, FONT)


def solid(pen, ink):
    pen.rectangle((30, 30, 279, 36), ink)
    pen.text((135, 42), "5 cm", ink, FONT)


def comb(pen, ink):
    pen.rectangle((29, 42, 281, 44), ink)
    for x in (30, 155, 280):
        pen.rectangle((x - 1, 20, x + 1, 44), ink)


def ruler(pen, ink):
    pen.rectangle((8, 10, 305, 68), "#f0eee6")
    for tick in range(51):
        pen.line((30 + 5 * tick, 10, 30 + 5 * tick, 34 if tick % 10 == 0 else 21), "black")
    for unit in range(6):
        pen.text((30 + 50 * unit, 50), str(unit), "black", FONT, "mm")


def on_card(pen, ink):
    pen.rectangle((12, 10, 305, 70), "#fafafa")
    blocks(pen, "black")


def with_bar(pixels, style, degrees=0):
    marks = Image.new("RGBA", (320, 80))
    style(ImageDraw.Draw(marks), "black" if pixels[-1].mean() > 100 else "white")
    marks = marks.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    image = Image.fromarray(pixels).convert("RGB")
    image.paste(marks, (25, 490 - marks.height), marks)
    return image


@pytest.mark.parametrize("style", [blocks, solid, comb, ruler, on_card])
@pytest.mark.parametrize("degrees", [0, 4, 90])
@pytest.mark.parametrize("backdrop", [(235, 232, 225), (40, 60, 130)])
def test_a_bar_is_measured_from_its_first_mark_to_its_last(style, degrees, backdrop, tmp_path):
    picture = encoded(with_bar(photo(DISC, backdrop=backdrop), style, degrees), "JPEG", quality=90)
    (row,) = extracted_file(tmp_path, "a.jpg", picture, scale_bar="5 cm").table.to_pylist()
    assert row["unit"] == "cm"
    assert row["scale"] == pytest.approx(5 / SPAN, rel=0.012)
    assert row["shape_length"] == pytest.approx(5 * ACROSS / SPAN, rel=0.025)


def test_a_large_photo_and_a_mask_are_measured_in_their_own_pixels(tmp_path):
    large = with_bar(photo(DISC), ruler).resize((4200, 3000), Image.Resampling.BICUBIC)
    write(tmp_path, {"large.jpg": encoded(large, "JPEG"), "mask.png": encoded(with_bar(255 - DISC, blocks))})
    table = extracted(tmp_path, scale_bar="50mm").table
    assert table["scale"].to_pylist() == pytest.approx([50 / SPAN / 6, 50 / SPAN], rel=0.012)
    assert table["shape_area"].to_pylist() == pytest.approx([np.pi * (25 * ACROSS / SPAN) ** 2] * 2, rel=0.04)


def test_a_picture_without_a_bar_has_no_sizes_and_is_counted(tmp_path, cli):
    write(tmp_path / "in", {"a.png": encoded(with_bar(photo(DISC), blocks)), "b.png": encoded(photo(DISC))})
    result = cli("ingest", tmp_path / "in", "--out", tmp_path / "out", "--scale-bar", "50mm")
    assert "Sizes are in mm." in result.err
    assert "without a scale, whose sizes are empty: 1." in result.err
    assert features(tmp_path / "out").iloc[1][["shape_length", "shape_area", "scale", "unit"]].isna().all()
    assert [hit.member for hit in shapebeam.search(tmp_path / "out", "b.png", where="length>0")[0].hits] == ["a.png"]
    assert shapebeam.ingest(tmp_path / "in", tmp_path / "out", scale_bar="50,0 MM").outcome == "unchanged"
    assert shapebeam.ingest(tmp_path / "in", tmp_path / "out", scale="2um").units == {"µm": 2}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale_bar": "50"}, "give its unit"),
        ({"scale_bar": "5 cubits"}, "not one of the units"),
        ({"scale_bar": "0mm"}, "greater than 0"),
        ({"scale_bar": "1,000mm"}, "thousands"),
        ({"scale": "large"}, "not a length"),
        ({"scale": 2, "scale_bar": "5cm"}, "not both"),
    ],
)
def test_a_length_that_makes_no_sense_is_refused(options, words, tmp_path):
    with pytest.raises(UsageError, match=words):
        extracted_file(tmp_path, "a.png", encoded(DISC), **options)


@pytest.mark.parametrize("text", ["0.5mm", " 0,5 MM ", ".5 millimetres", "5e-1mm"])
def test_lengths_may_be_typed_in_many_ways(text):
    assert parse_length(text) == (0.5, "mm")


@pytest.mark.parametrize(
    ("heading", "cell", "scale"),
    [
        ("pixels_per_mm", "4", (0.25, "mm")),
        ("PixelsPerCM", "2,5", (0.4, "cm")),
        ("Scale (µm/px)", "0.65", (0.65, "µm")),
        ("pixel size mm", "0.1", (0.1, "mm")),
        ("DPI", "254", (0.1, "mm")),
        ("px/m", "1 250,0", (0.0008, "m")),
        ("scale", "4 px/mm", (0.25, "mm")),
        ("scale", "0.2 mm", (0.2, "mm")),
    ],
)
def test_a_cell_or_its_heading_says_what_a_scale_counts(heading, cell, scale):
    assert per_pixel(heading, cell) == (pytest.approx(scale[0]), scale[1])


@pytest.mark.parametrize("cell", ["4 mm", "4 or so", "about 4", "0"])
def test_a_cell_that_is_unclear_or_belies_its_heading_is_no_scale(cell):
    with pytest.raises(ValueError, match=r"disagree|nothing says|length"):
        per_pixel("pixels_per_mm", cell)


def test_a_catalogue_gives_scales_and_correcting_it_reads_no_picture(tmp_path):
    source, out = write(tmp_path / "in", dict.fromkeys(("a.png", "b.png", "c.png"), encoded(DISC))), tmp_path / "out"
    write(tmp_path, {"list.csv": "file;Pixels per mm\na.png;2,41\nb.png;?\n"})
    report = shapebeam.ingest(source, out, labels=tmp_path / "list.csv", scale_column="pixels_per_mm")
    assert (report.units, report.without_scale) == ({"mm": 1}, 2)
    write(tmp_path, {"list.csv": "file;Pixels per mm\na.png;2,41\nb.png;24,1\n"})
    assert shapebeam.reindex(out).read == 0
    assert features(out)["shape_length"].tolist() == pytest.approx([100, 10, np.nan], rel=0.01, nan_ok=True)
    assert [hit.member for hit in shapebeam.search(out, "a.png", where="length<50")[0].hits] == ["b.png"]
    assert shapebeam.ingest(source, out, scale_column="").units == {"px": 3}


@pytest.mark.parametrize(("column", "words"), [("scale", "nothing says what '4' counts"), ("size", "no catalogue has")])
def test_a_column_of_scales_that_is_missing_or_ambiguous_stops_the_job(column, words, tmp_path):
    write(tmp_path, {"in/a.png": encoded(DISC), "list.csv": "file,scale\na.png,4\n"})
    with pytest.raises(ShapebeamError, match=words):
        shapebeam.ingest(tmp_path / "in", tmp_path / "out", labels=tmp_path / "list.csv", scale_column=column)


def camera_tags():
    tags = Image.Exif()
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLength] = 50.0
    return tags


OME = '<OME><Image><Pixels PhysicalSizeX="{0}" PhysicalSizeY="{0}" {1}/></Image></OME>'


@pytest.mark.parametrize(
    ("kind", "tags", "millimetres"),
    [
        ("PNG", {"dpi": (254, 254)}, 0.1),
        ("JPEG", {"dpi": (600, 600)}, 25.4 / 600),
        ("TIFF", {"resolution": 100, "resolution_unit": 3}, 0.1),
        ("TIFF", {"resolution": 4, "resolution_unit": 1, "description": "ImageJ=1.54f\nunit=micron\n"}, 0.00025),
        ("TIFF", {"resolution": 4, "resolution_unit": 1, "description": "ImageJ=1.54f\nunit=\\u00B5m\n"}, 0.00025),
        ("TIFF", {"description": OME.format(0.65, ""), "dpi": (300, 300)}, 0.00065),
        ("TIFF", {"description": OME.format(2, 'PhysicalSizeXUnit="µm"').encode()}, 0.002),
        ("TIFF", {"description": OME.format(500, 'PhysicalSizeXUnit="nm"')}, 0.0005),
        ("PNG", {}, None),
        ("TIFF", {}, None),
        ("JPEG", {"dpi": (72, 72)}, None),
        ("JPEG", {"dpi": (300, 300), "exif": camera_tags()}, None),
        ("TIFF", {"dpi": (204, 98)}, None),
    ],
)
def test_a_file_states_its_resolution_on_request(kind, tags, millimetres, tmp_path):
    (row,) = extracted_file(tmp_path, "a.tif", encoded(DISC, kind, **tags), scale="file").table.to_pylist()
    assert row["scale"] == (millimetres and pytest.approx(millimetres, rel=1e-3))
    assert row["unit"] == (millimetres and "mm")
    assert extracted(tmp_path).table["unit"].to_pylist() == ["px"]


def test_specimens_without_the_scale_that_others_in_their_file_have_get_no_sizes(tmp_path):
    square = "LM=4\n0 0\n178 0\n178 100\n0 100\n"
    write(tmp_path, {"mixed.tps": f"{square}SCALE=0.01\n{square}", "plain.tps": square})
    table = extracted(tmp_path).table
    assert table["shape_length"].to_pylist() == pytest.approx([1.78, None, 178])
    assert table["unit"].to_pylist() == ["unnamed", None, "coordinates"]


def test_sizes_in_different_units_are_not_compared_in_silence(tmp_path, cli):
    out = tmp_path / "out"
    shapebeam.ingest(write(tmp_path / "scans", {"a.png": encoded(DISC)}), out, scale="0.1mm")
    result = cli("ingest", write(tmp_path / "photos", {"b.png": encoded(DISC)}), "--out", out)
    assert "different units" in result.err
    with pytest.raises(UsageError, match="mm and px"):
        shapebeam.search(out, "a.png", where="length>20")
    for narrowing in ("size_unit=mm", "label=scans"):
        assert [hit.member for hit in shapebeam.search(out, "a.png", where=["length>20", narrowing])[0].hits] == [
            "a.png"
        ]
