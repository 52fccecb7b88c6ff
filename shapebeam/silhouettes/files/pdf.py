"""The pages of a PDF, drawn without their text."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pypdfium2 as pdfium

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.schemas.units import Scale
from shapebeam.silhouettes.files.base import ImageFile, check_pages, check_pixels
from shapebeam.silhouettes.pictures import SOME_LOSS, Picture
from shapebeam.silhouettes.scales.resolution import from_dots

_POINTS = 72  # An inch.
_DOTS = 300  # An inch, for a page that is not a scan.
_LONGEST = 8000  # Pixels.
_PICTURED = [pdfium.raw.FPDF_PAGEOBJ_IMAGE, pdfium.raw.FPDF_PAGEOBJ_PATH, pdfium.raw.FPDF_PAGEOBJ_SHADING]
_LOCK = threading.Lock()  # PDFium must not run on two threads, even to close a file.


class PdfFile(ImageFile):
    def __init__(self, data: bytes) -> None:
        self._data = data
        with self._document() as document:
            check_pages(len(document))
            self._pages = [number for number in range(len(document)) if _may_have_picture(document, number)]

    @contextmanager
    def _document(self) -> Iterator[Any]:
        with _LOCK:
            try:
                document = pdfium.PdfDocument(self._data)
            except pdfium.PdfiumError as error:
                if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                    raise BadInput(Reason.UNSUPPORTED, "the PDF needs a password") from None
                raise
            with closing(document):
                yield document

    def pages(self) -> list[int]:
        return self._pages

    def resolution(self, page: int) -> Scale | None:
        with self._document() as document:
            return from_dots([_POINTS * _zoom(document[page])] * 2, "in")

    def _picture(self, number: int, detail: int | None) -> Picture:
        with self._document() as document:
            page = document[number]
            # Captions and running text are known for what they are here, and need not be told from the objects.
            for text in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_TEXT]):
                pdfium.raw.FPDFPageObj_SetIsActive(text, False)
            with closing(page.render(_zoom(page), draw_annots=False, rev_byteorder=True)) as bitmap:
                pixels = np.array(bitmap.to_numpy()[..., :3])
        return Picture(pixels, pixels.shape[1], pixels.shape[0], quality=SOME_LOSS)


def _may_have_picture(document: Any, number: int) -> bool:
    try:
        with closing(document[number]) as page:
            return next(page.get_objects(_PICTURED), None) is not None
    except pdfium.PdfiumError:
        return True  # It gets its failure when it is drawn.


def _zoom(page: Any) -> float:
    """Pixels a point. A scan is drawn with just the pixels that it has."""
    width, height = page.get_size()
    zooms = []
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        pixels, (left, bottom, right, top) = np.prod(image.get_px_size(), dtype=float), image.get_bounds()
        check_pixels(pixels)
        if image.level == 0 and pixels > 10_000 and (area := (right - left) * (top - bottom)) > 0.8 * width * height:
            zooms.append((pixels / area) ** 0.5)
    # The size is rounded up, so a zoom that is a hair too large would resample the whole scan.
    return float(min(max(zooms, default=_DOTS / _POINTS), _LONGEST / max(width, height)) * (1 - 1e-6))
