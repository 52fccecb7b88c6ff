import pandas as pd
import pytest
from helpers import extracted, features, png, write

import shapebeam
from shapebeam import ShapebeamError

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
