"""A prepared data set as a PyTorch data set."""

import io
import json
import tarfile
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from PIL import Image
from torch.utils.data import IterableDataset, get_worker_info

from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Folder, Location, is_remote, locate, read_bytes
from shapebeam.datasets.fetching import fetched_apart
from shapebeam.datasets.formats import class_folders
from shapebeam.datasets.record import read_record

Sample = dict[str, Any]


class ViewDataset(IterableDataset[Sample]):
    """Streams one split, in any format, sharing its files among a DataLoader's workers.

    A sample has `image` (1, size, size) in [0, 1], `label` (an index into `classes`, or -1), `angle`,
    `mirrored` and `shape_id`, and any `photo` and vectors that were prepared. With `shuffle`, each pass
    has another order, drawn from PyTorch's random numbers.
    """

    def __init__(self, dataset: Location, split: str = "train", shuffle: bool = False) -> None:
        self._folder, self._shuffle = Folder(locate(dataset)), shuffle
        record = read_record(self._folder)
        if split not in record.shapes:
            raise UsageError(f"the data set has no split {split!r}; it has {', '.join(record.shapes)}")
        self.classes, self._settings = record.classes, record.views
        self._length = sum(record.shapes[split]) * record.views.views
        self._paths = sorted(file.path for file in self._folder.files(f"{split}/") if "/." not in file.path)
        self._labels = {
            name: label if label < len(self.classes) else -1 for label, name in enumerate(class_folders(self.classes))
        }

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        paths = self._paths[worker.id :: worker.num_workers] if worker else self._paths
        read = {"parquet": self._parquet, "webdataset": self._tar, "folders": self._image}[self._settings.format]
        paths = self._ordered(paths)
        locations = [self._folder / path for path in paths]
        files = fetched_apart(locations) if worker and is_remote(self._folder.location) else map(read_bytes, locations)
        for path, data in zip(paths, files, strict=True):
            yield from map(self._tensors, self._ordered(read(path, data)))

    def _ordered(self, items: list[Any]) -> list[Any]:
        return [items[i] for i in torch.randperm(len(items)).tolist()] if self._shuffle else items

    def _parquet(self, path: str, data: bytes) -> list[Sample]:
        rows = pq.read_table(pa.BufferReader(data)).to_pylist()
        return [
            {name: value["bytes"] if isinstance(value, dict) else value for name, value in row.items()} for row in rows
        ]

    def _tar(self, path: str, data: bytes) -> list[Sample]:
        samples = []
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for _, members in groupby(tar, lambda member: member.name.partition(".")[0]):
                parts = {m.name.partition(".")[2]: data[m.offset_data : m.offset_data + m.size] for m in members}
                vectors = {
                    name[:-4]: np.load(io.BytesIO(part)) for name, part in parts.items() if name.endswith(".npy")
                }
                pictures = {"image": parts["png"], "photo": parts.get("photo.png")}
                samples.append(json.loads(parts["json"]) | pictures | vectors | {"label": int(parts["cls"])})
        return samples

    def _image(self, path: str, data: bytes) -> list[Sample]:
        _, label, name = path.removesuffix(".png").split("/")
        identity, angle = name.removesuffix("m").replace("-", ".").split("_")
        place = {"angle": float(angle), "mirrored": name.endswith("m"), "shape_id": identity}
        return [{"image": data, "label": self._labels[label], **place}]

    def _tensors(self, row: Sample) -> Sample:
        sample = {
            name: torch.tensor(value) if isinstance(value, list | np.ndarray) else value for name, value in row.items()
        }
        sample |= {
            "image": _pixels(row["image"]),
            "label": -1 if row["label"] is None else row["label"],
            "shape_id": int(row["shape_id"]),
        }
        photo = row.get("photo")
        sample.pop("photo", None)
        if self._settings.photos:
            sample["photo"] = _pixels(photo) if photo else torch.zeros(3, self._settings.size, self._settings.size)
        return sample


def _pixels(png: bytes) -> torch.Tensor:
    return torch.from_numpy(np.atleast_3d(np.array(Image.open(io.BytesIO(png))))).permute(2, 0, 1) / 255
