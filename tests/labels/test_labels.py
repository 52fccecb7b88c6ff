import io

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from helpers import blob, encoded, extracted, features, filled, png, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.filters import Filter
from shapebeam.schemas.tables import TEXT_MAP

FILES = {"pots/007-a.png": png(2), "pots/007-b.png": png(2, 1), "pots/12-a.png": png(9)}
LINES = [("007-a.png", "Krüge", "north"), ("007-b.png", "Krüge", "south, upper"), ("12-a.png", "bowl", "")]


def table(header, template):
    return header + "\n" + "".join(template.format(*line, stem=line[0][:-4].upper()) + "\n" for line in LINES)


CATALOGUES = {
    "plain": table("file,label,site", '{0},{1},"{2}"'),
    "semicolons": table("File Name;Class;site", "{0};{1};{2}").encode("cp1252"),
    "unicode text": table("image\tLABEL\tsite", "{0}\t{1}\t{2}").encode("utf-16"),
    "titled": ("Finds of 1998;;\n;;\n" + table("file;label;site", " {0} ; {1} ; {2} \r\n;;")).encode("utf-8-sig"),
    "stems": table("id|label|site", "{stem}|{1}|{2}"),
    "paths": table("scan;label;site", "pots\\{0};{1};{2}"),
    "another machine's paths": table("path;label;site", "D:\\dig\\pots\\{0};{1};{2}"),
    "repeated lines": table("file;label;site", "{0};{1};{2}\n{0};{1};"),
    "parquet": pd.DataFrame(LINES, columns=["file", "label", "site"]).to_parquet(),
}


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in", FILES)


@pytest.mark.parametrize("form", CATALOGUES)
def test_a_catalogue_however_it_is_saved(form, source, tmp_path):
    rows = extracted(source, labels=write(tmp_path, {"c": CATALOGUES[form]}) / "c").table
    assert rows["label"].to_pylist() == ["Krüge", "Krüge", "bowl"]
    assert rows["fields"].to_pylist() == [[("site", "north")], [("site", "south, upper")], []]


def test_a_pattern_makes_fields_that_a_catalogue_joins_on(source, tmp_path):
    write(tmp_path, {"c.csv": "Find no,Type,label\n7,jug,x\n12,bowl,y\n"})
    options = {"pattern": r"(?P<find>\d+)-(?P<side>.)", "join": "Find no=find", "label_column": "type"}
    rows = extracted(source, labels=tmp_path / "c.csv", **options).table
    assert rows["label"].to_pylist() == ["jug", "jug", "bowl"]
    assert dict(rows["fields"][1].as_py()) == {"find": "007", "side": "b", "label_": "x"}
    assert extracted(source, pattern=r"(?P<label>\d+)-.").table["label"].to_pylist() == ["007", "007", "12"]


def test_conflicts_and_whatever_is_unmatched_are_reported(source, tmp_path, cli):
    write(tmp_path, {"c.csv": "file,label\n007-a.png,jug\n007-a.png,cup\n007-b.png,jug\nlost.png,cup\n"})
    result = cli("ingest", source, "--out", tmp_path / "out", "--labels", tmp_path / "c.csv")
    for words in (
        "shapes without a line: 1, such as pots/12-a.png",
        "lines without a shape: 1, such as lost.png",
        "left empty: 1",
        "catalogue 1",
    ):
        assert words in result.err
    assert features(tmp_path / "out")["label"].fillna("").tolist() == ["", "jug", "pots"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\nother.png,jug\n", "no line of"),
        ("number,label\n1,jug\n", "--join"),
        ("007-a.png,jug\n12-a.png,cup\n", "no header"),
        ("file,label\n007-a.png,jug\n007-b.png,jug\n12-a.png,cup, broken\n", "line 4"),
        ("file,label,Label\n007-a.png,jug,cup\n", "two columns"),
    ],
)
def test_a_catalogue_that_cannot_be_used_is_an_error(text, cause, source, tmp_path):
    with pytest.raises(ShapebeamError, match=cause):
        shapebeam.ingest(source, tmp_path / "out", labels=write(tmp_path, {"c.csv": text}) / "c.csv")
    assert not (tmp_path / "out/features").exists()


def test_a_corrected_catalogue_opens_no_image(source, tmp_path):
    shapebeam.ingest(source, tmp_path / "out", labels=write(tmp_path, {"c.csv": CATALOGUES["plain"]}) / "c.csv")
    write(tmp_path, {"c.csv": "file,label\n007-a.png,cup\n007-b.png,cup\n12-a.png,cup\n"})
    report = shapebeam.reindex(tmp_path / "out")
    assert (report.read, report.labels.counts) == (0, {"cup": 3})
    assert features(tmp_path / "out")["fields"].tolist() == [[], [], []]


def test_several_folders_are_a_class_each_even_when_added_in_turn(tmp_path):
    write(tmp_path, {"cups/a.png": png(2), "knives/a.png": png(3)})
    assert shapebeam.ingest(tmp_path / "cups", tmp_path / "out").labels.counts == {}
    assert shapebeam.ingest(tmp_path / "knives", tmp_path / "out").labels.counts == {"cups": 1, "knives": 1}


def test_fields_with_decimal_commas_filter_as_numbers(source, tmp_path):
    write(tmp_path, {"c.csv": "file;depth;weight\n007-a.png;1.000,5;1,200\n007-b.png;0,25;3\n12-a.png;deep;4\n"})
    shapebeam.ingest(source, tmp_path / "out", labels=tmp_path / "c.csv")
    (answer,) = shapebeam.search(tmp_path / "out", source / "pots/12-a.png", where="depth>1")
    assert [hit.member for hit in answer.hits] == ["pots/007-a.png"]
    with pytest.raises(ShapebeamError, match="thousands"):
        shapebeam.search(tmp_path / "out", source / "pots/12-a.png", where="weight>1")


def workbook(kind, sheets):
    buffer = io.BytesIO()
    if kind == "xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for line, cells in enumerate(rows):
                for place, cell in enumerate(cells):
                    sheet.write(line, place, cell)
        book.save(buffer)
    else:
        with pd.ExcelWriter(buffer, engine={"xlsx": "openpyxl", "ods": "odf"}[kind]) as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_workbook_as_it_is(kind, source, tmp_path):
    sheets = {
        "Notes": [["Dug in 1998"], ["Not checked"]],
        "Jugs": [["Finds"], [], ["File", "Label", "depth"], ["007-a.png", "兜隶", 12], ["007-b.png", "Krüge", 0.1]],
        "Bowls": [["label", "file"], ["bowl", "12-a.png"]],
    }
    write(source, {f"list.{kind}": workbook(kind, sheets)})
    rows = extracted(source, labels=source / f"list.{kind}").table
    assert rows["label"].to_pylist() == ["兜隶", "Krüge", "bowl"]
    assert rows["fields"].to_pylist() == [[("depth", "12")], [("depth", "0.1")], []]


def test_a_merged_cell_holds_for_all_its_lines(source, tmp_path):
    book = openpyxl.Workbook()
    for row in [], [None, "file", "label"], [None, "007-a.png", "jug"], [None, "007-b.png"]:
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.save(tmp_path / "c.xlsx")
    assert extracted(source, labels=tmp_path / "c.xlsx").table["label"].to_pylist() == ["jug", "jug", "pots"]


def test_a_line_for_each_object_of_a_plate(tmp_path):
    source = write(tmp_path / "in", {"plate.png": encoded(filled(*(blob(70 + 130 * i, 150, 50) for i in range(3))))})
    write(tmp_path, {"c.csv": "file,object,label,site\nplate.png,,,north\nplate.png,0,axe,\nplate.png,2,awl,south\n"})
    rows = extracted(source, labels=tmp_path / "c.csv", objects="all").table
    assert rows["label"].to_pylist() == ["axe", None, "awl"]
    assert [dict(fields)["site"] for fields in rows["fields"].to_pylist()] == ["north", "north", "south"]

    write(tmp_path, {"c.csv": "file,object,label\nplate.png,1,axe\nplate.png,2,adze\nplate.png,3,awl\n"})
    with pytest.raises(ShapebeamError, match="seems to count objects from 1"):
        shapebeam.ingest(source, tmp_path / "out", labels=tmp_path / "c.csv", objects="all")


def test_columns_called_object_and_page_may_be_plain_fields(source, tmp_path):
    write(tmp_path, {"c.csv": "file,object,page\n007-a.png,1204,3\n"})
    fields = extracted(source, labels=tmp_path / "c.csv").table["fields"][0].as_py()
    assert fields == [("object", "1204"), ("page", "3")]


def passing(cells, where):
    rows = pa.record_batch({"fields": pa.array([{"depth": cell} for cell in cells], TEXT_MAP)})
    chosen = Filter.parse(where)
    chosen.check_ranges([rows])
    return [cell for cell, passes in zip(cells, chosen.passes(rows), strict=True) if passes]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("depth=1", ["1.0", "01"]),
        ("depth=1234,50", ["1,234.5"]),
        ("depth=0", ["0,0"]),
        ("depth>1 230", ["1,234.5", "1 230,25"]),
        ("depth<=1,5", ["1.0", "01", "0,0"]),
        ("depth=deep", ["deep"]),
    ],
)
def test_numbers_compare_as_numbers_however_they_were_typed(where, expected):
    assert passing(["1.0", "01", "0,0", "1,234.5", "1 230,25", "deep"], where) == expected


def test_a_filter_says_why_it_cannot_compare(caplog):
    for cells, where, cause in [
        (["12 mm"], "depth>3", "no numbers"),
        (["1.200", "3,5"], "depth>3", "thousands"),
        (["1,200"], "depth=1200", "thousands"),
    ]:
        with pytest.raises(ShapebeamError, match=cause):
            passing(cells, where)
    assert passing(["12 mm", "12"], "depth>3") == ["12"]
    assert "'12 mm'" in caplog.text
    assert passing(["12345678901234567890"], "depth=12345678901234567891") == []


def test_an_id_that_counts_the_lines_is_not_the_key(tmp_path):
    write(tmp_path, {"in/1.png": png(2), "in/2.png": png(3), "c.csv": "id,Scan,label\n1,2.png,axe\n2,1.png,awl\n"})
    assert extracted(tmp_path / "in", labels=tmp_path / "c.csv").table["label"].to_pylist() == ["awl", "axe"]


@pytest.mark.parametrize("first", [0, 1])
def test_outlines_with_numbers_for_ids_go_by_those_or_by_their_places(first, tmp_path):
    outlines = "id,x,y\n" + "".join(f"{i},{x},{y}\n" for i in (1, 2) for x, y in blob())
    write(tmp_path, {"a.csv": outlines, "c": f"file,object,label\na.csv,{first},axe\na.csv,{first + 1},awl\n"})
    assert extracted(tmp_path / "a.csv", labels=tmp_path / "c").table["label"].to_pylist() == ["axe", "awl"]
