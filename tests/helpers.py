"""Pictures, archives and comparisons that the tests share."""

import io
import json
import subprocess
import sys
import tarfile
import time
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from shapebeam.generated import generate, species_name
from shapebeam.geometry.raster import draw, portrait
from shapebeam.geometry.rings import fitted
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.tables import vectors_of
from shapebeam.sources.finding import all_entries, find_files
from shapebeam.sources.units import units
from shapebeam.stages.extract import extract
from shapebeam.stages.read import read_unit
from shapebeam.stages.sources import make_sources

_ORDER = ["source", "member", "repeat", "page", "object"]
COMMAND = [sys.executable, "-m", "shapebeam"]


def mask_of(shape, size=200, margin=16):
    return (portrait(shape, size, margin) > 127).astype(np.uint8) * 255


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, kind, **options)
    return buffer.getvalue()


def png(species, member=0, size=120):
    return encoded(mask_of(generate(species, member, 160), size, 8))


def specimens(species, members):
    return {f"{species_name(s)}/{m}.png": png(s, m) for s in species for m in members}


def photo(mask, seed=0, colour=(170, 90, 50), backdrop=(205, 210, 220), noise=2):
    """The mask as a mottled object on an unevenly lit backdrop, with a soft shadow."""
    import cv2

    rng, cover = np.random.default_rng(seed), cv2.GaussianBlur(mask / 255, (0, 0), 0.7)[..., None]
    shadow = 1 - 0.35 * cv2.GaussianBlur(np.roll(mask, (6, 8), (0, 1)) / 255, (0, 0), 7)[..., None]
    mottle = 1 + 0.15 * cv2.resize(rng.standard_normal((9, 9, 3)), mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
    light = np.linspace(0.7, 1, mask.shape[1])[:, None]
    pixels = light * (cover * mottle * colour + (1 - cover) * shadow * backdrop)
    return (pixels + rng.normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8)


def cluttered(mask):
    import cv2

    rng = np.random.default_rng(0)
    clutter = cv2.resize(rng.normal((80, 120, 70), 25, (40, 52, 3)), mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(mask[..., None] > 0, photo(mask, colour=(220, 60, 50)), clutter.clip(0, 255).astype(np.uint8))


def tar_of(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, data in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def extracted(source, **options):
    """The batch that reading and extraction make of a small source."""
    (unit,) = units(all_entries(find_files(make_sources(source, ReadOptions.among(options)))))
    return extract(read_unit(unit))


def extracted_file(folder, name, data, **options):
    return extracted(write(folder, {name: data}) / name, **options)


def overlap(a, b):
    return ((a > 127) & (b > 127)).sum() / ((a > 127) | (b > 127)).sum()


def overlap_in_place(shape, mask):
    return overlap(draw(shape, *mask.shape[::-1]), mask)


def overlap_fitted(a, b):
    return overlap(*(draw(fitted(shape, 200, 4), 200, 200) for shape in (a, b)))


def features(collection):
    return pd.read_parquet(collection / "features").sort_values(_ORDER)


def failures(collection):
    return pd.read_parquet(collection / "failures")


def assert_same_rows(a, b, ids=True):
    """Metadata exactly; floats within 0.002, or 0.02 for SCN's raw output. A source that has moved has other `ids`."""
    order = [(name, "ascending") for name in _ORDER]
    a, b = (pq.read_table(one / "features").sort_by(order).drop_columns([] if ids else "id") for one in (a, b))
    assert a.column_names == b.column_names
    for name in a.column_names:
        if pa.types.is_fixed_size_list(a[name].type):
            np.testing.assert_allclose(vectors_of(a[name]), vectors_of(b[name]), atol=0.02 if name == "scn" else 0.002)
        else:
            assert a[name].equals(b[name]), name


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def own_pipeline(sources, collection, model=None, descriptors=None, **options):
    """Run the docs' pipeline on a source, or on a list of messages. Its rows then wait for a commit."""
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    from shapebeam import transforms as t

    with beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([])) as pipeline:
        if isinstance(sources, list):
            files = pipeline | beam.Create(sources) | t.ReadImageArchives(**options)
        else:
            files = pipeline | t.ReadImageArchives(sources, **options)
        shapes = files | t.ExtractSilhouettes() | t.DescribeShapes(descriptors) | t.AugmentRotations()
        shapes | t.RunSCN(model) | t.WriteFeatures(collection)


def last_report(collection):
    return json.loads((collection / "report.json").read_text())


def blob(x=200, y=150, radius=90, lobes=3, count=60):
    """The points of a lobed outline."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    reach = radius * (0.8 + 0.15 * np.cos(lobes * angles) + 0.05 * np.sin(2 * angles))
    return np.c_[x + reach * np.cos(angles), y + 0.8 * reach * np.sin(angles)].round(2)


def area_of(points):
    x, y = np.transpose(points)
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def filled(*outlines, size=(400, 300)):
    return (draw([np.float32(points) for points in outlines], *size) > 127) * np.uint8(255)


def column(batch, name):
    return batch.table[name].to_pylist()


def reasons(batch):
    return [failure.reason for failure in batch.failures]


def assert_each_view_once(location):
    import torch

    import shapebeam

    dataset = shapebeam.ViewDataset(location, shuffle=True)
    samples = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="fork")
    views = [(sample["shape_id"], sample["angle"]) for sample in samples]
    assert len(views) == len(set(views)) == len(dataset) > 0
