"""Files of many specimens, with the slips that digitising leaves."""

import numpy as np
import pytest
import roifile
from helpers import area_of, blob, column, extracted, extracted_file, features, reasons, tar_of, write, zip_of
from hypothesis import given
from hypothesis import strategies as st

import shapebeam
from shapebeam.outlines import read_outlines
from shapebeam.outlines.curves import first_round

SPECIMENS = [blob(lobes=lobes, count=20) for lobes in (2, 3, 4)]
STRAYS = {"remark": (4, "torn"), "typo": (1, "oka"), "no species": (1, ""), "no id": (0, ""), "bad id": (0, "laef")}
AREAS = list(map(area_of, SPECIMENS))


def text_of(points, between=" "):
    return "".join(f"{x}{between}{y}\n" for x, y in points)


def tps(specimens=SPECIMENS, keys="ID=leaf{}\n"):
    return "".join(f"LM={len(points)}\n{text_of(points)}{keys.format(i)}" for i, points in enumerate(specimens))


def long_rows():
    return [[f"leaf{i}", "oak", x, y, ""] for i, points in enumerate(SPECIMENS) for x, y in points]


def long_table(rows, header="id,species,x,y,remark"):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def areas_in(text, suffix="csv"):
    return [area_of(outline.shape(None)[0]) for outline in read_outlines(text.encode(), suffix)]


@pytest.mark.parametrize("form", ["tps", "csv"])
@pytest.mark.parametrize("at", [20, 27, 39])
@pytest.mark.parametrize("point", [(-1, -1), ("-1.00000",) * 2, (-999, -999), ("NA", "NA"), ("nan", 5), (3, "x4")])
def test_a_missing_point_costs_its_specimen_and_no_other(form, at, point, tmp_path):
    rows = long_rows()
    rows[at][2:4] = point
    specimens = [[row[2:4] for row in rows[start : start + 20]] for start in (0, 20, 40)]
    batch = extracted_file(tmp_path, f"a.{form}", tps(specimens) if form == "tps" else long_table(rows))
    assert column(batch, "shape_area") == pytest.approx(AREAS[::2], rel=1e-4)
    assert column(batch, "object") == [0, 2]
    assert [reason[:20] for reason in reasons(batch)] == ["outline leaf1: line "]


def test_a_point_at_minus_one_is_real_among_centred_coordinates():
    assert areas_in("x,y\n-1,-1\n1,-1\n1,1\n-1,1\n") == [4]


@pytest.mark.parametrize("keys", ["", "ID=\nIMAGE=\nSCALE=\nCOMMENT=\n", "CURVES=0\nOUTLINES=0\n\nend of record\n"])
def test_optional_keys_of_tps_may_be_empty_or_absent(keys):
    assert areas_in(tps(keys=keys), "tps") == pytest.approx(AREAS, rel=1e-4)


@pytest.mark.parametrize("damage", ["LM=21", "LM=nineteen", "LM3=20"])
def test_a_wrong_count_costs_one_specimen(damage, tmp_path):
    batch = extracted_file(tmp_path, "a.tps", tps().replace("LM=20", damage, 1))
    assert column(batch, "object_name") == ["leaf1", "leaf2"]
    assert reasons(batch)[0].startswith("outline leaf0: line 1")


@given(st.permutations(range(4)), st.lists(st.booleans(), min_size=4, max_size=4))
def test_curves_are_joined_in_any_order_and_direction(order, backwards):
    curves = [np.split(blob(), [10, 25, 47])[i][:: -1 if back else 1] for i, back in zip(order, backwards, strict=True)]
    text = "LM=1\n-1 -1\nCURVES=4\n" + "".join(f"POINTS={len(curve)}\n{text_of(curve)}" for curve in curves)
    assert areas_in(text, "tps") == pytest.approx([area_of(blob())], rel=1e-4)


def test_a_midrib_is_not_joined_to_a_closed_curve():
    text = f"LM=0\nCURVES=2\nPOINTS=60\n{text_of(blob())}POINTS=3\n150 150\n200 150\n250 150\n"
    assert areas_in(text, "tps") == pytest.approx([area_of(blob())], rel=1e-4)


@given(st.integers(0, 60), st.integers(0, 59), st.sampled_from([0, 0.4]), st.booleans())
def test_an_outline_is_cut_where_it_passes_its_start(extra, start, tremor, is_numbered):
    points = np.roll(blob(), start, 0)
    again = points[:extra] + (0 if is_numbered else tremor) * np.random.default_rng(start).normal(size=(extra, 2))
    numbered = [f"{i % 60},{x:.2f},{y:.2f}\n" for i, (x, y) in enumerate([*points, *again])]
    text = "point,x,y\n" + "".join(numbered) if is_numbered else text_of([*points, *again.round(2)])
    (outline,) = read_outlines(text.encode(), "csv")
    (ring,) = outline.shape(None)
    assert len(ring) <= 61
    assert area_of(ring) == pytest.approx(area_of(points), rel=0.003)


@pytest.mark.parametrize("start", range(0, 44, 3))
def test_a_thin_stalk_is_not_taken_for_a_second_pass(start):
    stalk = np.arange(280, 380, 10.0)
    points = np.r_[blob(count=24)[1:], np.c_[stalk, 0 * stalk + 149.5], np.c_[stalk[::-1], 0 * stalk + 150.5]]
    assert first_round(np.roll(points, start, 0)) == len(points)


@given(st.sampled_from([0, 7, 19, 20, 33, 40, 59]), st.sampled_from([*STRAYS, "beyond", "own line"]))
def test_a_stray_cell_splits_no_outline(at, kind):
    rows = long_rows()
    if kind == "own line":
        rows.insert(at, ["", "", "", "", "checked twice"])
    elif kind == "beyond":
        rows[at] += ["", "check"]
    else:
        place, value = STRAYS[kind]
        rows[at][place] = value
    outlines = read_outlines(long_table(rows).encode(), "csv")
    assert [len(outline.rings[0]) for outline in outlines] == [20, 20, 20]
    assert [(outline.name, outline.notes["species"]) for outline in outlines] == [(f"leaf{i}", "oak") for i in range(3)]


def test_ids_on_first_lines_only():
    sparse = [[row[0] if i % 20 == 0 else "", *row[1:]] for i, row in enumerate(long_rows())]
    assert areas_in(long_table(sparse)) == pytest.approx(AREAS, rel=1e-4)


def test_two_views_of_one_specimen_are_two_outlines():
    rows = [["leaf", ("top", "side", "end")[i // 20], *row[2:4]] for i, row in enumerate(long_rows())]
    outlines = read_outlines(long_table(rows, "id,view,x,y").encode(), "csv")
    assert [outline.name for outline in outlines] == ["leaf top", "leaf side", "leaf end"]


def test_a_wide_table_has_an_outline_on_each_line(tmp_path):
    header = "specimen," + ",".join(f"{axis}{i}" for i in range(1, 21) for axis in "XY")
    batch = extracted_file(
        tmp_path, "a.csv", long_table([[f"s{i}", *p.ravel()] for i, p in enumerate(SPECIMENS)], header)
    )
    assert column(batch, "shape_area") == pytest.approx(AREAS, rel=1e-4)
    assert column(batch, "object_name") == ["s0", "s1", "s2"]


@pytest.mark.parametrize("lines", [4, 40])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        (" ,Area,Mean,X,Y", "{i},{a},{b},{x},{y}"),
        ("id,label,x,y", "F{i},kind{k},{x},{y}"),
        ("object_id,site,object_x,object_y,weight", "dig_{i},north,{x},{y},{a}"),
        ("name\tkind\tlink\tarea\tmean", "v{i}\tfish egg\t\t{a}\t{b}"),
        ("", "{k} 0.{i} {x} {y} {a} {b}"),
    ],
)
def test_a_table_of_objects_is_skipped(header, template, lines, tmp_path):
    values = np.random.default_rng(0).uniform(1, 500, (lines, 4)).round(2)
    rows = [[template.format(i=i + 1, k=i % 3, x=x, y=y, a=a, b=b)] for i, (x, y, a, b) in enumerate(values)]
    batch = extracted(write(tmp_path, {"results.csv": long_table(rows, header)}))
    assert (len(batch.table), batch.failures) == (0, ())


def test_imagej_selections_are_outlines(tmp_path):
    def roi(kind, name, points=SPECIMENS[0], **more):
        made = roifile.ImagejRoi.frompoints(points, name=name)
        made.roitype = roifile.ROI_TYPE[kind]
        vars(made).update(more)
        return made.tobytes()

    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=10, right=50, bottom=30).tobytes()
    files = {"a.roi": roi("POLYGON", "cell"), "b.roi": oval, "c.roi": roi("POINT", "marks")}
    files["d.roi"] = roi("POLYLINE", "ruler", SPECIMENS[0][:9])
    batch = extracted_file(tmp_path, "RoiSet.zip", zip_of(files))
    assert column(batch, "shape_area") == pytest.approx([AREAS[0], 200 * np.pi], rel=0.002)
    assert column(batch, "object_name")[0] == "cell"
    assert [failure.member for failure in batch.failures] == ["c.roi", "d.roi"]


def test_an_outline_goes_by_its_own_id(tmp_path, cli):
    source, out = write(tmp_path, {"all.csv": long_table(long_rows())}) / "all.csv", tmp_path / "out"
    assert shapebeam.ingest(source, out, label_column="Species").labels.counts == {"oak": 3}
    for query in ("leaf1", "all.csv, leaf1", "all.csv, object 1"):
        (answer,) = shapebeam.search(out, query)
        assert (answer.hits[0].object_name, answer.hits[0].object) == ("leaf1", 1)
    assert "all.csv, leaf2" in cli("search", out, "leaf1").out
    with pytest.raises(shapebeam.ShapebeamError, match="has the column 'genus'"):
        shapebeam.ingest(source, out, label_column="genus")


def test_a_large_file_is_computed_in_parts_and_stays_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.stages.batch._MOST_ROWS", 4)
    monkeypatch.setattr("shapebeam.stages.write._PART_ROWS", 3)
    text, source, out = tps([blob(lobes=2 + i) for i in range(8)]).encode(), tmp_path / "in", tmp_path / "out"
    assert shapebeam.ingest(write(source, {"a.tps": text}), out).written == 8
    assert len(list((out / "features").glob("*.parquet"))) == 3
    assert shapebeam.search(out, "leaf7")[0].hits[0].object == 7

    (source / "a.tps").rename(source / "b.tps")
    assert shapebeam.reindex(out).reused == 8

    cut_short = tar_of({"c.tps": text + b"\n", "d.png": bytes(9000)})[:-12_000]
    write(source, {"more.tar": cut_short})
    assert shapebeam.reindex(out).failed == {"damaged_archive": 1}
    assert features(out).groupby("member")["embedding"].count().to_dict() == {"b.tps": 8, "more.tar/c.tps": 8}


@pytest.mark.parametrize(("damage", "read"), [("", 2), ("LM 20\n", 2), ("LM=20\n", 3)])
def test_a_specimen_without_its_first_line_gives_its_id_to_no_other(damage, read, tmp_path):
    between = "" if read == 3 else "\n"
    batch = extracted_file(tmp_path, "a.tps", tps().replace("leaf0\nLM=20\n", f"leaf0{between}{damage}"))
    assert column(batch, "object_name")[0] == "leaf0"
    assert (len(batch.table), len(batch.failures)) == (read, 3 - read)


@pytest.mark.parametrize("header", ["id,side,x,y", "plant,leaf,x,y", "cell_id,t,x,y"])
def test_two_columns_may_tell_outlines_apart(header):
    rows = [[i, j, x, y] for i in (1, 2) for j in (1, 2) for x, y in SPECIMENS[j]]
    assert areas_in(long_table(rows, header)) == pytest.approx(AREAS[1:] * 2, rel=1e-4)


@pytest.mark.parametrize(
    ("header", "values"), [("half", ["upper"] * 10 + ["lower"] * 10), ("landmark_name", "abcdefghijklmnopqrst")]
)
def test_a_column_about_the_points_splits_no_outline(header, values):
    rows = [[row[0], values[i % 20], *row[2:4]] for i, row in enumerate(long_rows())]
    assert areas_in(long_table(rows, f"specimen,{header},x,y")) == pytest.approx(AREAS, rel=1e-4)


def test_outlines_side_by_side_or_between_empty_lines():
    outlines = [blob(lobes=2), blob(500, lobes=3), blob(900, lobes=4)]
    expected = pytest.approx(list(map(area_of, outlines)), rel=1e-4)
    assert areas_in(long_table(np.hstack(outlines), "A.x,A.y,B.x,B.y,C.x,C.y")) == expected
    assert areas_in("\n".join(map(text_of, outlines))) == expected
    assert len(areas_in("\n".join(map(text_of, np.split(outlines[0], 2))))) == 1
