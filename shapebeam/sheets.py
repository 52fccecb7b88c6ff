"""Contact sheets: small pictures in rows, each with a caption."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape, fitted
from shapebeam.outputs import MARK
from shapebeam.silhouettes.decode import Picture, in_colour, shrunk

TILE = 144
_GAP, _LINE = 8, 13


class Tile(NamedTuple):
    image: Image.Image
    caption: str


def svg_path(shape: Shape, size: float = 100) -> str:
    """Path data for the shape, fitted to a square."""
    rings = (
        " ".join(f"{x:.1f},{y:.1f}" for x, y in ring.tolist()) for ring in fitted(shape, size, size / 50)
    )
    return "".join(f"M{ring}Z" for ring in rings)


def render(template: str, **values: object) -> bytes:
    """Fill in a page or a drawing from `templates/`. Every value is escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shapebeam"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(mark=MARK, **values).encode()


def silhouette_image(shape: Shape, size: int = TILE, colour: str = "#1f2937") -> Image.Image:
    image = Image.new("RGB", (size, size), "white")
    image.paste(colour, mask=Image.fromarray(portrait(shape, size, size / 24)))
    return image


def outlined_image(picture: Picture, shapes: Sequence[Shape], size: int = TILE) -> Image.Image:
    """The picture with the shapes' rings drawn over it."""
    image = Image.fromarray(in_colour(shrunk(picture.pixels, 2 * size)))
    pen = ImageDraw.Draw(image)
    for ring in (ring for shape in shapes for ring in shape):
        pen.line((np.r_[ring, ring[:1]] * image.width / picture.width).ravel().tolist(), "#ff2d75", 3)
    image.thumbnail((size, size))
    return image


def contact_sheet(rows: Sequence[Sequence[Tile]]) -> Image.Image:
    across, down = TILE + _GAP, TILE + 2 * _LINE + 2 * _GAP
    sheet = Image.new(
        "RGB", (max(map(len, rows), default=1) * across + _GAP, max(len(rows), 1) * down + _GAP), "#f3f4f6"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    for y, row in enumerate(rows):
        for x, (image, caption) in enumerate(row):
            left, top = _GAP + x * across, _GAP + y * down
            sheet.paste(image, (left + (TILE - image.width) // 2, top + (TILE - image.height) // 2))
            for i, line in enumerate(caption.splitlines()[:2]):
                line = line[-60:]
                while pen.textlength(line, font) > TILE:  # The end of a path says the most.
                    line = line[1:]
                pen.text((left, top + TILE + 2 + i * _LINE), line, "black", font)
    return sheet
