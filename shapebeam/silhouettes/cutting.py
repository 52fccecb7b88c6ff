"""One picture on its way to silhouettes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.annotations.record import Annotations
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.trace import trace
from shapebeam.schemas.settings import Extraction, Method, Objects
from shapebeam.schemas.units import PIXEL, Scale, parse_length
from shapebeam.silhouettes import ink, photos
from shapebeam.silhouettes.annotated import annotated
from shapebeam.silhouettes.appearance import Appearance
from shapebeam.silhouettes.choose import cut_by_rule
from shapebeam.silhouettes.confidence import confidence
from shapebeam.silhouettes.cutout import WHOLE, Cutout, Window, above, numbered_regions
from shapebeam.silhouettes.files import ImageFile
from shapebeam.silhouettes.given import GivenMasks
from shapebeam.silhouettes.maps import SIDE, Look, Maps
from shapebeam.silhouettes.objects import Silhouette, blank, each_object, placed, plausibility
from shapebeam.silhouettes.parts import without_dust
from shapebeam.silhouettes.pictures import DETAIL
from shapebeam.silhouettes.scales.bars import bar_length, look_for_bar

_LEAST_SPAN = 200  # Pixels across an object, below which a large JPEG is decoded in more detail.
_CLEANED = (Method.AUTO, Method.DRAWING)  # A method that is forced gives just what it finds.


class Looks(NamedTuple):
    """What a picture needs the network to look at."""

    main: Look | None = None
    bar: Look | None = None


class Cutting:
    """One picture on its way to silhouettes.

    The network's maps of `first_looks` go to `note_first`, and its maps of `second_look` go to `silhouettes`.
    """

    def __init__(
        self, file: ImageFile, number: int, given: GivenMasks | Annotations | None, settings: Extraction
    ) -> None:
        self.settings, self._file, self._number, self._given = settings, file, number, given
        self._several = settings.objects == Objects.ALL
        self.picture = file.picture(number, DETAIL * (2 if self._several or settings.scale_bar else 1))
        self._cutout: Cutout | None = None
        self._shape: Shape = []
        self._first: Maps | None = None
        self._bar_maps: list[Maps] = []
        self._window, self._clutter, self._method = WHOLE, 0.0, "backdrop"
        if given is None:
            self._cut_by_rule()
        elif isinstance(given, GivenMasks):
            self._take(given.cutout(self.picture, number))

    @property
    def _is_photo(self) -> bool:
        return self._cutout is None and self._given is None

    @property
    def _is_draft(self) -> bool:
        return bool(self.picture.pixels.shape[1] < self.picture.width)

    def _cut_by_rule(self) -> None:
        cutout = cut_by_rule(self.picture, self.settings.silhouette, self._several)
        if cutout and self._is_draft and self._decode_more(Window.around(cutout.mask, 0), _LEAST_SPAN):
            cutout = cut_by_rule(self.picture, self.settings.silhouette, self._several) or cutout
        if cutout:
            self._take(cutout)

    def _take(self, cutout: Cutout) -> None:
        if cutout.labels is not None and not self._several and cutout.mask.all():
            raise BadInput(Reason.NO_SILHOUETTE, "its labels leave no background; read them with --objects all")
        if self.settings.invert:
            cutout = Cutout((cutout.mask == 0).view(np.uint8), cutout.method, cutout.confidence)
        mask, shape = cutout.mask, trace(cutout.mask)
        if not shape:
            raise blank()
        if self._given is None:
            mask, shape = ink.unframed(mask, shape)
        self._cutout, self._shape = cutout._replace(mask=mask), self._dusted(shape)

    def _dusted(self, shape: Shape) -> Shape:
        return without_dust(shape) if len(shape) > 1 and self._is_cleaned and not self._several else shape

    def _decode_more(self, window: Window, least_span: float) -> bool:
        """Decode a large JPEG again, if the window has too few pixels across. Returns whether it did."""
        picture = self.picture
        span = max(window.crop(picture.pixels).shape[:2])
        if span >= least_span or not self._is_draft:
            return False
        self.picture = self._file.picture(self._number, int(max(picture.pixels.shape[:2]) * min(least_span / span, 4)))
        return True

    @property
    def _is_ink(self) -> bool:
        return self._cutout is not None and self._cutout.labels is None and self._is_cleaned

    @property
    def _is_cleaned(self) -> bool:
        return self._given is None and self.settings.silhouette in _CLEANED

    def first_looks(self) -> Looks:
        bar = look_for_bar(self.picture) if self.settings.scale_bar else None
        if self._is_photo:
            return Looks(Look(self.picture.pixels), bar)
        if self._cutout and self._is_ink and ink.needs_network(self._shape):
            return Looks(ink.look_at_ink(self._cutout.mask, self._shape), bar)
        return Looks(None, bar)

    def note_first(self, main: Maps | None, bar: Maps | None) -> None:
        self._first, self._bar_maps = main, [maps for maps in (bar, main) if maps]
        if main and self._is_photo:
            self._clutter = photos.clutter(self.picture.pixels, main)
            self._method = "backdrop" if self._clutter < photos.PLAIN else "scene"

    @property
    def for_segmenter(self) -> Maps | None:
        """The first maps, if the slower segmenter is to improve on them."""
        method = self.settings.silhouette
        wanted = method == Method.LEARNED or (
            method == Method.AUTO and self.settings.segmenter and self._method == "scene"
        )
        return self._first if wanted and self._is_photo else None

    def note_segmenter(self, maps: Maps) -> None:
        self._first, self._method = maps, "learned"

    def second_look(self) -> Look | None:
        if not (self._first and self._is_photo) or self._method == "learned":
            return None
        if self._several:
            close_up = photos.objects_close_up(self._first, (self.picture.width, self.picture.height))
        else:
            close_up = photos.subject_close_up(self._first, (self.picture.width, self.picture.height))
        if close_up is None:
            return None
        self._decode_more(close_up.window, _LEAST_SPAN if close_up.side == SIDE else 3 * close_up.side)
        self._window = close_up.window.on_pixels_of(self.picture.pixels)
        return close_up.look(self.picture.pixels)

    def silhouettes(self, second: Maps | None = None) -> list[Silhouette | BadInput]:
        found: Sequence[Silhouette | BadInput]
        if self._cutout:
            found = self._of_mask(self._cutout)
        elif isinstance(self._given, Annotations):
            found = annotated(self._given, self.picture)
        elif self._several:
            assert self._first
            found = self._of_objects(second or self._first)
        else:
            assert self._first
            found = [self._of_subject(self._first, second)]
        shapes = [one for one in found if isinstance(one, Silhouette)]
        looks, scale = Appearance(self.picture, shapes[0].method if shapes else "", len(shapes) > 1), self._scale()
        return [
            one
            if isinstance(one, BadInput)
            else replace(one, page=self._number, scale=scale, appearance=looks.of(one.shape))
            for one in found
        ]

    def _of_mask(self, cutout: Cutout) -> list[Silhouette]:
        shape, forced = self._shape, self.settings.silhouette == Method.DRAWING
        clean = ink.cleaned(cutout, shape, self._first, self._several, forced) if self._is_ink else cutout
        if self._several:
            return each_object(self.picture, clean)
        if clean is not cutout:
            cutout, shape = clean, self._dusted(trace(clean.mask))
        return [placed(self.picture, cutout, shape, plausibility(shape))]

    def _of_subject(self, first: Maps, second: Maps | None) -> Silhouette:
        if first.subject.max() <= 0 and (second is None or second.subject.max() <= 0):
            raise self._nothing()
        closer = (self._window, second) if second else None
        mask, window, clues = photos.cut_subject(self.picture.pixels, first, closer, self._clutter)
        cutout = Cutout(mask, self._method, float(confidence("subject", clues)), window=window)
        if self.settings.invert:
            cutout = self._inverted(cutout)
        if not (shape := trace(cutout.mask)):
            raise self._nothing()
        return placed(self.picture, cutout, without_dust(shape))

    def _of_objects(self, maps: Maps) -> list[Silhouette]:
        numbers, clues = photos.cut_objects(self.picture.pixels, maps)
        if not numbers.any():
            raise self._nothing()
        chances, cutout = confidence("object", clues), Cutout(above(numbers), self._method, 1.0)
        if self.settings.invert:
            return each_object(self.picture, self._inverted(cutout._replace(confidence=float(chances.min()))))
        regions = [region._replace(confidence=float(chances[n - 1])) for n, region in numbered_regions(numbers).items()]
        return each_object(self.picture, cutout, regions)

    def _inverted(self, cutout: Cutout) -> Cutout:
        return cutout._replace(mask=1 - cutout.window.placed(cutout.mask, self.picture.pixels.shape), window=WHOLE)

    def _nothing(self) -> BadInput:
        if np.max(cv2.meanStdDev(self.picture.pixels)[1]) < 4:
            return blank()
        return BadInput(Reason.NO_SILHOUETTE, "no object stands out in the image")

    def _scale(self) -> Scale | None:
        settings = self.settings
        if settings.scale_bar:
            length, pixels = parse_length(settings.scale_bar), bar_length(self.picture, self._bar_maps)
            return Scale(length.amount / pixels, length.unit) if pixels else None
        if settings.scale == "file":
            return self._file.resolution(self._number)
        return PIXEL if settings.scale is None else parse_length(settings.scale)
