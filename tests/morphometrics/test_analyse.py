import inspect
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pypdfium2
import pytest
from bs4 import BeautifulSoup
from helpers import extracted, write

import shapebeam
from benchmarks.populations import points, tps
from shapebeam.base.storage import Folder
from shapebeam.cli import analysing
from shapebeam.morphometrics.figures.morphospace import Colouring, morphospace
from shapebeam.morphometrics.figures.style import files_of, styled
from shapebeam.morphometrics.folder import earlier_files, start_afresh
from shapebeam.morphometrics.procrustes import Components

SITES = ["_north $a^$", "=1+1", "<script>south"]


@pytest.fixture(scope="module")
def finds(tmp_path_factory):
    """Eight finds from each of three sites, of which the last has wider ones. Each find was drawn three times."""
    folder, generator = tmp_path_factory.mktemp("finds"), np.random.default_rng(0)
    outlines, rows = {}, []
    for find in range(24):
        outline, mass = points(generator, width=0.1 * (find >= 16), hook=0.05), generator.uniform(1, 9)
        for view in range(3):
            outlines[f"f{find}v{view}"] = (outline + generator.normal(0, 0.1, outline.shape)) * mass
            few = "rare" if find == 0 else "" if find == 1 else "ab"[find % 2]
            rows.append((f"f{find}v{view}", SITES[find // 8], f"LM={find}", view, mass, "ab"[find % 2], few))
    catalogue = pd.DataFrame(rows, columns=["file", "site", "find", "view", "mass", "toss", "few"]).to_csv(index=False)
    write(folder, {"finds.tps": tps(outlines), "finds.csv": catalogue})
    shapebeam.ingest(folder / "finds.tps", folder / "shapes", labels=folder / "finds.csv", scale="0.1mm", views=1)
    return folder / "shapes"


@pytest.fixture(scope="module")
def written(finds):
    out = finds.parent / "report"
    return out, shapebeam.analyse(finds, out, by="site", group="find", components=[(1, 3)])


def test_it_finds_the_site_that_differs(written):
    _, found = written
    assert found.tests["p"][0].as_py() == 0.001
    differing = [pair for pair in found.pairs.to_pylist() if pair["p_adjusted"] <= 0.05]
    assert [SITES[2] in (pair["first"], pair["second"]) for pair in differing] == [True, True]
    widths = dict(zip(found.groups["group"].to_pylist(), np.ptp(found.means[..., 0], axis=1), strict=True))
    assert max(widths, key=widths.get) == SITES[2]
    assert found.means[0, 0, 1] == found.means[0, :, 1].max()  # The tip is still up.
    assert "999 permutations" in found.methods


def test_views_of_one_find_count_once(finds, written):
    each_view, each_find = (shapebeam.analyse(finds, by="toss", group=group).tests for group in (None, "find"))
    assert each_view["residual_df"][0].as_py() == 70
    assert each_find["residual_df"][0].as_py() == 22
    assert each_view["p"][0].as_py() < each_find["p"][0].as_py()
    assert written[1].repeatability > 0.95


def test_the_files_hold_the_same_outlines_and_scores(written):
    out, found = written
    scores, outlines = pd.read_csv(out / "scores.csv"), pd.read_csv(out / "outlines.csv", index_col="specimen")
    np.testing.assert_allclose(outlines, found.outlines.reshape(24, -1), atol=1e-6)
    assert outlines.index.tolist() == scores["specimen"].tolist()
    assert scores["pc1"].var() == pytest.approx(found.components["variance"][0].as_py(), rel=1e-4)
    read = extracted(out / "outlines.tps")
    assert read.table["object_name"].to_pylist() == scores["specimen"].tolist()
    np.testing.assert_allclose(np.ptp(read.shapes[5][0], axis=0), np.ptp(found.outlines[5], axis=0), atol=1e-5)


def test_names_stay_text(written):
    out, _ = written
    texts = list(ElementTree.parse(out / "figures/morphospace-1-3.svg").getroot().itertext())
    assert set(SITES) <= set(texts)
    pdf = pypdfium2.PdfDocument(out / "figures/morphospace-1-3.pdf")
    assert SITES[0] in pdf[0].get_textpage().get_text_range()
    page = BeautifulSoup((out / "report.html").read_text(), "html.parser")
    assert not page.find("script")
    assert len(page.find_all("figure")) == 9
    assert all((out / link["href"]).exists() for link in page.find_all("a", href=True))
    assert "'=1+1" in pd.read_csv(out / "groups.csv")["group"].tolist()


def test_the_morphospace_has_equal_axes_and_colours_numbers_by_a_scale(written):
    outlines = written[1].outlines.view(complex)[..., 0]
    components = Components.fit(outlines)
    colours = Colouring.by_field("depth", pa.chunked_array([[None, *map(str, range(23))]]))
    with styled():
        figure = morphospace(components, components.scores(outlines), (0, 2), colours, hulls=True)
        files_of(figure, ["name"] * 24)
    axes, scale = figure.axes
    assert scale.get_ylim() == (0, 22)
    assert np.diff(axes.get_xticks())[0] == pytest.approx(np.diff(axes.get_yticks())[0])
    assert axes.get_aspect() == 1


def test_a_rerun_clears_its_own_files_and_no_others(finds, tmp_path):
    out = write(tmp_path, {".shapebeam/analyse": "", ".shapebeam/analyse-files": "old.csv", "old.csv": ""})
    write(out, {"scores.csv": "mine"})
    with pytest.raises(shapebeam.ShapebeamError, match=r"scores\.csv exists and is not shapebeam's"):
        shapebeam.analyse(finds, out, by="toss", colour="mass", size="mass", hulls=False)
    (out / "scores.csv").rename(out / "mine.csv")
    start_afresh(Folder(str(out)), earlier_files(Folder(str(out)), ["scores.csv"]), ["scores.csv"])
    assert [path.name for path in out.glob("*.csv")] == ["mine.csv"]


def test_a_lean_to_one_side_shows_until_half_are_mirrored(finds):
    as_drawn = shapebeam.analyse(finds, by="site", group="find")
    mirrored = shapebeam.analyse(finds, by="site", group="find", mirror="toss=a", symmetric=True)
    assert as_drawn.tests.to_pylist()[-1]["p"] <= 0.05 < mirrored.tests.to_pylist()[-1]["p"]
    assert "36 of 72 were mirrored" in str(mirrored.alignment)
    widths = np.abs(mirrored.outlines[..., 0] + 1j * mirrored.outlines[..., 1])
    np.testing.assert_allclose(widths[:, 1:], widths[:, :0:-1], atol=1e-12)


def test_the_command_says_what_it_left_out(finds, cli):
    result = json.loads(cli("analyse", finds, "--by", "few", "--group", "find", "--json").out)
    assert [group["specimens"] for group in result["groups"]] == [11, 11]
    assert result["notes"][:2] == [
        "Shapes without few are left out: 3.",
        "Groups of fewer than 3 specimens are left out: rare.",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "sight"}, "did you mean 'site'"),
        ({"by": "find", "group": "find"}, "find gives 0"),
        ({"by": "view", "group": "find"}, "must have one value of --by"),
        ({"size": "toss"}, "holds none"),
        ({"where": "toss=c"}, "no shape has toss=c"),
        ({"mirror": "left"}, "--mirror is"),
        ({"components": (2, 2)}, "two different numbers"),
        ({"components": "1,999"}, "have only"),
        ({"permutations": 0}, "--permutations"),
    ],
)
def test_bad_settings_are_explained(finds, options, message):
    with pytest.raises(shapebeam.ShapebeamError, match=message):
        shapebeam.analyse(finds, **{"by": "site"} | options)


@pytest.mark.parametrize("name", ["analyse", "cluster"])
def test_every_option_is_a_keyword(name):
    options = {option.name for option in getattr(analysing, name).params} - {"as_json"}
    assert options == set(inspect.signature(getattr(shapebeam, name)).parameters) - {"progress"}
