"""A shard of views as Parquet, as a WebDataset tar, or as loose images."""

import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam.base.outputs import safe_path, tar_bytes
from shapebeam.datasets.views import Drawn
from shapebeam.schemas.tables import vector_column

Files = Iterator[tuple[str, bytes]]
"""Paths within a split's folder, and their content."""
OURS = r"\d{5}\.(parquet|tar)|[^/]+/\d+_[\d-]+m?\.png"
_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


def parquet(drawn: Drawn, classes: tuple[str, ...], number: int) -> Files:
    """With the features in the form that Hugging Face `datasets` reads."""
    pictures = {"image": drawn.images} | ({} if drawn.photos is None else {"photo": drawn.photos})
    columns = {
        name: pa.array([data and {"bytes": data} for data in values], _IMAGE) for name, values in pictures.items()
    }
    columns |= {
        "label": pa.array(drawn.labels, pa.int64(), mask=drawn.labels < 0),
        "angle": pa.array(drawn.angles, pa.float32()),
        "mirrored": pa.array(drawn.mirrored),
        "shape_id": pa.array(drawn.shape_ids),
    } | {name: vector_column(values) for name, values in drawn.vectors.items()}
    features: dict[str, Any] = {name: {"_type": "Image"} for name in pictures}
    features |= {"label": {"_type": "ClassLabel", "names": classes}} if classes else {}
    buffer = io.BytesIO()
    table = pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(
        table,
        buffer,
        row_group_size=1024,
        use_dictionary=False,
        compression="none",
        write_statistics=["label", "angle", "shape_id"],
    )
    yield f"{number:05}.parquet", buffer.getvalue()


def webdataset(drawn: Drawn, classes: tuple[str, ...], number: int) -> Files:
    yield f"{number:05}.tar", tar_bytes(_samples(drawn, classes))


def _samples(drawn: Drawn, classes: tuple[str, ...]) -> Files:
    for i, name in enumerate(drawn.names()):
        label = int(drawn.labels[i])
        notes = {
            "label": classes[label] if label >= 0 else None,
            "angle": drawn.angles[i],
            "mirrored": bool(drawn.mirrored[i]),
            "shape_id": str(drawn.shape_ids[i]),
        }
        yield f"{name}.png", drawn.images[i]
        yield f"{name}.cls", b"%d" % label
        yield f"{name}.json", json.dumps(notes).encode()
        if drawn.photos and (photo := drawn.photos[i]):
            yield f"{name}.photo.png", photo
        for column, values in drawn.vectors.items():
            np.save(saved := io.BytesIO(), values[i])
            yield f"{name}.{column}.npy", saved.getvalue()


def folders(drawn: Drawn, classes: tuple[str, ...], number: int) -> Files:
    names = class_folders(classes)
    for name, label, image in zip(drawn.names(), drawn.labels, drawn.images, strict=True):
        yield f"{names[label]}/{name}.png", image


def class_folders(classes: tuple[str, ...]) -> list[str]:
    """A different folder for each class, on any file system, and lastly one for shapes without a label."""
    names: dict[str, str] = {}
    for label in (*classes, "unlabelled"):
        name = safe_path(label.replace("/", "_"))
        while name.casefold() in names:
            name += "_"
        names[name.casefold()] = name
    return list(names.values())


WRITERS = {"parquet": parquet, "webdataset": webdataset, "folders": folders}
