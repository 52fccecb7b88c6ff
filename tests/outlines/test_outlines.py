import numpy as np
import pytest
from helpers import extracted, extracted_file, write

POINTS = [(0, 0), (40.5, 0), (40.5, 10.25), (20, 30), (0, 10.25)]
AREA = 40.5 * 10.25 + 40.5 * 19.75 / 2


def lines(template, points=POINTS):
    return "".join(template.format(x=x, y=y, i=i + 1) + "\n" for i, (x, y) in enumerate(points))


SAME = {
    "plain": "x,y\n" + lines("{x},{y}"),
    "no header": lines("{x},{y}"),
    "spaces": lines("  {x}   {y} "),
    "tabs": "X\tY\n" + lines("{x}\t{y}"),
    "padded": "x, y\n" + lines("{x}, {y}"),
    "quoted": '"x","y"\n' + lines('"{x}","{y}"'),
    "decimal commas": "x;y\r\n" + lines("{x};{y}").replace(".", ",") + ";\n",
    "quoted decimal commas": "x,y\n" + lines('"{x}","{y}"').replace(".", ","),
    "declared separator": "sep=;\nx;y\n" + lines("{x};{y}"),
    "title": "Arrowhead 12, drawn 1998\n\nx (mm),y (mm)\n" + lines("{x},{y}\n") + "Source: museum\n",
    "units": "x,y\nmm,mm\n" + lines("{x},{y}"),
    "kinds of point": "x,y,kind\n" + lines("{x},{y},landmark\n{x},{y},slider"),
    "comment": "# x y\n" + lines("{x} {y}"),
    "swapped columns": "y,x\n" + lines("{y},{x}"),
    "pandas index": ",x,y\n" + lines("{i},{x},{y}"),
    "R table": '"x" "y"\n' + lines('"{i}" {x} {y}'),
    "R matrix": '"","V1","V2"\n' + lines('"{i}",{x},{y}'),
    "numbered, no header": lines("{i},{x},{y}"),
    "shuffled, with order": "point,x,y\n"
    + "".join(sorted(lines("{i},{x},{y}").splitlines(True), key=lambda line: line[2:])),
    "closed and repeated": "x,y\n" + lines("{x},{y}\n{x},{y}") + "0,0\n",
    "reversed": "x,y\n" + lines("{x},{y}", POINTS[::-1]),
    "exponents": lines("{x:e} {y:e}"),
    "map coordinates": "x,y\n" + lines("{x},{y}", np.add(POINTS, (512_345_678, 6_123_456))),
    "UTF-16": ("x\ty\r\n" + lines("{x}\t{y}")).encode("utf-16"),
    "Windows": ("Größe in µm\nx;y\n" + lines("{x};{y}")).encode("cp1252"),
}


@pytest.mark.parametrize("form", SAME)
def test_an_outline_however_it_is_saved(form, tmp_path):
    (row,) = extracted_file(tmp_path, "a.csv", SAME[form]).table.to_pylist()
    assert (row["shape_area"], *row["box"][2:]) == pytest.approx((AREA, 40.5, 30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n0,0\n4,0\n4,oops\n0,4\n", "line 4: 'oops' is not a number"),
        ("x,y\n0,0\n4,0\n4,4\n0,\n", "line 5 lacks a coordinate"),
        ("x,y\n0,0\n4,5,0,5\n4,4\n", "decimal commas"),
        ("x;y\n0;0\n4,5;0.5\n4;4\n", "line 3: '4,5' has a comma"),
        ("x;y\n900;800\n1.200;800\n1.200;1.100\n", "thousands or decimals"),
        ("x,y\n#DIV/0!,0\n4,0\n4,4\n0,4\n", "line 2: '#DIV/0!' is not"),
        ("x,y\n0,0\n4,0\n4,4\nn/a,4\n", "line 5 lacks a coordinate (n/a)"),
        ("x,y\n0,0\n1,1\n", "three different points"),
        ("x,y\n0,0\n1,1\n2,2\n", "no area"),
        (lines("{x},{y}", np.random.default_rng(0).random((40, 2)).round(4)), "out of order"),
        (lines("{x},{y},{y}", np.random.default_rng(0).random((9, 2)).round(4)), "no header"),
        ("file,site\na.png,north\n", "no columns of x and y"),
        ("LM=4\n0 0\n1 0\n1 1\nID=a\n", "4 points of x and y should follow"),
    ],
)
def test_a_bad_outline_names_the_cause(text, cause, tmp_path):
    (failure,) = extracted_file(tmp_path, "a.csv", text).failures
    assert cause in failure.reason


@pytest.mark.parametrize("form", ["named", "interleaved", "any name", "restarting", "no header", "closed"])
def test_a_long_table_is_never_one_polygon(form, tmp_path):
    rows = [(k, i + 1, k * x + 0.5, k * y + 0.5) for k in (1, 2, 3) for i, (x, y) in enumerate(POINTS)]
    header, template = {
        "any name": ("find,x,y\n", "F{0},{2},{3}\n"),
        "restarting": ("pt,x,y\n", "{1},{2},{3}\n"),
        "no header": ("", "{0},{1},{2},{3}\n"),
        "closed": ("x,y\n", "{2},{3}\n"),
    }.get(form, ("ID,Label,Point,X,Y\n", "{0},class {0},{1},{2},{3}\n"))
    if form == "interleaved":
        rows.sort(key=lambda row: -row[1])
    if form == "closed":
        rows = [rows[5 * k + i % 5] for k in range(3) for i in range(6)]
    table = extracted_file(tmp_path, "a.csv", header + "".join(template.format(*row) for row in rows)).table
    assert table["shape_area"].to_pylist() == pytest.approx([AREA, 4 * AREA, 9 * AREA])
    if form == "named":
        assert table.select(["label", "fields"]).to_pylist()[1] == {"label": "class 2", "fields": [("ID", "2")]}


def test_tps_points_up_and_has_its_own_scale(tmp_path):
    curve = (
        "LM=1\n5 5\nCURVES=2\nPOINTS=2\n" + lines("{x} {y}", POINTS[:2]) + "POINTS=3\n" + lines("{x} {y}", POINTS[2:])
    )
    text = f"lm=5\n{lines('{x} {y}')}ID=first\nSCALE=0,1\n\n{curve}IMAGE=b.jpg\n"
    first, second = extracted_file(tmp_path, "a.TPS", text).table.to_pylist()
    assert first["shape_area"] == pytest.approx(AREA / 100)
    assert second["box"] == first["box"]
    assert (first["box"][1], first["fields"], second["fields"]) == (-30, [("id", "first")], [("image", "b.jpg")])
    assert extracted(tmp_path / "a.TPS", y_up=False).table["box"][0].as_py()[1] == 0


def test_other_text_is_skipped_even_with_coordinates(tmp_path):
    finds = "file,x,y\n" + lines("{i}.png,{x},{y}")
    sizes = "file,width,height\n" + lines("a{i},{x},{y}")
    files = {
        "finds.csv": finds,
        "sizes.csv": sizes,
        "notes.txt": "Dug in 1998 and 1999.",
        "empty.txt": "",
        "a.csv": SAME["plain"],
    }
    batch = extracted(write(tmp_path, files))
    assert (batch.table["member"].to_pylist(), batch.failures, batch.skipped) == (["a.csv"], (), {".csv": 2, ".txt": 2})


def test_a_bad_outline_in_a_long_table_costs_the_others_nothing(tmp_path):
    batch = extracted_file(tmp_path, "a.csv", "find,x,y\n" + lines("A,{x},{y}") + "B,1,1\n" + lines("C,{x},{y}"))
    assert (len(batch.table), [failure.reason[:10] for failure in batch.failures]) == (2, ["outline B:"])
