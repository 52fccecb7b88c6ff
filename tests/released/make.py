"""Write `format-1.tar.xz`: a collection, a model and a data set as commit 4ad4ada stores them, and its answers.

Run it with that commit's `shapebeam` and `tests` on the path.
"""

import json
import shutil
import tarfile
from pathlib import Path

import apache_beam as beam
import numpy as np
import safetensors.numpy
from apache_beam.options.pipeline_options import PipelineOptions
from helpers import encoded, mask_of, photo, png, specimens, tar_of, write

import shapebeam
from shapebeam import transforms as t
from shapebeam.generated import generate

ROOT = Path("/tmp/format-1")
GENERAL = Path(shapebeam.__file__).with_name("embedding") / "general"


def small_model(folder):
    """The general model with weights that repeat, so that they pack into a few kilobytes."""
    shutil.copytree(GENERAL, folder)
    weights = safetensors.numpy.load_file(folder / "weights.safetensors")
    repeating = {name: np.resize(values.ravel()[:499], values.shape) for name, values in weights.items()}
    safetensors.numpy.save_file(repeating, folder / "weights.safetensors")
    return folder


def sources():
    mask = mask_of(generate(6, 0), 200, 40)
    mask[185:192, 20:180] = 255  # A scale bar, which that commit takes for a part of the shape.
    points = "".join(f"{x:.1f} {y:.1f}\n" for x, y in generate(1, 0, 80)[0])
    specimen = f"LM={points.count(chr(10))}\n{points}"
    files = specimens(range(2), range(4)) | {"box.tar": tar_of(specimens([2], range(4))), "empty.png": b""}
    files |= {"barred.jpg": encoded(photo(mask), "JPEG"), "two.tps": f"{specimen}SCALE=0.01\n{specimen}"}
    return write(ROOT / "finds", files)


def main():
    shutil.rmtree(ROOT, ignore_errors=True)
    finds, shapes, model = sources(), ROOT / "shapes", small_model(ROOT / "general")
    write(ROOT, {"catalogue.csv": "file,site\nbarred.jpg,north\n", "query.png": png(1, 9)})
    shapebeam.ingest(finds, shapes, model=model, labels=ROOT / "catalogue.csv")
    shapebeam.ingest(write(ROOT / "scaled", {"a.png": png(3)}), shapes, scale=0.5)
    shapebeam.train(shapes, ROOT / "model", features="embedding")
    shapebeam.prepare(shapes, ROOT / "views", rotations=2, size=16)
    with beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([])) as pipeline:
        rows = pipeline | t.ReadImageArchives(write(ROOT / "pending", {"b.png": png(4)})) | t.ExtractSilhouettes()
        rows | t.DescribeShapes() | t.AugmentRotations() | t.RunSCN(model) | t.WriteFeatures(shapes)
    answers = {
        "hits": [hit.as_json() for hit in shapebeam.search(shapes, ROOT / "query.png")[0].hits],
        "classes": shapebeam.classify(ROOT / "model", ROOT / "query.png").select(["label", "probability"]).to_pylist(),
        "views": len(shapebeam.ViewDataset(ROOT / "views")),
    }
    write(ROOT, {"answers.json": json.dumps(answers)})
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz"), "w:xz") as archive:
        archive.add(ROOT, ".")


if __name__ == "__main__":
    main()
