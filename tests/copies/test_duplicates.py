import numpy as np
import pandas as pd
import pytest
from helpers import cluttered, encoded, mask_of, photo, png, specimens, write
from PIL import Image, ImageOps

import shapebeam
from shapebeam.generated import generate
from shapebeam.geometry.rings import transformed


def copies(name, pixels):
    """The master has the longest name, so that only its content can put it first."""
    image, smooth = Image.fromarray(pixels), Image.Resampling.BICUBIC
    return {
        f"{name}/the-original.tif": encoded(image, "TIFF"),
        f"{name}/poor.jpg": encoded(image, "JPEG", quality=30),
        f"{name}/mirrored.jpg": encoded(ImageOps.mirror(image), "JPEG", quality=95),
        f"{name}/half.png": encoded(image.resize((image.width // 2, image.height // 2), smooth)),
        f"{name}/double.png": encoded(image.resize((image.width * 2, image.height * 2), smooth)),
        f"{name}/turned.png": encoded(image.rotate(33, smooth, expand=True)),
        f"{name}/padded.jpg": encoded(ImageOps.expand(image, (10, 20, 60, 30)), "JPEG", quality=90),
        f"{name}/cropped.png": encoded(image.crop((9, 3, image.width - 4, image.height - 8))),
    }


def groups_in(tmp_path, files, **options):
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out", **options)
    shapebeam.duplicates(tmp_path / "out", tmp_path / "copies")
    table = pd.read_parquet(tmp_path / "copies/duplicates.parquet")
    assert table["original"].tolist() == (~table["group"].duplicated()).tolist()
    return sorted(list(members) for _, members in table.groupby("group")["member"])


def test_copies_are_grouped_with_the_master_first_and_look_alikes_are_not(tmp_path, cli):
    vase = mask_of(generate(2, 0), 260, 30)
    sets = [
        copies("a", mask_of(generate(0, 50), 300)),
        copies("b", photo(vase)),
        copies("c", cluttered(np.pad(mask_of(generate(2, 0), 200), ((0, 0), (10, 50))))),
    ]
    others = specimens([0, 6], range(6)) | {"other-vase.png": encoded(photo(vase, seed=1)), "mask.png": encoded(vase)}
    groups = groups_in(tmp_path, sets[0] | sets[1] | sets[2] | others)
    assert list(map(set, groups)) == list(map(set, sets))
    assert [members[0] for members in groups] == [f"{name}/the-original.tif" for name in "abc"]
    assert f"300 x 300, {len(sets[0]['a/the-original.tif']):,} bytes" in cli("duplicates", tmp_path / "out").out


def test_different_small_things_on_one_backdrop_are_no_copies(tmp_path):
    masks = [np.pad(mask_of(generate(2, member), 70, 4), ((200, 130), (150, 380))) for member in range(4)]
    assert groups_in(tmp_path, {f"{i}.png": encoded(photo(mask, seed=i)) for i, mask in enumerate(masks)}) == []


def test_like_objects_of_plates_are_copies_only_if_the_plates_are(tmp_path):
    one, other = mask_of(generate(0, 0), 120), mask_of(generate(3, 0), 120)
    plate = np.block([[one, one], [other, 0 * one]])
    files = {
        "a.png": encoded(plate),
        "b.png": encoded(plate.T),
        "c.png": encoded(np.block([[other, other], [one, one]])),
    }
    assert groups_in(tmp_path, files, objects="all") == [["a.png", "b.png"]] * 3


def test_many_identical_files_do_not_crowd_out_other_copies(tmp_path):
    masks = [mask_of(generate(species, 0), 100) for species in range(3)]
    files = {f"{i}/{n}.png": encoded(np.rot90(mask, n % 2)) for i, mask in enumerate(masks) for n in range(28)}
    assert list(map(len, groups_in(tmp_path, files))) == [28] * 3


def test_a_gradual_series_does_not_chain_into_one_group(tmp_path):
    shape = generate(6, 0)
    files = {f"{i:02}.png": encoded(mask_of(transformed(shape, np.diag([1, 1 + 0.004 * i])), 300)) for i in range(40)}
    spans = [int(max(members)[:2]) - int(min(members)[:2]) for members in groups_in(tmp_path, files)]
    assert len(spans) > 3
    assert max(spans) < 10


def test_an_audit_lists_only_the_copies_in_different_splits(tmp_path, cli):
    mask = mask_of(generate(0, 0))
    files = {
        "set/train/x/a.png": encoded(mask),
        "set/Test/x/b.jpg": encoded(mask.T, "JPEG"),
        "set/Test/x/c.png": png(3),
    }
    files |= {"set/train/y/d.png": png(5), "set/train/x/e.png": png(5)}
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out", pattern="(?P<kind>.)")
    leaks = shapebeam.duplicates(tmp_path / "out", across="folder").select(["member", "split"]).to_pydict()
    assert leaks == {"member": ["set/train/x/a.png", "set/Test/x/b.jpg"], "split": ["train", "Test"]}
    assert len(shapebeam.duplicates(tmp_path / "out", across="kind")) == 4
    assert "1 groups of copies that leak" in cli("duplicates", tmp_path / "out", "--across").err
    with pytest.raises(shapebeam.ShapebeamError, match="finds no splits"):
        shapebeam.duplicates(tmp_path / "out", across="source")
