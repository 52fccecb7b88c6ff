"""Following sources that overlap, move, are renumbered or hold our own output."""

import os
import shutil

import pandas as pd
import pytest
from helpers import assert_same_rows, encoded, features, mask_of, photo, png, specimens, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.collection.store import Store
from shapebeam.generated import generate
from shapebeam.labels import catalogue


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "project/in", specimens(range(2), range(6)))


def catalogue_for(source, lines=12):
    names = sorted(str(path.relative_to(source)) for path in source.rglob("*.png"))[:lines]
    return write(source.parent, {"list.csv": "file,label\n" + "".join(f"{n},x\n" for n in names)}) / "list.csv"


def test_a_file_that_several_sources_name_is_read_once(source, tmp_path, cli):
    (tmp_path / "link").symlink_to(source)
    shapebeam.ingest(source, out := tmp_path / "out")
    for again, count in (tmp_path / "link", 12), (source / "leaf-1", 6), (f"{source}/*/0.png", 2):
        assert f"Skipped: in another source {count}." in cli("ingest", again, "--out", out).err
    assert len(features(out)) == 12
    assert shapebeam.status(out).sources == (str(source),)


def test_a_folder_that_holds_an_earlier_source_adds_only_the_rest(source, tmp_path):
    shapebeam.ingest(source / "leaf-1", out := tmp_path / "out")
    assert shapebeam.ingest(source, out).added == 6
    write(source, {"leaf-1/new.png": png(5)})
    assert shapebeam.reindex(out).rows == 13
    shapebeam.forget(out, source / "leaf-1")
    assert shapebeam.reindex(out).rows == 13
    assert shapebeam.ingest(source / "leaf-1", out, objects="all").rows == 20  # Other options give other rows.


def test_a_project_moves_with_its_catalogue_and_masks(source, tmp_path):
    shutil.copytree(source, source.parent / "masks")
    out = tmp_path / "out"
    shapebeam.ingest(source, out, labels=catalogue_for(source), masks=source.parent / "masks/{stem}.png")
    moved = source.parent.rename(tmp_path / "elsewhere")
    assert shapebeam.move(out, source, moved / "in").trouble == ()
    options = shapebeam.status(out).options[str(moved / "in")]
    assert options == {"labels": (str(moved / "list.csv"),), "masks": f"{moved}/masks/{{stem}}.png"}
    assert shapebeam.reindex(out).trouble == ()
    assert features(out)["label"].tolist() == ["x"] * 12


@pytest.mark.parametrize("lost", ["list.csv", "masks"])
def test_what_is_out_of_reach_holds_up_only_its_own_source(lost, source, tmp_path, cli):
    shutil.copytree(source, source.parent / "masks")
    out, other = tmp_path / "out", write(tmp_path / "other", {"a.png": png(3)})
    shapebeam.ingest(source, out, labels=catalogue_for(source), masks=source.parent / "masks/{stem}.png")
    (source.parent / lost).rename(tmp_path / "away")
    assert shapebeam.ingest(other, out).rows == 13
    write(other, {"b.png": png(4)})
    assert cli("reindex", out).code == 3
    assert features(out)["label"].value_counts().to_dict() == {"x": 12, "other": 2}
    (tmp_path / "away").rename(source.parent / lost)
    assert cli("reindex", out).code == 0


def test_a_copy_of_a_source_is_not_read_again_after_a_move(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out")
    shapebeam.move(out, source, shutil.copytree(source, tmp_path / "copy"))
    assert shapebeam.reindex(out).read == 0
    assert shapebeam.reindex(out).outcome == "unchanged"


def test_a_collection_remembers_how_long_it_keeps_versions(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out", keep_days=90)
    for _ in range(2):
        shapebeam.rollback(out, 1)
    for manifest in out.glob("store/manifests/*"):
        os.utime(manifest, (manifest.stat().st_mtime - 30 * 24 * 3600,) * 2)
    shapebeam.move(out, source, source.rename(tmp_path / "moved"))
    assert Store.at(out).versions() == [1, 2, 3, 4]
    shapebeam.reindex(out, keep_days=7)
    assert Store.at(out).versions() == [3, 4, 5]


def test_a_catalogue_that_is_cut_short_is_guarded_against(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out", labels=catalogue_for(source))
    catalogue_for(source, lines=2)
    with pytest.raises(ShapebeamError, match="from 10 of the 12 rows"):
        shapebeam.reindex(out)
    assert features(out)["label"].count() == 12
    assert shapebeam.reindex(out, allow_drop=True).changed == 10


def test_a_catalogue_that_has_not_changed_is_not_parsed(source, tmp_path, monkeypatch):
    shapebeam.ingest(source, out := tmp_path / "out", labels=catalogue_for(source))
    monkeypatch.delattr(catalogue, "_read_all")
    assert shapebeam.reindex(out).outcome == "unchanged"


def test_our_own_output_is_read_only_when_it_is_named(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out")
    shapebeam.segment(source, source / "checked")
    shapebeam.prepare(out, source / "deep/views", format="folders", rotations=2)
    shapebeam.cluster(out, out=source / "types")
    assert shapebeam.reindex(out).outcome == "unchanged"
    assert shapebeam.ingest(source / "checked", tmp_path / "named").rows == 12


def test_a_template_may_name_the_masks_that_segment_wrote(tmp_path):
    source = write(tmp_path / "in", {"a.png": encoded(photo(mask_of(generate(2, 0))))})
    shapebeam.segment(source, source / "checked")
    shapebeam.ingest(source, tmp_path / "out", masks="checked/{stem}.png")
    assert features(tmp_path / "out")["method"].tolist() == ["given"]


def test_files_of_one_size_and_time_that_swap_names_are_noticed(tmp_path):
    source = write(tmp_path / "in", {f"{i}.bmp": encoded(mask_of(generate(i, 0)), "BMP") for i in range(2)})
    for path in source.iterdir():
        os.utime(path, (0, 0))
    shapebeam.ingest(source, tmp_path / "out")
    for old, new in ("0", "x"), ("1", "0"), ("x", "1"):
        (source / f"{old}.bmp").rename(source / f"{new}.bmp")
    assert shapebeam.reindex(tmp_path / "out").changed == 2
    shapebeam.ingest(source, tmp_path / "fresh")
    assert_same_rows(tmp_path / "out", tmp_path / "fresh")


def test_saving_over_a_published_file_cannot_damage_the_store(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out")
    (published,) = out.glob("features/*")
    pd.read_parquet(published)[["id"]].to_parquet(published)
    assert [finding.path for finding in shapebeam.verify(out)] == [f"features/{published.name}"]
    shapebeam.reindex(out)
    assert shapebeam.verify(out) == []


def test_a_changed_file_that_another_source_has_is_not_passed_over_in_silence(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out")
    write(source, {"leaf-1/0.png": png(5)})
    (trouble,) = shapebeam.ingest(source / "leaf-1/0.png", out).trouble
    assert "`shapebeam reindex` reads them" in trouble
    assert shapebeam.reindex(out).changed == 1


def test_rows_whose_content_has_been_added_under_new_names_are_no_loss(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out")
    (source / "leaf-1").rename(source / "leaves")
    shapebeam.ingest(source, out)
    assert shapebeam.reindex(out).removed == 6


def test_a_cut_catalogue_is_guarded_against_when_the_rows_are_read_again(source, tmp_path):
    shapebeam.ingest(source, out := tmp_path / "out", labels=catalogue_for(source))
    catalogue_for(source, lines=2)
    with pytest.raises(ShapebeamError, match="10 of 12 rows"):
        shapebeam.reindex(out, reread=True)


def test_a_catalogue_that_is_parsed_twice_is_counted_once(source, tmp_path, monkeypatch):
    shapebeam.ingest(source, out := tmp_path / "out", labels=catalogue_for(source))
    monkeypatch.setattr(catalogue, "_read_all", catalogue._read_all.__wrapped__)
    (report,) = shapebeam.ingest(write(source, {"new.png": png(5)}), out).labels.catalogues
    assert report.unmatched_shapes == 1


def test_folders_keep_their_labels_while_one_is_unmounted(source, tmp_path):
    folders = [source / "beast-0", source / "leaf-1"]
    reports = shapebeam.watch(folders, tmp_path / "out", settle=0, interval=0.01)
    next(reports)
    folders[1].rename(tmp_path / "away")
    write(folders[0], {"new.png": png(5)})
    assert next(reports).labels.counts == {"beast-0": 7, "leaf-1": 6}
    reports.close()
