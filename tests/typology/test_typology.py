from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import extracted, overlap_fitted, specimens, write

import shapebeam
from shapebeam.typology.sorting import sort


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
    assert len(ElementTree.parse(tmp_path / "types/morphospace.svg").findall(".//{*}a/{*}title")) == 30
    assert result.groups["distinct"].to_pylist() == [True] * 3
    assert result.verdict.startswith("The 3 groups are distinct")


def cloud(count, kind="normal"):
    return getattr(np.random.default_rng(0), kind)(size=(count, 10)) / np.arange(1, 11)


@pytest.mark.parametrize("kind", ["normal", "random", "exponential"])
def test_one_cloud_has_no_groups(kind):
    found = sort(cloud(300, kind), None)
    assert not found.numbers.any()
    assert found.verdict.startswith("No distinct groups")


def test_a_cloud_that_is_cut_up_says_so():
    found = sort(np.random.default_rng(0).normal(size=(300, 4)), 3)
    assert "slices of one continuous range" in found.verdict
    assert np.mean(found.measures["stability"]) < 0.75


def test_a_small_group_is_found_beside_a_long_cloud():
    points = cloud(400)
    points[:25] = points[:25] / 5 + 3 * np.eye(10)[2]
    found = sort(points, None)
    assert found.numbers.tolist() == [1] * 25 + [0] * 375
    assert min(found.measures["stability"].to_pylist()) > 0.9
