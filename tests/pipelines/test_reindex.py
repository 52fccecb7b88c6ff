import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import assert_same_rows, failures, features, png, specimens, tar_of, write, zip_of

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.cleanup import clean_up
from shapebeam.collection.store import Store

# An audit hook cannot be taken away, and would slow all later tests, so it gets a process of its own.
PRINT_OPENED_FILES = """
import sys, shapebeam
sys.addaudithook(lambda event, details: event == "open" and print(details[0]))
shapebeam.reindex(sys.argv[1])
"""


@pytest.fixture
def source(tmp_path):
    files = specimens(range(3), range(6)) | {"box.tar": tar_of(specimens([3], range(8)))}
    return write(tmp_path / "in", files)


@pytest.fixture
def out(source, tmp_path):
    shapebeam.ingest(source, tmp_path / "out")
    return tmp_path / "out"


def stored(out):
    return {
        path: path.stat().st_mtime_ns
        for path in out.rglob("*.*")
        if path.name not in ("report.json", "last-success.json")
    }


def test_a_night_without_changes_opens_and_writes_nothing(source, out):
    before = stored(out)
    opened = subprocess.check_output([sys.executable, "-c", PRINT_OPENED_FILES, out], text=True).splitlines()
    assert any(path.startswith(str(out)) for path in opened)
    report = shapebeam.reindex(out)
    assert (report.outcome, report.files) == ("unchanged", {"unchanged": 19})
    assert not [path for path in opened if path.startswith(str(source))]
    assert stored(out) == before
    assert shapebeam.status(out).last_success == report.started


def test_renamed_and_repacked_images_are_not_computed_again(source, out):
    (source / "beast-0").rename(source / "cats")
    (source / "box.tar").unlink()
    write(source, {"box.zip": zip_of(specimens([3], range(9)))})
    assert shapebeam.reindex(out, dry_run=True).files == {"new": 7, "unchanged": 12, "removed": 7}
    assert shapebeam.status(out).version == 1
    report = shapebeam.reindex(out)
    assert (report.written, report.reused, report.added, report.removed) == (15, 14, 15, 14)
    assert report.labels.counts["cats"] == 6


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_changes_ends_as_a_fresh_ingest_would(seed, source, out, tmp_path):
    rng = np.random.default_rng(seed)
    for night in range(10):
        for change in rng.integers(6, size=3):
            paths = sorted(source.rglob("*.png"))
            path, data = paths[rng.integers(len(paths))], png(rng.integers(7), rng.integers(12))
            if change == 0:
                write(source, {f"new/{night}-{rng.integers(99)}.png": data})
            elif change == 1:
                path.write_bytes(data if rng.random() < 0.7 else b"broken")
            elif change == 2:
                path.rename(source / f"{night}-{path.name}")
            elif change == 3:
                path.unlink()
            else:
                write(source, {f"{change}.tgz": tar_of(specimens([change], rng.choice(9, 3, replace=False)), "w:gz")})
        shapebeam.reindex(out, keep_days=0, allow_drop=True)
    shapebeam.ingest(source, tmp_path / "fresh")
    assert_same_rows(out, tmp_path / "fresh")
    assert failures(out).equals(failures(tmp_path / "fresh"))
    assert shapebeam.verify(out) == []
    ours, theirs = (shapebeam.search(c, source / "box.tar").to_pandas() for c in (out, tmp_path / "fresh"))
    assert ours["score"].to_numpy() == pytest.approx(theirs["score"].to_numpy(), abs=0.003)
    # Copies of one picture tie, and may come in either order.
    content = features(out).set_index("id")["sha256"]
    assert (ours["id"].map(content) == theirs["id"].map(content)).mean() > 0.9
    # Small files have been merged, and nothing is left that the two kept versions do not name.
    store = Store.at(out)
    named = {file.path for version in store.versions() for file in store.manifest(version).files()}
    assert len(store.versions()) == 2
    assert len(store.current().features) <= 8
    assert {f.path for f in store.files("store/") if not f.path.endswith(".json") and "/models/" not in f.path} == named


def test_ingest_adds_and_updates_but_drops_nothing(source, out, tmp_path):
    (source / "beast-0/0.png").unlink()
    write(source, {"beast-0/1.png": png(6)})
    assert shapebeam.ingest(write(tmp_path / "more", {"a/b.png": png(5)}), out).rows == 27
    report = shapebeam.ingest(source, out)
    assert (report.rows, report.changed, report.read) == (27, 1, 1)
    assert shapebeam.forget(out, source).rows == 1
    assert shapebeam.status(out).sources == (str(tmp_path / "more"),)


def test_a_moved_source_keeps_its_ids(source, out, tmp_path):
    before = features(out)["id"].tolist()
    write(source, {"bad.png": b""})
    shapebeam.reindex(out)
    shapebeam.move(out, source, moved := source.rename(tmp_path / "moved"))
    assert shapebeam.reindex(out).read == 0
    os.utime(moved / "box.tar")
    assert shapebeam.reindex(out).reused == 8
    assert (features(out)["id"].tolist(), {*features(out)["source"], *failures(out)["source"]}) == (
        before,
        {str(moved)},
    )
    # Whatever takes the old place is another source.
    assert shapebeam.ingest(shutil.copytree(moved, source), out).rows == 52


@pytest.mark.parametrize("mishap", ["missing", "empty", "cut archive", "unmounted folder"])
def test_a_source_in_trouble_keeps_its_rows_and_is_reported(mishap, source, out, tmp_path, cli):
    shutil.copytree(source, tmp_path / "backup")
    if mishap == "cut archive":
        os.truncate(source / "box.tar", 3000)
    elif mishap == "unmounted folder":
        shutil.rmtree(source / "beast-0")
        (source / "beast-0").symlink_to(tmp_path / "disk")
    else:
        shutil.rmtree(source)
        source.mkdir() if mishap == "empty" else None
    for _ in range(2):
        result = cli("reindex", out)
        assert (result.code, len(features(out))) == (3, 26)
        assert json.loads((out / "report.json").read_text())["trouble"]
    shutil.rmtree(source, ignore_errors=True)
    (tmp_path / "backup").rename(source)
    assert (cli("reindex", out).code, len(features(out)), len(failures(out))) == (0, 26, 0)


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_bad_night_is_not_published_and_any_night_can_be_undone(harm, source, out, cli):
    for path in list((source / "leaf-1").iterdir()):
        harm(path)
    result = cli("reindex", out)
    assert (result.code, "6 of the 26 rows" in result.err, "--allow-drop" in result.err) == (1, True, True)
    assert json.loads((out / "report.json").read_text())["outcome"] == "failed"
    assert len(features(out)) == 26
    assert (cli("reindex", out, "--allow-drop").code, len(features(out))) == (0, 20)
    assert (cli("rollback", out).code, len(features(out))) == (0, 26)
    assert [version.action for version in shapebeam.status(out, history=True).history] == [
        "ingest",
        "reindex",
        "rollback to 1",
    ]
    assert shapebeam.verify(out) == []


def test_a_new_model_and_descriptors_need_no_archives(source, out, tmp_path):
    shapebeam.train(out, tmp_path / "model", method="scn", epochs=0.3)
    options = {"model": tmp_path / "model", "descriptors": "measures,distance_statistics:1-3"}
    shapebeam.ingest(source, tmp_path / "fresh", **options)
    before = np.stack(features(out)["embedding"])
    shutil.rmtree(source)
    shapebeam.reindex(out, **options)
    assert_same_rows(out, tmp_path / "fresh")
    assert np.abs(np.stack(features(out)["embedding"]) - before).max() > 0.1
    assert shapebeam.verify(out) == []


def test_new_rows_go_to_a_small_shard_and_the_rest_stay(source, out, monkeypatch):
    monkeypatch.setattr("shapebeam.collection.index.shards.PAGE_ROWS", 8)
    (first,) = (out / "index").iterdir()
    write(source, {"new.png": png(5)})
    shapebeam.reindex(out)
    assert [shard.rows for shard in shapebeam.status(out).shards] == [26, 1]
    assert first.exists()
    assert len(shapebeam.search(out, source / "new.png", k=99)[0].hits) == 27


def test_a_shard_is_trimmed_until_it_has_lost_a_tenth_and_renaming_leaves_its_index(source, out, tmp_path):
    def shard():
        (only,) = Store.at(out).current().shards
        assert shapebeam.verify(out) == []
        return only

    before = shard()
    shapebeam.ingest(source, out, pattern=r"(?P<label>\d)")
    assert (shard().index, shapebeam.search(out, "leaf-1/2.png")[0].hits[0].label) == (before.index, "2")
    for gone, built in enumerate((26, 26, 23), 1):
        (source / f"leaf-1/{gone}.png").unlink()
        shapebeam.reindex(out)
        assert (shard().rows, shard().built) == (26 - gone, built)


def test_notes_that_outgrow_their_batches_give_the_same_rows(source, out, tmp_path, monkeypatch):
    for name in ("inventory.BATCH", "ledger.BATCH", "ledger._PART_ROWS"):
        monkeypatch.setattr(f"shapebeam.collection.planning.{name}", 4)
    shapebeam.ingest(source, tmp_path / "small")
    assert len(Store.at(tmp_path / "small").current().ledger) == 5
    (source / "leaf-1/1.png").rename(source / "moved.png")
    reports = [shapebeam.reindex(collection) for collection in (out, tmp_path / "small")]
    assert [(r.files, r.reused) for r in reports] == [({"new": 1, "removed": 1, "unchanged": 18}, 1)] * 2
    assert_same_rows(out, tmp_path / "small")


def test_many_kept_versions_are_swept_less_often_but_still_swept(out):
    store = Store.at(out)
    for _ in range(32):
        shapebeam.rollback(out, 1)
    os.utime(write(out, {"store/features/stray.parquet": b""}) / "store/features/stray.parquet", (0, 0))
    for left in (True, False):
        clean_up(store, 7)
        assert store.exists("store/features/stray.parquet") == left
        shapebeam.rollback(out, 1)
    clean_up(store, 0)
    assert store.versions() == [34, 35]


@pytest.mark.parametrize(
    "patterns",
    [
        ["store/shards/*"],
        ["store/pages/*"],
        ["index/*"],
        ["features/*"],
        ["store/features/*"],
        ["store/ledger/*"],
        ["store/features/*", "features/*"],
        ["store/failures/*", "failures/*"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("lost", [True, False])
def test_verify_names_what_is_wrong_and_repairs_it(patterns, lost, source, out, cli):
    before = features(out)["id"].tolist()
    for path in (next(out.glob(pattern)) for pattern in patterns):
        path.unlink() if lost else path.write_bytes(path.read_bytes()[::-1])
    result = cli("verify", out)
    assert result.code == 1
    assert str(path.relative_to(out)) in result.out
    assert cli("verify", out, "--repair").code == 0
    assert features(out)["id"].tolist() == before
    assert shapebeam.search(out, source / "leaf-1/2.png")[0].hits[0].member == "leaf-1/2.png"
    assert shapebeam.reindex(out).outcome == "unchanged"


def test_a_repair_says_when_rows_are_beyond_it(source, out):
    for path in (*out.glob("store/features/*"), *out.glob("features/*"), source / "leaf-1/0.png"):
        path.unlink()
    (finding,) = shapebeam.verify(out, repair=True)
    assert "1 rows fewer" in finding.problem


@pytest.mark.parametrize("folder", ["features", "pages", "shards"])
def test_damage_is_not_copied_into_a_new_version(folder, source, out):
    (path,) = (out / "store" / folder).iterdir()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    (source / "leaf-1/0.png").unlink()
    with pytest.raises(ShapebeamError, match=f"{path.name} is lost or damaged"):
        shapebeam.reindex(out)


def test_a_stray_file_in_a_plain_folder_is_reported_and_left(out):
    write(out, {"features/mine.parquet": b"mine"})
    shapebeam.reindex(out)
    assert [finding.path for finding in shapebeam.verify(out, repair=True)] == ["features/mine.parquet"]


def test_of_two_writers_the_loser_tries_again_and_a_reader_keeps_its_version(source, out, tmp_path):
    reader, rival = shapebeam.Searcher(out), [write(tmp_path / "rival", {"a/r.png": png(5)})]

    def interfere(*_):
        if rival:
            shapebeam.ingest(rival.pop(), out)

    report = shapebeam.ingest(write(tmp_path / "ours", {"a/o.png": png(6)}), out, progress=interfere)
    assert (report.version, report.rows) == (3, 28)
    assert len(reader.search(source / "leaf-1/2.png", k=99)[0].hits) == 26


def test_forgetting_what_is_not_a_source_is_an_error(out):
    with pytest.raises(ShapebeamError, match="not a source"):
        shapebeam.forget(out, "elsewhere")
