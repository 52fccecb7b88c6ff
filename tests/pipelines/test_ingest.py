import json
import os
import subprocess
import sys

import apache_beam as beam
import duckdb
import faiss
import numpy as np
import psutil
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from helpers import (
    COMMAND,
    assert_same_rows,
    encoded,
    failures,
    features,
    own_pipeline,
    png,
    run,
    specimens,
    tar_of,
    write,
    zip_of,
)
from PIL import Image

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.store import Store
from shapebeam.descriptors import DEFAULTS
from shapebeam.pipelines.engines.in_process import InProcess
from shapebeam.pipelines.engines.on_dask import OnDask
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.options import RunOptions
from shapebeam.schemas.tables import ROWS
from shapebeam.transforms import (
    AugmentRotations,
    DescribeShapes,
    ExtractSilhouettes,
    ReadImageArchives,
    RunSCN,
    WriteFeatures,
)


def test_plain_readers_see_the_table_and_the_index(collection, pictures):
    rows = features(collection)
    assert list(rows.columns) == [*ROWS.names, *DEFAULTS, "scn", "embedding"]
    assert (len(rows), set(rows["source"]), rows["label"].nunique()) == (56, {str(pictures)}, 7)
    assert duckdb.execute(
        f"select count(distinct id), min(id) >= 0 from '{collection}/features/*.parquet'"
    ).fetchall() == [(56, True)]
    assert len(failures(collection)) == 0
    (shard,) = (collection / "index").iterdir()
    assert faiss.read_index(str(shard)).search(np.stack(rows["embedding"]), 1)[1][:, 0].tolist() == rows["id"].tolist()
    assert {path.suffix for path in collection.rglob("*.*")} == {
        ".parquet",
        ".arrow",
        ".faiss",
        ".json",
        ".safetensors",
    }


def test_bad_images_are_failure_rows_and_cost_their_batch_nothing(tmp_path, cli):
    files = {
        "a.png": png(0),
        "cut.png": png(1)[:200],
        "empty.jpg": b"",
        "blank.png": encoded(np.zeros((9, 9), np.uint8)),
    }
    result = cli("ingest", write(tmp_path, {"a.zip": zip_of(files)}) / "a.zip", "--out", tmp_path / "out")
    assert (result.code, result.out) == (0, "")
    assert "Read 4, written 1, failed 3" in result.err
    assert dict(failures(tmp_path / "out")[["member", "code"]].values) == {
        "cut.png": "damaged_image",
        "empty.jpg": "empty_file",
        "blank.png": "blank",
    }
    assert json.loads(cli("status", tmp_path / "out", "--json").out)["failed"]["blank"] == 1
    assert "empty.jpg" in cli("status", tmp_path / "out", "--failures").out


def test_a_collection_of_failures_alone_can_be_read_searched_and_filled(tmp_path):
    assert shapebeam.ingest(write(tmp_path / "in", {"a.png": b""}), tmp_path / "out").rows == 0
    assert len(features(tmp_path / "out")) == 0
    write(tmp_path / "in", {"a.png": png(0)})
    assert shapebeam.search(tmp_path / "out", tmp_path / "in")[0].hits == ()
    assert shapebeam.reindex(tmp_path / "out").rows == len(features(tmp_path / "out")) == 1
    assert shapebeam.verify(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("source", "out", "code", "words"),
    [
        ("missing", "new", 1, "no such file"),
        ("*.gif", "new", 1, "no images or outlines"),
        ("papers", "new", 1, "skipped: 1 .doc"),
        ("empty.zip", "new", 1, "no images or outlines"),
        ("a.png", "papers", 1, "not empty"),
        ("a.png", "empty.zip", 1, "is a file"),
        ("papers/a.doc", "papers", 2, "within --out"),
    ],
)
def test_wrong_places_are_one_line_errors(source, out, code, words, tmp_path, cli):
    files = {"papers/a.doc": b"mine", "empty.zip": zip_of({}), "a.png": png(0)}
    result = cli("ingest", write(tmp_path, files) / source, "--out", tmp_path / out)
    assert (result.code, result.err.count("\n"), words in result.err) == (code, 1, True)
    assert {str(p.relative_to(tmp_path)): p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()} == files


def test_its_own_output_is_never_input(tmp_path):
    write(tmp_path, {"a.png": png(0)})
    shapebeam.ingest(tmp_path, tmp_path / "out")
    report = shapebeam.ingest(tmp_path, tmp_path / "out")
    assert (report.outcome, report.skipped) == ("unchanged", {})


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """Enough for several units in each kind of archive."""
    some = list(specimens(range(7), range(3)).values())
    files = {f"{i % 7}/{i}.png": some[i % 21] for i in range(530)} | {"bad.png": b"?"}
    return write(
        tmp_path_factory.mktemp("archives"),
        {"a.tar": tar_of(files), "b.tgz": tar_of(files, "w:gz"), "c.zip": zip_of(files)},
    )


@pytest.fixture(scope="module")
def in_process(archives, tmp_path_factory):
    shapebeam.ingest(archives, out := tmp_path_factory.mktemp("in-process"), runner="local")
    return out


def test_dask_gives_the_same_rows_and_listens_on_loopback_only(archives, in_process, tmp_path):
    process = psutil.Popen(
        [*COMMAND, "ingest", archives, "--out", tmp_path, "--runner", "dask", "--workers", "2"],
        stderr=subprocess.PIPE,
        text=True,
    )
    listening, family = set(), set()
    while process.poll() is None:
        try:
            family |= set(process.children(recursive=True))
            for one in (process, *family):
                listening |= {(one.pid, *c.laddr) for c in one.net_connections() if c.status == "LISTEN"}
            process.wait(0.2)
        except psutil.Error:
            pass
    said = [line for line in process.stderr if not line.startswith("Reading: ")]
    assert said[0].startswith("Read 1,593, written 1,590, failed 3")
    assert {address for _, address, _ in listening} == {"127.0.0.1"}
    assert len(listening) == 3  # The scheduler and two workers, and so no HTTP server.
    assert not [one for one in psutil.wait_procs(family, 10)[1] if one.status() != psutil.STATUS_ZOMBIE]
    assert_same_rows(tmp_path, in_process)
    assert failures(tmp_path).equals(failures(in_process))
    assert not list((tmp_path / "store/spool").rglob("*"))


def test_a_script_without_a_main_guard_can_use_workers(pictures, tmp_path):
    script = f"import shapebeam\nprint(shapebeam.ingest({str(pictures)!r}, 'out', runner='dask', workers=1).rows)"
    assert (
        subprocess.check_output([sys.executable, write(tmp_path, {"job.py": script}) / "job.py"], cwd=tmp_path)
        == b"56\n"
    )


@pytest.mark.parametrize(("seconds", "workers", "engine"), [(1, 2, InProcess), (9, 2, OnDask), (9, 1, InProcess)])
def test_the_engine_is_chosen_by_the_work(seconds, workers, engine):
    with Runner(RunOptions(workers=workers)) as runner:
        assert type(runner.engine_for([seconds] * 3)) is engine


def test_users_pipelines_survive_the_portable_form_and_give_the_same_rows(archives, in_process, tmp_path):
    pipeline = beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([]))
    (
        pipeline
        | ReadImageArchives(archives)
        | ExtractSilhouettes()
        | DescribeShapes()
        | AugmentRotations(36)
        | RunSCN()
        | WriteFeatures(tmp_path)
    )
    beam.Pipeline.from_runner_api(pipeline.to_runner_api(), pipeline.runner, pipeline.options).run().wait_until_finish()
    assert shapebeam.commit(tmp_path).rows == 1590
    assert_same_rows(tmp_path, in_process)
    assert shapebeam.commit(tmp_path).outcome == "unchanged"
    assert shapebeam.reindex(tmp_path).reused == 1590
    assert shapebeam.verify(tmp_path) == []


def test_any_beam_runner_can_be_named(pictures, collection, tmp_path):
    shapebeam.ingest(pictures, tmp_path, runner="FnApiRunner", beam_options=["--direct_running_mode=in_memory"])
    assert_same_rows(tmp_path, collection)


def test_an_id_collision_never_overwrites_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.stages.extract.row_id", lambda *_: 7)
    shapebeam.ingest(write(tmp_path / "in", {"a.png": png(0)}), tmp_path / "out")
    shapebeam.ingest(write(tmp_path / "in", {"b.png": png(1)}), tmp_path / "out")
    assert features(tmp_path / "out")["member"].tolist() == ["a.png"]
    assert failures(tmp_path / "out")[["member", "code"]].values.tolist() == [["b.png", "id_collision"]]


def test_a_newer_format_is_refused_by_name(tmp_path):
    shapebeam.ingest(write(tmp_path / "in", {"a.png": png(0)}), tmp_path / "out")
    Store.at(tmp_path / "out").write(Store.manifest_path(2), b'{"format": 9, "novelty": 1}')
    for job in (shapebeam.status, shapebeam.reindex, shapebeam.Searcher):
        with pytest.raises(ShapebeamError, match="format 9"):
            job(tmp_path / "out")


def test_segment_mirrors_paths_and_stays_in_its_folder(tmp_path):
    files = {
        "a/x.png": png(0),
        "a/x.gif": png(1),
        "a/y.jpg": png(2),
        "../../up.png": png(3),
        "/etc/root.png": png(4),
        "=1+1.png": b"",
    }
    source = write(tmp_path / "in", {"a.tar": tar_of(files)}) / "a.tar"
    result = shapebeam.segment(source, out := tmp_path / "deep/er/out")
    written = {str(path.relative_to(out)) for path in tmp_path.rglob("*.png")}
    assert written == {"a/x.png.png", "a/x.gif.png", "a/y.png", "__/__/up.png", "etc/root.png", "_sheet.png"}
    assert (result.masks, len(result.failures)) == (5, 1)
    assert '"\'=1+1.png"' in (out / "_masks.csv").read_text()
    write(tmp_path, {"y.png": png(2)})
    assert (np.asarray(Image.open(out / "a/y.png")) != np.asarray(Image.open(tmp_path / "y.png"))).mean() < 0.005
    write(out, {"a/y.png": png(5)})
    with pytest.raises(ShapebeamError, match="is not shapebeam's"):
        shapebeam.segment(source, out)


def test_the_demo(tmp_path):
    result = run("demo", cwd=tmp_path)
    assert (result.returncode, result.stdout.count("Rank  Score")) == (0, 4)
    assert "504 shapes" in result.stderr
    assert Image.open(tmp_path / "demo/hits.png").width > 1000


def test_help_imports_nothing_heavy():
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import sys, shapebeam.cli; print(*sys.modules)"], text=True
    )
    assert not {"numpy", "torch", "pydantic", "apache_beam"} & set(loaded.split())
    assert all(callable(getattr(shapebeam, name)) for name in shapebeam.__all__)


def test_progress_starts_before_the_work_and_ends_at_the_total(pictures, tmp_path):
    calls = []
    shapebeam.ingest(pictures, tmp_path, progress=lambda *call: calls.append(call))
    assert calls == [("Reading", 0, 0), ("Reading", 56, 56), ("Indexing", 0, 1), ("Indexing", 1, 1)]


def test_old_strays_are_swept_but_rows_that_wait_for_a_commit_are_not(pictures, tmp_path):
    own_pipeline(pictures / "leaf-1", tmp_path)
    write(tmp_path, {"store/features/stray.parquet": b""})
    for path in tmp_path.glob("store/features/*"):
        os.utime(path, (0, 0))
    shapebeam.ingest(pictures / "tool-3", tmp_path)
    assert not (tmp_path / "store/features/stray.parquet").exists()
    assert shapebeam.commit(tmp_path).rows == 16
