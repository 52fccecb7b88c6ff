from xml.etree import ElementTree

import pandas as pd
from helpers import extracted, overlap_fitted, specimens, write

import shapebeam


def test_a_typology_finds_the_species_and_their_mean_outlines(tmp_path):
    files = {name.replace("/", "="): data for name, data in specimens([2, 3, 6], range(10)).items()}
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out", pattern="(?P<kind>.+)=(?P<rest>.+)")
    result = shapebeam.cluster(tmp_path / "out", tmp_path / "types")
    rows = pd.read_csv(tmp_path / "types/shapes.csv")
    assert rows.groupby("group")["kind"].nunique().tolist() == [1, 1, 1]
    assert rows["pc1"].var() > rows["pc2"].var() > rows["pc10"].var()
    for typical, mean in zip(result.groups.to_pylist(), result.means, strict=True):
        assert typical["member"] == rows["member"][rows[rows["group"] == typical["group"]]["distance"].idxmin()]
        assert len(mean[0]) == 128
    saved = extracted(tmp_path / "types/means.csv", y_up=True).shapes
    assert min(map(overlap_fitted, saved, result.means)) > 0.99
    assert len(ElementTree.parse(tmp_path / "types/morphospace.svg").findall("{*}circle")) == 30
