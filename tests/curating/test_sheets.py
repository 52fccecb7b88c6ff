import csv
import io

import openpyxl
import pytest
from helpers import png, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.from_sheet import changes_in_sheet
from shapebeam.curating.spellings import is_same
from shapebeam.schemas.corrections import Change

CATALOGUE = "file,label,Object name,site\n0.png,jug,Wine jug,Łódź\n1.png,cup,Tea cup,York\n"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    write(folder, {"in/0.png": png(2), "in/1.png": png(3), "c.csv": CATALOGUE})
    shapebeam.ingest(folder / "in", folder / "out", labels=folder / "c.csv")
    return folder / "out"


@pytest.fixture
def lines(shapes, tmp_path):
    shapebeam.export(shapes, tmp_path / "all.csv")
    return list(csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text("utf-8-sig"))))


@pytest.fixture
def changes(shapes, tmp_path):
    def of(lines, encoding="utf-8"):
        with (tmp_path / "saved.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
            csv.writer(file).writerows([lines[0].keys(), *(line.values() for line in lines)])
        return list(changes_in_sheet(Collection(shapes), str(tmp_path / "saved.csv")).changes.values())

    return of


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("123456789012345678", "1.23457E+17"),
        ("123456789012345678", "123456789012345000"),
        ("007", "7"),
        ("1.50", "1,5"),
        ("7", "7.0"),
        ("50%", "0.5"),
        ("3-4", "04-Mar"),
        ("1.5", "01. Mai"),
        ("1998-03-02", "3/2/98"),
        ("02/03/1998", "1998-03-02"),
        ("1998-03-02", "2 Mar 1998"),
        ("1998-03-02", "35856"),
        ("12000", "12,000"),
        ("9:30", "09:30:00"),
        ("true", "TRUE"),
    ],
)
def test_what_a_spreadsheet_does_to_a_cell_is_no_change(value, cell):
    assert is_same(value, cell)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("123456789012345678", "123456789012345679"),
        ("1.5", "15"),
        ("jug", "Jug"),
        ("7", "007"),
        ("1.1", "1.10"),
        ("1998-03-02", "1898-03-02"),
        ("1998.3.2", "1998.2.3"),
        ("1920-30", "1925-03-04"),
    ],
)
def test_what_only_a_person_does_is_a_change(value, cell):
    assert not is_same(value, cell)


def test_a_field_that_is_called_much_like_our_column_comes_back_from_a_workbook(shapes, tmp_path):
    shapebeam.export(shapes, tmp_path / "all.xlsx")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    next(cell for cell in book.active[2] if cell.value == "Wine jug").value = "Ewer"
    book.save(tmp_path / "all.xlsx")
    found = changes_in_sheet(Collection(shapes), str(tmp_path / "all.xlsx"))
    assert list(found.changes.values()) == [Change(fields={"Object name": "Ewer"})]


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "ascii"])
def test_letters_that_an_old_encoding_has_lost_are_not_recorded(encoding, lines, changes):
    with pytest.raises(ShapebeamError, match=r"'Łódź' has become .* CSV UTF-8"):
        changes(lines, encoding)


def test_a_sheet_that_was_sorted_without_its_hidden_column_is_refused(lines, changes):
    lines[0]["as_exported"], lines[1]["as_exported"] = lines[1]["as_exported"], lines[0]["as_exported"]
    with pytest.raises(ShapebeamError, match="sort all the columns"):
        changes(lines)


def test_headings_that_were_made_prettier_are_no_new_fields(lines, changes):
    pretty = {"as_exported": "As Exported", "shape_area": "Shape Area"}
    assert changes([{pretty.get(name, name): cell for name, cell in line.items()} for line in lines]) == []


def test_a_sheet_of_ones_own_is_read_as_a_catalogue_would_be(changes):
    assert changes([{"Filename": "0.png", "Class": "ewer"}]) == [Change(label="ewer")]
    with pytest.raises(ShapebeamError, match=r"fields\.unit"):
        changes([{"file": "0.png", "unit": "layer 4"}])
