"""Shapes from memory in a user's own Beam pipeline."""

import json
import pickle
from dataclasses import replace

import apache_beam as beam
import numpy as np
import pyarrow.compute as pc
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from helpers import blob, extracted, features, mask_of, png

import shapebeam
from shapebeam import transforms as t
from shapebeam.generated import generate
from shapebeam.stages.rows import filtered, plain_rows

MASK = mask_of(generate(2, 0), 100, 8) > 0


def pipeline():
    return beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([]))


def without_c(batch):
    return replace(batch, table=batch.table.filter(pc.field("member") != "c"))


def test_elements_become_plain_rows_and_filters_keep_the_stages_in_step(tmp_path):
    elements = [
        ("dropped/a.png", png(0)),
        ("b", png(3)),
        ("c", png(4)),
        ("vase/d.png", png(1)),
        (7, MASK, {"label": "jug", "depth": 3}),
        ("outline", blob()),
        ("junk", b"\0?"),
        ("path", "a.png"),
    ]
    with pipeline() as p:
        (
            p
            | beam.Create(elements)
            | t.BatchInputs()
            | beam.Map(lambda batch: pickle.loads(pickle.dumps(batch)))  # As between machines.
            | t.ExtractSilhouettes()
            | "by expression" >> t.FilterShapes(pc.field("member") != "dropped/a.png")
            | t.DescribeShapes()
            | t.AugmentRotations()
            | "by function" >> t.FilterShapes(lambda row: row["member"] != "b")
            | beam.Map(without_c)
            | t.RunSCN()
            | t.ToRows()
            | beam.Map(json.dumps)
            | beam.io.WriteToText(str(tmp_path / "rows"), shard_name_template="")
        )
    rows = {row["member"]: row for row in map(json.loads, (tmp_path / "rows").read_text().splitlines())}
    assert rows.keys() == {"vase/d.png", "7", "outline", "junk", "path"}
    assert len({tuple(row) for row in rows.values()}) == 1
    assert rows["vase/d.png"]["label"] == "vase"
    assert rows["7"]["label"] == "jug"
    assert rows["7"]["fields"] == {"depth": "3"}
    assert "ReadImageArchives" in rows["path"]["error"]
    good = [rows[name] for name in ("vase/d.png", "7", "outline")]
    expected = shapebeam.embed([png(1), MASK, blob()])
    np.testing.assert_allclose([row["embedding"] for row in good], expected, atol=0.005)
    np.testing.assert_allclose(shapebeam.embed(good), expected, atol=0.005)


def test_rows_from_memory_stay_in_a_collection_until_they_are_forgotten(tmp_path):
    def deliver(elements):
        with pipeline() as p:
            shapes = p | beam.Create(elements) | t.BatchInputs("crops") | t.ExtractSilhouettes()
            kept = shapes | t.FilterShapes(pc.field("method") == "mask")
            kept | t.DescribeShapes() | t.AugmentRotations() | t.RunSCN() | t.WriteFeatures(tmp_path)
        return shapebeam.commit(tmp_path)

    assert deliver([("a", png(0)), MASK, MASK.T, blob()]).skipped == {"filtered out": 1}
    assert deliver([("a", png(1), {"label": "new"}), MASK]).rows == 3
    assert features(tmp_path)["label"].dropna().tolist() == ["new"]
    report = shapebeam.reindex(tmp_path, reread=True)
    assert report.rows == 3
    assert not report.trouble
    assert shapebeam.forget(tmp_path, "memory:crops", allow_drop=True).rows == 0


def test_batches_are_bounded():
    with pipeline() as p:
        batches = p | beam.Create([b"?"] * 600) | t.BatchInputs()
        assert_that(batches | beam.Map(lambda batch: len(batch.entries)), equal_to([88, 512]))


def test_a_column_that_is_not_there_yet_is_named(pictures):
    batch = extracted(pictures / "leaf-1")
    with pytest.raises(shapebeam.UsageError, match="probability"):
        filtered(batch, pc.field("probability") > 0.5)
    with pytest.raises(shapebeam.UsageError, match="no stage so far has made the column 'embedding'"):
        next(plain_rows(batch, ["embedding"], True))
    assert not list(plain_rows(filtered(batch, lambda row: False), ["member"], True))
