"""The scale that a scanner or a microscope wrote into its file."""

import html
import re
from contextlib import suppress

from PIL import ExifTags, Image

from shapebeam.schemas.units import Scale, in_millimetres, unit_named

_PLACEHOLDERS = (1, 72, 96)  # Dots an inch that programs write when they know nothing.


def resolution_of(image: Image.Image) -> Scale | None:
    """In millimetres. None if the file does not say, or its pixels are not square."""
    with suppress(ArithmeticError, KeyError, OSError, SyntaxError, TypeError, ValueError):
        tags = image.getexif()
        description = str(tags.get(ExifTags.Base.ImageDescription, ""))
        if "PhysicalSizeX" in description:
            return _ome(description)
        if description.startswith("ImageJ="):
            return _imagej(description, tags)
        if ExifTags.Base.FocalLength in tags.get_ifd(ExifTags.IFD.Exif):
            return None  # A camera's dots an inch say how large to print, and nothing of the object.
        across, down = map(float, image.info["dpi"])
        return None if round(across) in _PLACEHOLDERS else _square(1 / across, 1 / down, "in")
    return None


def _ome(description: str) -> Scale | None:
    sizes = dict(re.findall(r"""PhysicalSize(\w+)\s*=\s*["']([^"']*)""", description))
    unit = html.unescape(sizes.get("XUnit", "µm"))
    return _square(float(sizes["X"]), float(sizes.get("Y", sizes["X"])), unit)


def _imagej(description: str, tags: Image.Exif) -> Scale | None:
    unit = dict(re.findall(r"(\w+)=(.*)", description))["unit"].replace("\\u00B5", "µ")
    return _square(1 / float(tags[ExifTags.Base.XResolution]), 1 / float(tags[ExifTags.Base.YResolution]), unit)


def _square(width: float, height: float, unit_name: str) -> Scale | None:
    # TIFF's texts are read as Latin-1, which turns the UTF-8 for µ into two characters.
    unit = unit_named(re.sub("Âµ|Î¼", "µ", unit_name))
    return in_millimetres(Scale(width, unit)) if unit and width > 0 and abs(height / width - 1) < 0.01 else None
