"""Made-up shapes, masks and photos, and the model to compare a device with."""

import cv2
import numpy as np
import torch

from shapebeam.base.arrays import Array
from shapebeam.generated import generate
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model, read_network
from shapebeam.model.files import GENERAL, ModelFiles

AGREEMENT = 0.999
"""The least first percentile of the cosine, between a device's vectors and those of the published network."""


def specimens(species: int, members: range) -> tuple[Shapes, Array]:
    """Shapes, and the species of each."""
    shapes = Shapes.of([generate(kind, member) for kind in range(species) for member in members])
    return shapes, np.arange(species).repeat(len(members))


def mask(number: int, side: int = 256) -> Array:
    return (portrait(generate(number % 1000, number // 1000), side, side / 16) > 127).astype(np.uint8) * 255


def photo(number: int) -> Array:
    """A mottled object on a plain backdrop, of 800 by 600 pixels."""
    rng, cover = np.random.default_rng(number), np.pad(mask(number, 500), ((50, 50), (150, 150)))
    mottled = cv2.resize(rng.normal((160, 90, 50), 18, (12, 16, 3)), cover.shape[::-1])
    pixels = np.where(cover[..., None], mottled, 205) + rng.normal(0, 3, mottled.shape)
    return np.asarray(pixels.clip(0, 255), np.uint8)


def general_model(device: str) -> Model:
    return Model(read_network(ModelFiles(GENERAL)), device)


def published_model() -> Model:
    """SCN as published, in float32 on the processor."""
    model = Model(read_network(ModelFiles(GENERAL)), "cpu", torch.float32)
    model.scn = lambda views: model.network.scn(views[:, None])
    return model


def low_cosine(a: Array, b: Array) -> float:
    """The first percentile of the cosines between matching vectors."""
    return float(np.percentile((a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1), 1))
