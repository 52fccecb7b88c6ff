"""A mask image that comes with a photo."""

from collections.abc import Sequence

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.files import ImageFile, open_image
from shapebeam.silhouettes.flat import flat_mask, thresholded, transparency
from shapebeam.silhouettes.pictures import Picture


class GivenMasks:
    """One mask for every page of a photo, a stack with a page for each, or a file for each."""

    def __init__(self, files: Sequence[bytes]) -> None:
        self._files = files
        self._opened: tuple[bytes, ImageFile] | None = None

    def cutout(self, photo: Picture, page: int) -> Cutout:
        try:
            mask = self._picture(page)
        except BadInput as error:
            raise BadInput(Reason.BAD_MASK, f"its mask cannot be read: {error}") from None
        if abs(mask.width * photo.height / (mask.height * photo.width) - 1) > 0.02:
            sizes = f"{mask.width} x {mask.height}, but the upright photo is {photo.width} x {photo.height}"
            raise BadInput(Reason.BAD_MASK, f"its mask is {sizes}")
        cutout = transparency(mask) or flat_mask(mask, light=True) or thresholded(mask, True)
        if not cutout.mask.any():
            raise BadInput(Reason.BAD_MASK, "its mask is blank")
        return cutout._replace(method="given")

    def _picture(self, page: int) -> Picture:
        data = self._files[min(page, len(self._files) - 1)]
        if not data and len(self._files) > 1:
            raise BadInput(Reason.BAD_MASK, "there is none for this page")
        if self._opened is None or self._opened[0] is not data:
            self._opened = data, open_image(data)
        file = self._opened[1]
        pages = file.pages()
        if len(pages) > 1 and page > pages[-1]:
            raise BadInput(Reason.BAD_MASK, f"it has only {len(pages)} pages")
        return file.picture(page if len(pages) > 1 else 0)
