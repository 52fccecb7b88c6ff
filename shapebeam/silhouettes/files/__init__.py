"""From an image file's bytes to upright pixels."""

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.silhouettes.files.base import ImageFile, decoding
from shapebeam.silhouettes.files.common import CommonFile

__all__ = ["ImageFile", "open_image"]
_TIFF = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"


def open_image(data: bytes) -> ImageFile:
    """By its content, whatever its name says. The readers of TIFF and PDF are imported only for such a file."""
    if not data:
        raise BadInput(Reason.EMPTY_FILE, "the file is empty")
    if data.startswith(_TIFF):
        from shapebeam.silhouettes.files.tiff import TiffFile

        with decoding():
            return TiffFile(data)
    if data[:32].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        from shapebeam.silhouettes.files.pdf import PdfFile

        with decoding():
            return PdfFile(data)
    with decoding():
        return CommonFile(data)
