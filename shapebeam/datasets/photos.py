"""Photos turned along with their masks. Each is cut out once, and turned from that for every view."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Folder, read_range
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.canvas import frame
from shapebeam.geometry.rings import packed, rotation
from shapebeam.rendering import originals
from shapebeam.silhouettes.pictures import in_colour, shrunk

BUNDLE = 64
_ROOM = 3  # A cut-out's side over a view's: twice the resolution, and room for the corners as it turns.


@dataclass(frozen=True)
class Crops:
    """Raw pixels in a scratch folder: for each position, a byte that says whether it has a photo, then the photo."""

    folder: Folder
    size: int

    def cut(self, collection: Collection, bundle: int) -> None:
        positions = np.arange(bundle * BUNDLE, min((bundle + 1) * BUNDLE, len(collection)))
        side, pieces = _ROOM * self.size, []
        for row, shape in zip(collection.rows(positions, originals.COLUMNS), collection.shapes(positions), strict=True):
            pixels: Array = np.zeros((side, side, 3), np.uint8)
            if picture := originals.original_picture(row, detail=None):
                x, y, radius = frame(*packed(shape))
                scale = self.size / radius
                small = in_colour(shrunk(picture.pixels, max(round(max(picture.width, picture.height) * scale), 1)))
                zoom = scale * np.array([picture.width, picture.height]) / small.shape[1::-1]
                matrix = np.c_[np.diag(zoom), side / 2 - 0.5 + zoom / 2 - scale * np.array([x, y])]
                pixels = cv2.warpAffine(small, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
            pieces += [bytes([picture is not None]), pixels.tobytes()]
        self.folder.write(str(bundle), b"".join(pieces))

    def turned(self, positions: Array, angles: Array, mirrored: Array) -> Iterator[Array | None]:
        side, double = _ROOM * self.size, 2 * self.size
        length = 1 + 3 * side**2
        for position, angle, mirror in zip(positions.tolist(), angles, mirrored, strict=True):
            data = read_range(self.folder / str(position // BUNDLE), position % BUNDLE * length, length)
            linear = rotation(angle) @ np.diag([-1 if mirror else 1, 1])
            matrix = np.c_[linear, (double - 1) / 2 - linear @ np.full(2, (side - 1) / 2)]
            pixels = np.frombuffer(data, np.uint8, offset=1).reshape(side, side, 3)
            yield shrunk(cv2.warpAffine(pixels, matrix, (double, double)), self.size) if data[0] else None
