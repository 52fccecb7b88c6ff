from xml.etree import ElementTree

import numpy as np
import pandas as pd
from helpers import cluttered, encoded, extracted, mask_of, overlap_fitted, photo, specimens, write
from PIL import Image, ImageOps

import shapebeam
from shapebeam.generated import generate
from shapebeam.geometry.rings import transformed


def copies(name, pixels, fill):
    image = Image.fromarray(pixels)
    return {
        f"{name}/original.png": encoded(image),
        f"{name}/same.png": encoded(image),
        f"{name}/jpeg.jpg": encoded(image, "JPEG", quality=70),
        f"{name}/mirrored.png": encoded(ImageOps.mirror(image)),
        f"{name}/small.png": encoded(
            image.resize((image.width * 2 // 3, image.height * 2 // 3), Image.Resampling.LANCZOS)
        ),
        f"{name}/turned.png": encoded(
            image.rotate(90 if fill is None else 33, Image.Resampling.BICUBIC, True, fillcolor=fill)
        ),
    }


def groups_in(tmp_path, files):
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out")
    shapebeam.duplicates(tmp_path / "out", tmp_path / "copies")
    table = pd.read_parquet(tmp_path / "copies/duplicates.parquet")
    assert table.groupby("group")["original"].sum().eq(1).all()
    return sorted(sorted(members) for _, members in table.groupby("group")["member"])


def test_copies_are_grouped_and_look_alikes_are_not(tmp_path):
    vase = mask_of(generate(2, 0), 260, 30)
    sets = [
        copies("a", mask_of(generate(0, 50), 300), 0),
        copies("b", photo(vase), None),
        copies("c", cluttered(np.pad(mask_of(generate(2, 0), 200), ((0, 0), (10, 50)))), None),
    ]
    others = specimens([0, 6], range(6)) | {"other-vase.png": encoded(photo(vase, seed=1)), "mask.png": encoded(vase)}
    assert groups_in(tmp_path, sets[0] | sets[1] | sets[2] | others) == [sorted(files) for files in sets]
    assert Image.open(tmp_path / "copies/sheet.png").width == 6 * 152 + 8


def test_a_gradual_series_does_not_chain_into_one_group(tmp_path):
    shape = generate(6, 0)
    files = {f"{i:02}.png": encoded(mask_of(transformed(shape, np.diag([1, 1 + 0.004 * i])), 300)) for i in range(40)}
    spans = [int(members[-1][:2]) - int(members[0][:2]) for members in groups_in(tmp_path, files)]
    assert len(spans) > 3
    assert max(spans) < 10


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
