"""Outlines as morphometrics keeps them: tables of points, and TPS files."""

from shapebeam.base import limits
from shapebeam.base.delimited import decode
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.outlines.outline import Outline
from shapebeam.outlines.points import read_points
from shapebeam.outlines.tps import is_tps, read_tps


def read_outlines(data: bytes, suffix: str) -> list[Outline]:
    """The outlines in a file. None at all if it is some other text, such as a catalogue."""
    if len(data) > limits.OUTLINE_BYTES:
        raise BadInput(Reason.TOO_LARGE, f"a text file may have {limits.OUTLINE_BYTES >> 20} MiB at most")
    text = decode(data)
    outlines = read_tps(text) if is_tps(text) else read_points(text)
    if not outlines and suffix in ("tps", "xy"):
        raise BadInput(Reason.BAD_OUTLINE if data else Reason.EMPTY_FILE, "the file holds no points")
    return outlines
