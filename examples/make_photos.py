"""Make up the photos for the tutorial: `python examples/make_photos.py` writes `finds/`, `new.jpg` and `sherd.jpg`."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from shapebeam.base.arrays import Array
from shapebeam.generated import generate
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import rotation, transformed

KINDS = {"jugs": 2, "flasks": 16, "cups": 30, "pins": 3, "blades": 8}
rng = np.random.default_rng(0)


def mask_of(species: int, member: int, degrees: float) -> Array:
    """1 on the object and 0 around it, in a picture of 640 by 520 pixels."""
    shape = transformed(generate(species, member, 400), rotation(degrees))
    return np.pad(portrait(shape, 420, rng.uniform(20, 60)), ((20, 80), (110, 110))) / 255


def photograph(mask: Array, path: Path) -> None:
    """A mottled object with its shadow on a grey table, above a bar of five squares."""
    table = np.linspace(215, 190, 640)[None, :, None] * np.ones((520, 1, 3))
    shadow = cv2.GaussianBlur(np.roll(mask, (8, 10), (0, 1)), (0, 0), 8)
    mottle = cv2.resize(rng.normal(0, 9, (26, 32)), (640, 520), interpolation=cv2.INTER_CUBIC)
    roundness = 0.6 + 0.4 * cv2.GaussianBlur(mask, (0, 0), 14)
    clay = (rng.normal([175, 110, 70], 10) + mottle[..., None]) * roundness[..., None]
    pixels = table * (1 - 0.3 * shadow[..., None]) * (1 - mask[..., None]) + clay * mask[..., None]
    for square in range(5):
        pixels[470:484, 220 + 40 * square : 260 + 40 * square] = 250 if square % 2 else 20
    cv2.rectangle(pixels, (220, 470), (419, 483), (20, 20, 20))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)).save(path, quality=90)


for kind, species in KINDS.items():
    for member in range(8):
        photograph(mask_of(species, member, rng.normal(0, 8)), Path("finds", kind, f"{member + 1}.jpg"))
photograph(mask_of(KINDS["cups"], 20, 60), Path("new.jpg"))

sherd = mask_of(KINDS["jugs"], 2, 150)
for row, crack in enumerate(np.interp(range(520), np.linspace(0, 520, 14), rng.normal(290, 12, 14))):
    sherd[row, : int(crack)] = 0
photograph(sherd, Path("sherd.jpg"))
