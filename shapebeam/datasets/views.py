"""Which views go into which shard, and drawing them.

A split is a series of rounds. Each holds one view of every shape, in an order of its own, so that a
shape's rotations lie far apart and a worker can work out its stretch without a table of all views.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.datasets.photos import Crops
from shapebeam.descriptors import column_of, compute
from shapebeam.geometry.canvas import draw_turned
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.trace import trace
from shapebeam.schemas.dataset import ViewSettings

_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE]


@dataclass(frozen=True)
class Drawn:
    """A shard's views. Each list and array has a value for every view."""

    images: list[bytes]
    photos: list[bytes | None] | None
    labels: Array
    """-1 for none."""
    angles: Array
    mirrored: Array
    shape_ids: Array
    vectors: dict[str, Array]

    def names(self) -> list[str]:
        """Without dots, which WebDataset would take for the start of an extension."""
        each = zip(self.shape_ids.tolist(), self.angles.tolist(), self.mirrored.tolist(), strict=True)
        return [
            f"{identity}_{angle:g}{'m' if mirrored else ''}".replace(".", "-") for identity, angle, mirrored in each
        ]


def stretch(shapes: int, views: int, seed: int, start: int, stop: int) -> tuple[Array, Array]:
    """The shape and the view at each place from `start` to `stop` of a split."""
    first_views = np.random.default_rng([seed, 0]).integers(views, size=shapes)
    rounds = range(start // shapes, (stop - 1) // shapes + 1)
    chosen = np.concatenate([_order(shapes, seed, turn) for turn in rounds])[start % shapes :][: stop - start]
    return chosen, (first_views[chosen] + np.arange(start, stop) // shapes) % views


def _order(shapes: int, seed: int, turn: int) -> Array:
    """Odd shapes never end a round and even ones never start it, so no shape meets itself between two."""
    rng = np.random.default_rng([seed, 1, turn])
    order = rng.permutation(shapes)
    if len(odd := np.flatnonzero(order % 2 == 1)):
        order[[0, odd[0]]] = order[[odd[0], 0]]
    even = np.flatnonzero(order % 2 == 0)
    order[[-1, even[-1]]] = order[[even[-1], -1]]
    return order


def draw_views(
    collection: Collection, positions: Array, labels: Array, views: Array, settings: ViewSettings, crops: Crops | None
) -> Drawn:
    mirrored, turns = np.divmod(views, settings.rotations)
    angles, mirrored = (turns * 360 / settings.rotations).round(3), mirrored > 0
    distinct, which = np.unique(positions, return_inverse=True)
    shapes = collection.shapes(distinct)
    images, outlines = [], []
    for picture in _pictures(shapes, which, angles, mirrored, settings.size):
        images.append(encode(picture))
        if settings.view_descriptors:
            outlines.append(_outline(picture))
    described = Shapes.of(outlines) if settings.view_descriptors else shapes
    vectors = {column_of(spec): compute(spec, described)[... if outlines else which] for spec in settings.descriptors}
    if settings.embeddings:
        vectors["embedding"] = collection.vectors(distinct)[which]
    photos = (
        [None if p is None else encode(p[..., ::-1]) for p in crops.turned(positions, angles, mirrored)]
        if crops
        else None
    )
    return Drawn(images, photos, labels, angles, mirrored, collection.ids[positions], vectors)


def _pictures(shapes: Shapes, which: Array, angles: Array, mirrored: Array, size: int) -> Iterator[Array]:
    packed, picture = [shapes.packed(i) for i in range(len(shapes))], np.empty((size, size), np.uint8)
    for shape, angle, mirror in zip(which.tolist(), angles.tolist(), mirrored.tolist(), strict=True):
        points, starts = packed[shape]
        draw_turned(points, starts, angle, mirror, picture)
        yield picture


def _outline(picture: Array) -> Shape:
    """A shape that is thinner than a pixel is as much of it as shows."""
    return trace((picture > 127).view(np.uint8)) or trace(picture) or [np.zeros((3, 2), np.float32)]


def encode(picture: Array) -> bytes:
    return cv2.imencode(".png", picture, _PNG)[1].tobytes()
