import csv
import io
import json
import shutil

import openpyxl
import pandas as pd
import pytest
from helpers import blob, column, encoded, extracted, features, filled, mask_of, photo, png, specimens, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.corrections.journal import record
from shapebeam.collection.store import Store
from shapebeam.generated import generate
from shapebeam.schemas.corrections import Change

CATALOGUE = "file,find,dug,depth,formula\n0.png,007,1998-03-02,1.50,=1+1\n"


@pytest.fixture
def dig(tmp_path):
    files = {f"pots/{i}.png": png(2, i) for i in range(3)} | {"pots/twin.png": png(2, 2)}
    write(tmp_path / "in", files | {"tools/photo.png": encoded(photo(mask_of(generate(3, 0))))})
    shapebeam.ingest(tmp_path / "in", tmp_path / "out", labels=write(tmp_path, {"c.csv": CATALOGUE}) / "c.csv")
    return tmp_path


def rows_of(dig):
    return features(dig / "out").set_index("member")


def correct_by(dig, text):
    return shapebeam.correct(dig / "out", write(dig, {"own.csv": text}) / "own.csv")


def states(dig):
    return shapebeam.corrections(dig / "out")["state"].to_pylist()


def test_a_sheet_comes_back_as_a_spreadsheet_saves_it_and_only_changes_count(dig):
    shapebeam.export(dig / "out", dig / "all.csv")
    correct_by(dig, "member,label\n1.png,meanwhile\n")
    lines = list(csv.DictReader(io.StringIO((dig / "all.csv").read_text("utf-8-sig"))))
    lines[0] |= {"find": "7", "dug": "02.03.1998", "depth": "1,5", "confidence": "0", "label": "Krüge"}
    lines[3] |= {"exclude": "Yes"}
    with (dig / "saved.csv").open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, [*lines[0], "remark"], delimiter=";")
        writer.writeheader()
        writer.writerows([*lines[:2], lines[2] | {"remark": "chipped"}, *lines[3:]][::-1])
    assert shapebeam.correct(dig / "out", dig / "saved.csv").shapes == 3
    changes = shapebeam.corrections(dig / "out")["change"].to_pylist()
    assert sorted(changes) == ["excluded", "label = Krüge", "label = meanwhile", "remark = chipped"]
    assert rows_of(dig)["label"].tolist() == ["Krüge", "meanwhile", "pots", "tools"]
    assert shapebeam.correct(dig / "out", dig / "saved.csv").edit is None
    with pytest.raises(ShapebeamError, match="exists"):
        shapebeam.export(dig / "out", dig / "all.csv")


def test_a_workbook_holds_text_as_text_and_comes_back(dig):
    shapebeam.export(dig / "out", dig / "all.xlsx", where="label=POTS")
    book = openpyxl.load_workbook(dig / "all.xlsx")
    cells = dict(zip([cell.value for cell in book.active[1]], book.active[2], strict=True))
    assert (cells["formula"].value, cells["formula"].data_type, book.active.max_row) == ("=1+1", "s", 5)
    cells["find"].value = None
    book.save(dig / "all.xlsx")
    shapebeam.correct(dig / "out", dig / "all.xlsx")
    assert shapebeam.corrections(dig / "out")["change"].to_pylist() == ["no find"]


def test_corrections_outlast_renames_rereading_and_a_new_recipe_and_can_be_undone(dig):
    before, mended = rows_of(dig), filled(blob(100, 100, 60), size=(200, 200))
    first = correct_by(dig, "member,label,exclude\n0.png,jug,\ntwin.png,,x\n").edit
    second = shapebeam.correct(dig / "out", write(dig / "masks", {"photo.png": encoded(mended)})).edit
    (dig / "in/pots").rename(dig / "in/vases")
    shapebeam.reindex(dig / "out")
    shapebeam.move(dig / "out", dig / "in", (dig / "in").rename(dig / "there"))
    shapebeam.reindex(dig / "out", reread=True, views=12)
    now = rows_of(dig)
    assert now["label"].tolist() == ["tools", "jug", "vases", "vases"]
    assert now["shape_area"]["tools/photo.png"] == pytest.approx((mended > 0).sum(), rel=0.02)
    assert shapebeam.search(dig / "out", mended)[0].hits[0].score > 0.99
    assert shapebeam.verify(dig / "out") == []

    shutil.rmtree(dig / "there")
    assert set(shapebeam.corrections(dig / "out", undo=[first, second])["state"].to_pylist()) == {"undone"}
    now = rows_of(dig)
    assert now["label"].tolist() == ["tools", *["vases"] * 4]
    assert sorted(now["shape_area"]) == sorted(before["shape_area"])
    assert shapebeam.search(dig / "out", "twin.png")[0].hits[1].score > 0.999
    assert shapebeam.verify(dig / "out") == []


def test_a_changed_picture_is_reported_and_a_twin_inherits_nothing(dig, cli):
    correct_by(dig, "member,label,exclude\n1.png,jug,\ntwin.png,,yes\n")
    (dig / "in/pots/twin.png").unlink()
    write(dig / "in", {"pots/1.png": png(5)})
    assert "picture changed 1" in cli("reindex", dig / "out").err
    assert states(dig) == ["picture changed", "shape missing"]
    assert rows_of(dig)["label"].tolist() == ["pots", "pots", "pots", "tools"]
    write(dig / "in", {"pots/1.png": png(2, 1)})
    assert shapebeam.reindex(dig / "out").labels.counts["jug"] == 1


def test_a_new_catalogue_lies_beneath_the_corrections(dig):
    edit = correct_by(dig, "member,label\n0.png,jug\n").edit
    write(dig, {"c.csv": "file,label,site\n0.png,cup,north\n"})
    shapebeam.reindex(dig / "out")
    assert rows_of(dig).loc["pots/0.png", ["label", "fields"]].tolist() == ["jug", [("site", "north")]]
    shapebeam.corrections(dig / "out", undo=edit)
    assert rows_of(dig)["label"]["pots/0.png"] == "cup"


def test_an_edit_that_was_never_committed_goes_with_the_next_run(dig):
    record(Store.at(dig / "out"), {int(rows_of(dig)["id"]["pots/0.png"]): Change(label="jug")})
    assert shapebeam.status(dig / "out").waiting_edits == 1
    assert shapebeam.reindex(dig / "out").labels.counts["jug"] == 1
    assert shapebeam.status(dig / "out").waiting_edits == 0
    assert shapebeam.reindex(dig / "out").outcome == "unchanged"


def test_of_the_masks_from_segment_only_the_edited_count(dig):
    shapebeam.segment(dig / "in", dig / "masks")
    write(dig / "masks", {"pots/1.png": png(5)})
    assert shapebeam.correct(dig / "out", dig / "masks").shapes == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\n1.23E+18,jug\n", "rounded"),
        ("member,exclude\n0.png,perhaps\n", "yes or no"),
        ("member,label\n0.png,jug\n0.png,cup\n", "disagree"),
        ("member,label\nlost.png,jug\n", "no shape was found"),
        ("label,site\njug,north\n", "no column id"),
    ],
)
def test_an_unclear_sheet_records_nothing(text, cause, collection, tmp_path):
    with pytest.raises(ShapebeamError, match=cause):
        shapebeam.correct(collection, write(tmp_path, {"a.csv": text.replace("0.png", "beast-0/0.png")}) / "a.csv")
    assert len(shapebeam.corrections(collection)) == 0


def test_exported_shapes_read_back(collection, pictures, tmp_path):
    areas = pytest.approx(features(collection).query("label == 'leaf-1'")["shape_area"].tolist(), rel=0.02)
    for name, form in (("a.json", None), ("a.tps", None), ("a.csv", "points"), ("a.parquet", None)):
        assert shapebeam.export(collection, tmp_path / name, format=form, where="label=leaf-1") == 8
    assert column(extracted(pictures, masks=tmp_path / "a.json"), "shape_area") == areas
    assert column(extracted(tmp_path / "a.tps"), "shape_area") == areas
    assert column(extracted(tmp_path / "a.csv"), "label") == ["leaf-1"] * 8
    assert pd.read_parquet(tmp_path / "a.parquet")["shape_area"].tolist() == areas
    assert json.loads((tmp_path / "a.json").read_text())["categories"] == [{"id": 1, "name": "leaf-1"}]


def test_review_puts_a_wrong_label_and_a_stranger_first_and_classify_takes_a_collection(tmp_path):
    files = specimens([0, 1, 2], range(8)) | {"beast-0/misplaced.png": png(2, 9), "other/stranger.png": png(4)}
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out")
    first, second = shapebeam.review(tmp_path / "out").to_pylist()[:2]
    assert (first["member"], first["suggestion"]) == ("beast-0/misplaced.png", "vessel-2")
    assert (second["member"], second["reason"]) == ("other/stranger.png", "unlike any other")

    shapebeam.train(tmp_path / "out", tmp_path / "model")
    shutil.rmtree(tmp_path / "in")
    shapebeam.classify(tmp_path / "model", tmp_path / "out", out=tmp_path / "labels.csv")
    assert pd.read_csv(tmp_path / "labels.csv").set_index("member")["label"]["leaf-1/3.png"] == "leaf-1"


@pytest.mark.parametrize("where", ["label=leaf-1, length>=20", "Label = 'Leaf-1' ", "label==leaf-1; length=>20"])
def test_conditions_as_people_type_them(where, collection):
    assert len(shapebeam.search(collection, "leaf-1/0.png", k=20, where=[where, "confidence<=1.0"])[0].hits) == 8


@pytest.mark.parametrize(
    ("where", "hint"),
    [("label=laef-1", "did you mean 'leaf-1'"), ("length>900", "it runs from"), ("label=", "every shape has")],
)
def test_no_hits_come_with_the_reason(where, hint, collection, cli):
    assert hint in cli("search", collection, "leaf-1/0.png", "--where", where).out
