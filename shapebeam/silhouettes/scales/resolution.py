"""The scale that a scanner or a microscope wrote into its file, in millimetres.

It is None if the file does not say, or if its pixels are not square.
"""

import html
import re
from collections.abc import Sequence

from shapebeam.schemas.units import Scale, in_millimetres, unit_named

_PLACEHOLDERS = (1, 72, 96)  # Dots an inch that programs write when they know nothing.


def from_dots(dots: Sequence[float], unit: str, is_camera: bool = False) -> Scale | None:
    """From the dots in a unit of length, across and down. A camera's say how large to print, and nothing else."""
    across, down = map(float, dots)
    if is_camera or round(across * (2.54 if unit == "cm" else 1)) in _PLACEHOLDERS:
        return None
    return _square(1 / across, 1 / down, unit)


def from_description(description: str, dots: Sequence[float]) -> Scale | None:
    """From OME's XML, or from ImageJ's note of the unit that the dots are in."""
    if description.startswith("ImageJ="):
        unit = dict(re.findall(r"(\w+)=(.*)", description))["unit"].replace("\\u00B5", "µ")
        return _square(1 / dots[0], 1 / dots[1], unit)
    sizes = dict(re.findall(r"""PhysicalSize(\w+)\s*=\s*["']([^"']*)""", description))
    return _square(float(sizes["X"]), float(sizes.get("Y", sizes["X"])), html.unescape(sizes.get("XUnit", "µm")))


def _square(width: float, height: float, unit_name: str) -> Scale | None:
    unit = unit_named(unit_name)
    return in_millimetres(Scale(width, unit)) if unit and width > 0 and abs(height / width - 1) < 0.01 else None
