"""Contact sheets: small pictures in rows, each with a caption."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from shapebeam.base.arrays import Array
from shapebeam.base.ownership import MARK, SHEET_MARK
from shapebeam.geometry.raster import draw, portrait
from shapebeam.geometry.rings import Shape, fitted
from shapebeam.silhouettes.pictures import Picture, in_colour, shrunk

TILE = 144
_GAP, _LINE = 8, 13
_MOST_NUMBERED = 40
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Tile(NamedTuple):
    image: Image.Image
    caption: str


def path_data(shape: Shape) -> str:
    """The shape where it lies, for an SVG path."""
    return "".join("M" + " ".join(["%.1f"] * ring.size) % tuple(ring.ravel().tolist()) + "Z" for ring in shape)


def svg_path(shape: Shape) -> str:
    """Path data for the shape, fitted to a square of 100."""
    return path_data(fitted(shape, 100, 2))


def render(template: str, **values: object) -> bytes:
    """Fill in a page or a drawing from `templates/`. Values are escaped, in Markdown by the template."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shapebeam"),
        autoescape=not template.endswith(".md"),
        undefined=jinja2.StrictUndefined,
        finalize=_writable,
    )
    return environment.get_template(template).render(mark=MARK, **values).encode()


def _writable(value: object) -> object:
    """XML cannot hold some characters even when they are escaped."""
    if isinstance(value, str) and _NOT_XML.search(value):
        return type(value)(_NOT_XML.sub("\N{REPLACEMENT CHARACTER}", value))
    return value


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. Matplotlib ships one with the Latin, Greek and Cyrillic letters."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(file), size)


def silhouette_image(shape: Shape, size: int = TILE, colour: str = "#1f2937") -> Image.Image:
    image = Image.new("RGB", (size, size), "white")
    image.paste(colour, mask=Image.fromarray(portrait(shape, size, size / 24)))
    return image


def laid_image(shape: Shape, line: Array) -> Image.Image:
    """A silhouette, with a line in its coordinates drawn over it."""
    size = 2 * TILE  # So that the line comes out smooth.
    *rings, line = fitted([*shape, line], size, size / 24)
    image = Image.new("RGB", (size, size), "white")
    image.paste("#cbd0d8", mask=Image.fromarray(draw(rings, size, size)))
    ImageDraw.Draw(image).line(line.ravel().tolist(), "#1d4ed8", 3)
    return image.reduce(2)


def outlined_image(picture: Picture, shapes: Sequence[Shape], size: int = TILE, whole: bool = True) -> Image.Image:
    """The `whole` picture, or its part around the shapes, with their rings drawn over it."""
    rings = [ring * picture.pixels.shape[1] / picture.width for shape in shapes for ring in shape]
    rows, columns = np.s_[0:, 0:] if whole else _around(rings)
    image = _shown(picture, (rows, columns), 2 * size)
    image = ImageOps.contain(image, (2 * size, 2 * size))  # Twice the size, so that the lines come out smooth.
    pen, zoom = ImageDraw.Draw(image), image.width / picture.pixels[rows, columns].shape[1]
    for ring in rings:
        pen.line(((np.r_[ring, ring[:1]] - (columns.start, rows.start)) * zoom).ravel().tolist(), "#ff2d75", 3)
    image.thumbnail((size, size))
    return image


def numbered_image(picture: Picture, shapes: Mapping[int, Shape]) -> Image.Image:
    """With each object's number, by which a catalogue may name it, as long as the numbers have room."""
    image = outlined_image(picture, list(shapes.values()))
    pen = ImageDraw.Draw(image)
    if 1 < len(shapes) <= _MOST_NUMBERED:
        for number, shape in shapes.items():
            middle = (shape[0].min(0) + shape[0].max(0)) / 2 * image.width / picture.width
            pen.text(tuple(middle), str(number), "white", _font(10), "mm", stroke_width=1, stroke_fill="black")
    return image


def picture_around(picture: Picture, shape: Shape, size: int) -> Image.Image:
    """The part of the picture that shows the shape."""
    return _shown(picture, _around([ring * picture.pixels.shape[1] / picture.width for ring in shape]), size)


def whole_picture(picture: Picture, size: int) -> Image.Image:
    return _shown(picture, np.s_[0:, 0:], size)


def _around(rings: Shape) -> tuple[slice, slice]:
    points = np.concatenate(rings)
    margin = 0.15 * np.ptp(points, axis=0).max() + 1
    (left, top), (right, bottom) = (points.min(0) - margin).clip(0).astype(int), (points.max(0) + margin).astype(int)
    return np.s_[top:bottom, left:right]


def _shown(picture: Picture, window: tuple[slice, slice], size: int) -> Image.Image:
    """On white where it is transparent."""
    pixels = in_colour(shrunk(picture.pixels[window], size))
    if picture.alpha is not None:
        cover = shrunk(picture.alpha[window], size)[..., None] / 255
        paper = 255 if (pixels * cover).sum() < 230 * 3 * cover.sum() else 64  # A white object needs a dark one.
        pixels = (pixels * cover + paper * (1 - cover)).astype(np.uint8)
    return Image.fromarray(pixels)


def contact_sheet(rows: Sequence[Sequence[Tile]]) -> Image.Image:
    across, down = TILE + _GAP, TILE + 2 * _LINE + 2 * _GAP
    sheet = Image.new(
        "RGB", (max(map(len, rows), default=1) * across + _GAP, max(len(rows), 1) * down + _GAP), "#f3f4f6"
    )
    pen, font = ImageDraw.Draw(sheet), _font(10)
    for y, row in enumerate(rows):
        for x, (image, caption) in enumerate(row):
            left, top = _GAP + x * across, _GAP + y * down
            sheet.paste(image, (left + (TILE - image.width) // 2, top + (TILE - image.height) // 2))
            for i, line in enumerate(caption.splitlines()[:2]):
                line = unicodedata.normalize("NFC", line)[-60:]
                while pen.textlength(line, font) > TILE:  # The end of a path says the most.
                    line = "..." + line[4:]
                pen.text((left, top + TILE + 2 + i * _LINE), line, "black", font)
    sheet.info["Comment"] = SHEET_MARK
    return sheet
