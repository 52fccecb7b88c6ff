"""Outlines as morphometrics keeps them: tables of points, TPS files and ImageJ's selections."""

from itertools import islice

from shapebeam.base import limits
from shapebeam.base.delimited import decode
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.outlines.imagej import read_roi
from shapebeam.outlines.outline import Outline
from shapebeam.outlines.points import read_points
from shapebeam.outlines.tps import is_tps, read_tps


def read_outlines(data: bytes, suffix: str) -> list[Outline]:
    """The outlines in a file. None at all if it is some other text, such as a catalogue."""
    must_have_some = suffix in ("tps", "xy", "roi")
    if len(data) > limits.OUTLINE_BYTES:
        raise BadInput(Reason.TOO_LARGE, f"a file of outlines may have {limits.OUTLINE_BYTES >> 20} MiB at most")
    if must_have_some and not data:
        raise BadInput(Reason.EMPTY_FILE, "the file is empty")
    if suffix == "roi":
        return [read_roi(data)]
    text = decode(data)
    outlines = list(islice(read_tps(text) if is_tps(text) else read_points(text), limits.OBJECTS + 1))
    if len(outlines) > limits.OBJECTS:
        raise BadInput(Reason.TOO_LARGE, f"the file has more than {limits.OBJECTS:,} outlines")
    if must_have_some and not outlines:
        raise BadInput(Reason.BAD_OUTLINE, "the file holds no points")
    return outlines
