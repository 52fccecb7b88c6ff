"""From a batch of files to a batch of rows. A file that gives no shape gives a failure instead."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from shapebeam.batch import Batch
from shapebeam.errors import BadInput
from shapebeam.geometry.rings import signed_area
from shapebeam.geometry.shapes import Shapes
from shapebeam.labels import labelled
from shapebeam.outlines import read_outlines
from shapebeam.outputs import SHEET_MARK
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.settings import Extraction, Objects
from shapebeam.schemas.tables import ROWS, row_id
from shapebeam.silhouettes.choose import cut_out
from shapebeam.silhouettes.decode import DETAIL, ImageFile, Picture, shrunk
from shapebeam.silhouettes.given import annotated, given_mask
from shapebeam.silhouettes.objects import Found, shapes_in
from shapebeam.sources.entries import Entry
from shapebeam.sources.kinds import Kind, kind_of, suffix_of, unwrapped

_LEARNED_BATCH = 16
_LEAST_SPAN = 200  # Pixels across an object, below which a large JPEG is decoded in more detail.


class _Waiting(NamedTuple):
    """A picture for the learned segmenter."""

    picture: Picture
    page: int


def origin_of(entry: Entry, page: int, number: int) -> tuple[object, ...]:
    """The values of the ORIGIN columns, still without label and fields."""
    source = entry.source
    identity = row_id(source.key, entry.member, entry.repeat, page, number)
    return (
        identity,
        source.location,
        entry.file,
        entry.member,
        entry.repeat,
        None,
        None,
        None,
        entry.sidecar or None,
    )


def extract(batch: Batch, device: str = "auto", most: int | None = None) -> Batch:
    """It stops after `most` shapes and failures."""
    rows, shapes, failures, skipped = [], [], list(batch.failures), Counter(batch.skipped)
    for entry, result in islice(_results(batch.entries, device), most):
        if result is None:
            skipped[f".{suffix_of(entry.member)}"] += 1
        elif isinstance(result, BadInput):
            failures.append(entry.failure("extract", result.code, str(result)))
        else:
            rows.append((*origin_of(entry, result.page, result.number), *_content(entry, result)))
            shapes.append(result.shape)
    packed = Shapes.of(shapes)
    columns = [pa.array([row[i] for row in rows], field.type) for i, field in enumerate(list(ROWS)[:-1])]
    table = labelled(pa.table([*columns, packed.to_arrow()], schema=ROWS), batch.sources)
    read = batch.read - (skipped.total() - batch.skipped.total())
    return replace(batch, entries=(), table=table, shapes=packed, failures=tuple(failures), skipped=skipped, read=read)


def _content(entry: Entry, found: Found) -> tuple[object, ...]:
    shape, scale = found.shape, entry.source.extraction.scale or found.scale or 1.0
    points = np.concatenate(shape) if len(shape) > 1 else shape[0]
    low, high = points.min(0), points.max(0)
    # OpenCV's tolerances suit pixels, and outlines may be in metres.
    unit = float((high - low).max()) / 1000
    sides = cv2.minAreaRect((points - low) / np.float32(unit))[1]
    return (
        *(entry.sha256, entry.content_key, found.page, found.number, found.notes or None, *found.size),
        *(found.method, found.confidence, found.appearance, [*low.tolist(), *(high - low).tolist()]),
        *(max(sides) * unit * scale, min(sides) * unit * scale, sum(map(signed_area, shape)) * scale**2),
    )


def _results(entries: tuple[Entry, ...], device: str) -> Iterator[tuple[Entry, Found | BadInput | None]]:
    """None stands for a text file that is not an outline, or for one of our own contact sheets."""
    waiting: list[tuple[Entry, _Waiting]] = []
    for entry in entries:
        try:
            for result in _read_text(entry) if kind_of(entry.member) == Kind.OUTLINE else _read_image(entry):
                if not isinstance(result, _Waiting):
                    yield entry, result
                    continue
                waiting.append((entry, result))
                if len(waiting) == _LEARNED_BATCH:
                    yield from _segment(waiting, device)
        except BadInput as error:
            yield entry, error
        except MemoryError:
            yield entry, BadInput(Reason.TOO_LARGE, "there is not enough memory for this file")
        except (
            cv2.error,
            ArithmeticError,
            LookupError,
            ValueError,
        ) as error:  # One odd file must not end a night's run.
            yield entry, BadInput(Reason.INTERNAL_ERROR, f"shapebeam failed on this file: {error!r}")
    yield from _segment(waiting, device)


def _segment(waiting: list[tuple[Entry, _Waiting]], device: str) -> Iterator[tuple[Entry, Found | BadInput]]:
    """Empties `waiting`."""
    while waiting:
        from shapebeam.silhouettes.learned import segmenter

        name = waiting[0][0].source.extraction.segmenter
        group = [item for item in waiting if item[0].source.extraction.segmenter == name]
        waiting[:] = [item for item in waiting if item[0].source.extraction.segmenter != name]
        cutouts = segmenter(name, device)([picture.pixels for _, (picture, _) in group])
        for (entry, (picture, page)), cutout in zip(group, cutouts, strict=True):
            try:
                yield from ((entry, found) for found in shapes_in(picture, cutout, entry.source.extraction, page))
            except BadInput as error:
                yield entry, error


def _read_text(entry: Entry) -> Iterator[Found | BadInput | None]:
    assert isinstance(entry.content, bytes)
    outlines = read_outlines(entry.content, suffix_of(unwrapped(entry.member)))
    if not outlines:
        # A file that the user named must not be passed over.
        named = not entry.file and entry.source.location.endswith("/" + entry.member)
        yield BadInput(Reason.BAD_OUTLINE, "it has no columns of x and y") if named else None
    for number, outline in enumerate(outlines):
        try:
            shape = outline.shape(entry.source.extraction.y_up)
            yield Found(shape, "outline", 1.0, number=number, notes=outline.notes, scale=outline.scale)
        except BadInput as error:
            name = " ".join(islice(outline.notes.values(), 2)) or number + 1
            yield BadInput(error.code, f"outline {name}: {error}") if len(outlines) > 1 else error


def _read_image(entry: Entry) -> Iterator[Found | BadInput | _Waiting | None]:
    assert isinstance(entry.content, bytes)
    if SHEET_MARK.encode() in entry.content[:100]:
        yield None
        return
    file = ImageFile(entry.content)
    pages = file.pages()
    for page in pages:
        try:
            yield from _read_page(
                file, page, entry.mask if isinstance(entry.mask, bytes) else None, entry.source.extraction
            )
        except BadInput as error:
            yield BadInput(error.code, f"page {page + 1}: {error}") if len(pages) > 1 else error


def _read_page(
    file: ImageFile, page: int, mask: bytes | None, settings: Extraction
) -> Iterator[Found | BadInput | _Waiting]:
    detail = DETAIL * (2 if settings.objects == Objects.ALL else 1)
    picture = file.picture(page, detail)
    if mask is not None and mask.startswith(b"{"):
        yield from annotated(mask, picture)
        return
    cutout = cut_out(picture, settings) if mask is None else given_mask(mask, picture, page)
    if cutout is None:
        yield _Waiting(replace(picture, pixels=shrunk(picture.pixels, DETAIL), alpha=None, values=None), page)
        return
    span = max(cv2.boundingRect(cutout.mask)[2:]) * picture.pixels.shape[1] / cutout.mask.shape[1]
    if mask is None and span < _LEAST_SPAN and picture.pixels.shape[1] < picture.width:
        picture = file.picture(page, 4 * detail)
        cutout = cut_out(picture, settings) or cutout
    yield from shapes_in(picture, cutout, settings, page)
