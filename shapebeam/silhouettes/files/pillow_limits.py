"""Reading the rare file that is within shapebeam's limits but beyond Pillow's, which hold for the whole program."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PIL import Image, PngImagePlugin

from shapebeam.base import limits

_Result = TypeVar("_Result")
_lock = threading.RLock()


def past_pillows_limits(step: Callable[[], _Result]) -> _Result:
    """Run the step. Only if Pillow refuses, its limits are raised for a second try, and then put back."""
    try:
        return step()
    except (Image.DecompressionBombError, ValueError) as error:
        if isinstance(error, ValueError) and "MAX_TEXT_CHUNK" not in str(error):
            raise
    with _lock:
        pixels, text = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
        # Pillow refuses twice its limit, which large scans exceed. Editors leave megabytes of notes and profiles.
        Image.MAX_IMAGE_PIXELS = pixels and max(pixels, limits.PIXELS // 2)
        PngImagePlugin.MAX_TEXT_CHUNK = max(text, PngImagePlugin.MAX_TEXT_MEMORY)
        try:
            return step()
        finally:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = pixels, text
