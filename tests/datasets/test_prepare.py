import io
import shutil

import datasets
import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
import webdataset
from helpers import assert_each_view_once, encoded, features, mask_of, overlap, photo, png, specimens, write
from PIL import Image

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.datasets.views import stretch
from shapebeam.descriptors import DEFAULTS
from shapebeam.generated import generate


def views(folder):
    return duckdb.sql(
        f"select *, parse_path(filename)[-2] as split from read_parquet('{folder}/[tv]*/*.parquet', filename=true)"
    ).df()


def sides(folder):
    members = pd.read_parquet(folder / ".shapebeam/shapes.parquet").set_index("id")["member"]
    return {members[row.shape_id]: row.split for row in views(folder).itertuples()}


def test_parquet_loads_in_hugging_face_datasets_and_trains(collection, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    shapebeam.prepare(
        collection,
        out := tmp_path / "views",
        split="75/25",
        identical_only=True,
        descriptors="fourier",
        embeddings=True,
    )
    loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert {name: len(split) for name, split in loaded.items()} == {"train": 42 * 36, "test": 14 * 36}
    sample, rows = loaded["test"][0], features(collection).set_index("id")
    assert (sample["image"].size, sample["image"].mode) == ((64, 64), "L")
    assert loaded["test"].features["label"].int2str(sample["label"]) == rows["label"][sample["shape_id"]]
    for name in ("fourier", "embedding"):
        np.testing.assert_allclose(sample[name], rows[name][sample["shape_id"]], atol=1e-3)
    table = views(out)
    assert table.groupby("shape_id")[["angle", "split"]].nunique().drop_duplicates().values.tolist() == [[36, 1]]
    assert (np.diff(table["shape_id"]) != 0).all()
    assert "| beast-0 | 216 | 72 |" in (out / "README.md").read_text()
    assert shapebeam.train(out, tmp_path / "model").training["shapes"] == 42


@pytest.mark.parametrize("named", ["default,measures", "Default, measures", ["measures", "default"]])
def test_the_default_descriptors_may_be_named_among_others(named, collection, tmp_path):
    record = shapebeam.prepare(collection, tmp_path / "out", rotations=1, identical_only=True, descriptors=named)
    assert record.views.descriptors == (*DEFAULTS, "measures")


@pytest.mark.parametrize("form", ["parquet", "webdataset", "folders"])
def test_every_format_holds_the_same_views(form, collection, tmp_path):
    options = {"split": "50/25/25", "rotations": 7, "mirror": True, "size": 24, "identical_only": True}
    for name in {"parquet", form}:
        shapebeam.prepare(collection, tmp_path / name, format=name, **options)

    def stored_in_parquet():
        rows = pq.read_table(tmp_path / "parquet/validation").to_pylist()
        sums = [np.asarray(Image.open(io.BytesIO(row["image"]["bytes"]))).sum() / 255 for row in rows]
        keys = [(row["shape_id"], round(row["angle"], 2), row["mirrored"], row["label"]) for row in rows]
        return [(*key, pytest.approx(total, rel=1e-4)) for key, total in sorted(zip(keys, sums, strict=True))]

    def read(name, workers):
        dataset = shapebeam.ViewDataset(tmp_path / name, "validation", shuffle=True)
        batches = torch.utils.data.DataLoader(dataset, 50, num_workers=workers)
        samples = [
            (
                int(b["shape_id"][i]),
                round(float(b["angle"][i]), 2),
                bool(b["mirrored"][i]),
                int(b["label"][i]),
                float(b["image"][i].sum()),
            )
            for b in batches
            for i in range(len(b["label"]))
        ]
        assert len(samples) == len(dataset) == 14 * 14
        return sorted(samples)

    assert read(form, 0) == (stored_in_parquet() if form == "parquet" else read("parquet", 0))
    if form == "webdataset":
        tars = list(map(str, (tmp_path / form / "test").iterdir()))
        samples = list(webdataset.WebDataset(tars, shardshuffle=False).decode("l8").to_tuple("png", "cls", "json"))
        assert (len(samples), samples[0][0].shape, {label for _, label, _ in samples}) == (196, (24, 24), set(range(7)))


def test_photos_turn_with_their_masks_and_nothing_is_clipped(tmp_path):
    source = write(tmp_path / "in", {"a/1.png": encoded(photo(mask_of(generate(0, 0), 300, 40), colour=(200, 30, 30)))})
    shapebeam.prepare(
        source, tmp_path / "out", split="1", rotations=8, mirror=True, size=96, photos=True, view_descriptors=True
    )
    table = views(tmp_path / "out")
    pictures = {
        (row.angle, row.mirrored): [np.asarray(Image.open(io.BytesIO(c["bytes"]))) for c in (row.image, row.photo)]
        for row in table.itertuples()
    }
    upright = pictures[0, False][0]
    for mask, colours in pictures.values():
        assert overlap(mask, (colours[..., 0] > 1.7 * colours[..., 2]) * 255) > 0.85
        assert mask.mean() == pytest.approx(upright.mean(), rel=0.005)
    np.testing.assert_allclose(pictures[90, True][0], np.rot90(upright[:, ::-1]), atol=1)
    assert 0 < np.stack(table["fourier"]).std(0).max() < 0.03


def test_copies_objects_and_groups_stay_together_and_earlier_images_stay_put(tmp_path):
    files = {f"{s}/site{m // 2}{s}-{m}.png": png(s, m, 200) for s in (0, 5) for m in range(8)} | {
        "rare/site-0.png": png(4)
    }
    files["0/turned-0.png"] = encoded(np.rot90(np.asarray(Image.open(io.BytesIO(png(5, 0, 200))))))
    files["0/sheet-0.png"] = encoded(np.hstack([mask_of(generate(s, 0)) for s in (1, 2, 3)]))
    source, out = write(tmp_path / "in", files | {"0/bad-0.png": b""}), tmp_path / "out"
    record = shapebeam.prepare(
        source, out, split="50/50", rotations=1, objects="all", pattern=r"(?P<site>.+)-\d+", group="site"
    )
    before = sides(out)
    assert (record.too_small, record.mixed_groups, record.largest_group, record.left_out) == (
        ("rare",),
        1,
        3,
        {"empty_file": 1},
    )
    assert before["0/turned-0.png"] == before["5/site05-0.png"] == before["5/site05-1.png"]
    assert (
        len(
            views(out)
            .merge(
                pd.read_parquet(out / ".shapebeam/shapes.parquet").drop(columns="split"),
                left_on="shape_id",
                right_on="id",
            )
            .groupby(["member", "split"])
        )
        == 19
    )

    write(source, {f"0/new{m}-0.png": png(0, m, 200) for m in range(20, 26)})
    assert shapebeam.prepare(source, out, rotations=1).moved == 0
    assert len(sides(out)) == 25
    assert sides(out).items() >= before.items()
    with pytest.raises(ShapebeamError, match="cannot change"):
        shapebeam.prepare(source, out, seed=5)


def test_the_same_data_on_any_runner_and_after_an_interruption(pictures, tmp_path):
    options = {"size": 512, "rotations": 6}  # Several shards.

    def interrupt(stage, done, _):
        if stage == "Writing views" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shapebeam.prepare(pictures, tmp_path / "a", **options, runner="local", progress=interrupt)
    assert [path.name for path in (tmp_path / "a").glob("[!.]*")] == ["UNFINISHED"]
    for use in (shapebeam.ViewDataset, lambda folder: shapebeam.train(folder, tmp_path / "model")):
        with pytest.raises(ShapebeamError, match="unfinished"):
            use(tmp_path / "a")
    done = {path.stat().st_ino for path in tmp_path.glob("a/.shapebeam/work/*/t*/*.parquet")}
    shapebeam.prepare(pictures, tmp_path / "a", **options, runner="local")
    shapebeam.prepare(pictures, tmp_path / "b", **options, runner="dask", workers=2)
    a, b = ({str(p.relative_to(tmp_path / n)): p.read_bytes() for p in (tmp_path / n).glob("[!.]*/*")} for n in "ab")
    assert (a == b, len(a)) == (True, 3)
    assert done & {path.stat().st_ino for path in tmp_path.glob("a/t*/*")}
    assert np.ptp([len(pd.read_parquet(path)) for path in tmp_path.glob("a/train/*")]) <= 1
    write(tmp_path / "a", {"train/notes.txt": "mine"})
    with pytest.raises(ShapebeamError, match="not shapebeam's"):
        shapebeam.prepare(pictures, tmp_path / "a")


@pytest.mark.parametrize("count", [1, 2, 3, 10])
def test_stretches_cover_every_view_once_without_neighbours(count):
    shapes, turns = np.concatenate(
        [stretch(count, 36, 0, start, min(start + 7, 36 * count)) for start in range(0, 36 * count, 7)], 1
    )
    assert len(set(zip(shapes, turns, strict=True))) == len(shapes) == 36 * count
    assert count == 1 or np.diff(shapes).all()


@pytest.mark.parametrize(("identical_only", "largest"), [(None, 3), (True, 2)])
def test_turned_copies_are_kept_together_unless_asked(identical_only, largest, tmp_path):
    mask = mask_of(generate(0, 0))
    source = write(tmp_path / "in", {"a.png": encoded(mask), "b.png": encoded(mask), "c.png": encoded(mask.T)})
    assert (
        shapebeam.prepare(source, tmp_path / "out", rotations=1, identical_only=identical_only).largest_group == largest
    )


def test_a_rerun_has_just_the_present_files_and_labels(tmp_path):
    source, out = write(tmp_path / "in", specimens(range(3), range(6))), tmp_path / "out"
    first, second, third = sorted(source.iterdir())
    shapebeam.prepare(source, out, rotations=1)
    before = sides(out)
    first.rename(source / "renamed")
    shutil.rmtree(second)
    assert shapebeam.prepare(source, out, rotations=1).classes == ("renamed", third.name)
    kept = {name.replace(first.name, "renamed"): side for name, side in before.items() if second.name not in name}
    assert sides(out) == kept
    assert second.name not in str(pq.read_table(out / ".shapebeam/shapes.parquet").to_pydict())

    with pytest.raises(ShapebeamError, match="all would be replaced"):
        shapebeam.prepare(write(tmp_path / "other", specimens([5], range(2))), out)
    assert sides(out) == kept


def test_a_corrected_catalogue_moves_what_would_leak_and_the_folder_names_no_path(tmp_path):
    files = specimens([0], range(20))
    source, out = write(tmp_path / "dig/in", files), tmp_path / "out"

    def catalogue(specimen_of):
        lines = (f"{name},S{specimen_of(i)},{tmp_path}/scans/{i},secret\n" for i, name in enumerate(files))
        return write(tmp_path / "dig", {"c.csv": "file,specimen,master,place\n" + "".join(lines)}) / "c.csv"

    shapebeam.prepare(source, out, rotations=1, split="50/50", group="specimen", labels=catalogue(lambda i: i))
    before = sides(out)
    catalogue(lambda i: i // 2)
    record, after = shapebeam.prepare(source, out, rotations=1), sides(out)
    for pair in zip(*[iter(files)] * 2, strict=True):
        assert after[pair[0]] == after[pair[1]]
        assert before[pair[0]] != before[pair[1]] or after[pair[0]] == before[pair[0]]
    assert record.moved == sum(before[name] != after[name] for name in files) > 0

    stored = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    stored.append(str(pq.read_table(out / ".shapebeam/shapes.parquet").to_pydict()).encode())
    assert not any(word in data for data in stored for word in (str(tmp_path).encode(), b"secret"))


def test_a_catalogue_from_elsewhere_must_be_named_again(tmp_path):
    source, labels = write(tmp_path / "dig/in", {"a.png": png(0)}), write(tmp_path, {"c": "file,label\na.png,x"}) / "c"
    shapebeam.prepare(source, tmp_path / "out", rotations=1, labels=labels)
    with pytest.raises(ShapebeamError, match="give that again"):
        shapebeam.prepare(source, tmp_path / "out")


@pytest.mark.parametrize("form", ["parquet", "folders"])
def test_several_workers_give_each_view_once(form, collection, tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.pipelines.view_shards._SHARD_PIXELS", 30 * 8**2)
    shapebeam.prepare(collection, tmp_path, format=form, rotations=2, size=8)
    assert_each_view_once(tmp_path)
