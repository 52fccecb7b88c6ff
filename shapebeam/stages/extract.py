"""From a batch of files to a batch of rows. A file that gives no shape gives a failure instead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from shapebeam import annotations
from shapebeam.annotations.record import Annotations
from shapebeam.base.errors import BadInput
from shapebeam.base.ownership import SHEET_MARK
from shapebeam.base.reasons import Reason
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.sizes import SIZES, sizes_of
from shapebeam.labels import labelled
from shapebeam.outlines import read_outlines
from shapebeam.outlines.outline import Outline
from shapebeam.schemas.settings import Extraction
from shapebeam.schemas.tables import EXTRACTION, ROWS, row_id
from shapebeam.schemas.units import COORDINATE, UNNAMED, Scale, parse_length
from shapebeam.silhouettes.annotated import by_page
from shapebeam.silhouettes.appearance import appearance_of_shape
from shapebeam.silhouettes.batching import Outcome, Place, Queue, attempt
from shapebeam.silhouettes.cutting import Cutting
from shapebeam.silhouettes.files import open_image
from shapebeam.silhouettes.files.memory import HeldPicture
from shapebeam.silhouettes.given import GivenMasks
from shapebeam.silhouettes.objects import Silhouette
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.entries import Entry, size_of
from shapebeam.sources.kinds import Kind, kind_of, suffix_of, unwrapped
from shapebeam.sources.masks.coco import NOT_ANNOTATED
from shapebeam.stages.batch import Batch
from shapebeam.stages.decoded import Decoded

Skip = str
"""The heading under which a file is counted that is no input, such as a README or one of our own contact sheets."""
_WITHOUT_SHAPE = ROWS.remove(ROWS.get_field_index("shape"))


def origin_of(entry: Entry, page: int, number: int) -> dict[str, object]:
    """The ORIGIN columns, still without label and fields."""
    return {
        "id": row_id(entry.source.key, entry.member, entry.repeat, page, number),
        "source": entry.source.location,
        "file": entry.file,
        "member": entry.member,
        "repeat": entry.repeat,
        "sidecar": entry.sidecar or None,
    }


def extract(batch: Batch, device: str = "auto", most: int | None = None) -> Batch:
    """It stops after `most` shapes and failures."""
    rows, shapes, failures, skipped = [], [], list(batch.failures), Counter(batch.skipped)
    for index, result in outcomes(batch.entries, device, most):
        entry = batch.entries[index]
        if isinstance(result, str):
            skipped[result] += 1
        elif isinstance(result, BadInput):
            failures.append(entry.failure("extract", result.code, str(result)))
        else:
            rows.append(origin_of(entry, result.page, result.number) | _content(entry, result))
            shapes.append(result.shape)
    packed = Shapes.of(shapes)
    table = pa.Table.from_pylist(rows, _WITHOUT_SHAPE).append_column("shape", packed.to_arrow())
    table = labelled(table, batch.sources)
    read = batch.read - (skipped.total() - batch.skipped.total())
    return replace(batch, entries=(), table=table, shapes=packed, failures=tuple(failures), skipped=skipped, read=read)


def _content(entry: Entry, found: Silhouette) -> dict[str, object]:
    """The CONTENT columns, but for the shape and those of corrections."""
    points = np.concatenate(found.shape) if len(found.shape) > 1 else found.shape[0]
    low, high = points.min(0), points.max(0)
    return {
        "sha256": entry.sha256,
        "content_key": entry.content_key,
        "bytes": size_of(entry.content),
        "page": found.page,
        "object": found.number,
        "object_name": found.name,
        "notes": found.notes or None,
        "width": found.size[0],
        "height": found.size[1],
        "method": found.method,
        "extraction": EXTRACTION,
        "confidence": found.confidence,
        "appearance": found.appearance or appearance_of_shape(found.shape),
        "box": [*low.tolist(), *(high - low).tolist()],
        **dict(zip(SIZES, sizes_of(found.shape, found.scale), strict=True)),
        "own_scale": found.scale,
    }


def outcomes(entries: Sequence[Entry], device: str, most: int | None = None) -> list[tuple[int, Outcome | Skip]]:
    """What fetched entries give, in order, each with the index of its entry."""
    results = sorted(islice(_results(entries, device), most), key=lambda result: result[0])
    return [(index, result) for (index, _), result in results]


def _results(entries: Sequence[Entry], device: str) -> Iterator[tuple[Place, Outcome | Skip]]:
    queue = Queue(device)
    for index, entry in enumerate(entries):
        content = entry.content
        assert isinstance(content, bytes)
        if isinstance(entry, Decoded):
            yield from _read_decoded(entry, index, queue)
        elif kind_of(entry.member) == Kind.OUTLINE:
            outlines = attempt(_read_outlines, entry, content)
            yield from (((index, 0), one) for one in ([outlines] if isinstance(outlines, BadInput) else outlines))
        elif SHEET_MARK.encode() in content[:100]:
            yield (index, 0), _by_suffix(entry)
        else:
            yield from _read_image(entry, content, index, queue)
    yield from queue.flush()


def _read_decoded(entry: Decoded, index: int, queue: Queue) -> Iterator[tuple[Place, Outcome | Skip]]:
    value, settings = entry.value, entry.source.extraction
    if isinstance(value, Picture):
        yield from queue.add((index, 0), attempt(Cutting, HeldPicture(value), 0, None, settings), "")
    elif isinstance(value, Outline):
        yield (index, 0), _of_outlines([value], settings)[0]
    else:
        yield (index, 0), Silhouette(value, "outline", 1.0, scale=COORDINATE)


def _by_suffix(entry: Entry) -> Skip:
    return f".{suffix_of(entry.member)}"


def _not_for_us(entry: Entry, reason: BadInput) -> BadInput | Skip:
    """A table or a PDF may lie among the pictures by chance. One that the user named must not be passed over."""
    is_named = not entry.file and entry.source.location.endswith("/" + entry.member)
    is_from_memory = not (entry.file or entry.stamp)
    return reason if is_named or is_from_memory else _by_suffix(entry)


def _read_image(entry: Entry, content: bytes, index: int, queue: Queue) -> Iterator[tuple[Place, Outcome | Skip]]:
    given = attempt(_given, entry)
    if isinstance(given, Annotations) and not given.objects:
        yield (index, 0), NOT_ANNOTATED.reason
        return
    if isinstance(given, BadInput):
        yield (index, 0), given
        return
    if isinstance(file := attempt(open_image, content), BadInput):
        yield (index, 0), file
        return
    pages = file.pages()
    if not pages:
        yield (index, 0), _not_for_us(entry, BadInput(Reason.BLANK, "its pages hold nothing but text"))
    each = by_page(given, file) if isinstance(given, Annotations) else dict.fromkeys(pages, given)
    for number, own in each.items():
        page = attempt(Cutting, file, number, own, entry.source.extraction)
        yield from queue.add((index, number), page, f"page {number}: " if len(pages) > 1 else "")


def _given(entry: Entry) -> GivenMasks | Annotations | None:
    files = [mask for mask in entry.masks if isinstance(mask, bytes)]
    if not files:
        return None
    suffix = suffix_of(entry.source.selection.masks or "")
    if suffix in annotations.SUFFIXES:
        return annotations.read_annotations(files[0], suffix, entry.classes)
    return GivenMasks(files)


def _read_outlines(entry: Entry, content: bytes) -> list[Outcome | Skip]:
    source = entry.source
    is_catalogue = f"{source.location}/{entry.member}" in source.labelling.labels
    outlines = [] if is_catalogue else read_outlines(content, suffix_of(unwrapped(entry.member)))
    if not outlines:
        return [_not_for_us(entry, BadInput(Reason.BAD_OUTLINE, "it has no columns of x and y that make outlines"))]
    return _of_outlines(outlines, source.extraction)


def _of_outlines(outlines: list[Outline], settings: Extraction) -> list[Outcome | Skip]:
    # Where only some specimens have a scale, the others have no sizes rather than sizes in another unit.
    needs_scale = settings.scale == "file" or settings.scale_bar or any(outline.scale for outline in outlines)
    results: list[Outcome | Skip] = []
    for number, outline in enumerate(outlines):
        scale = None if needs_scale else COORDINATE
        if settings.scale not in (None, "file"):
            scale = parse_length(settings.scale)
        elif outline.scale:
            scale = Scale(outline.scale, UNNAMED)
        try:
            shape = outline.shape(settings.y_up)
            found = Silhouette(
                shape, "outline", 1.0, number=number, notes=outline.notes, scale=scale, name=outline.name
            )
            results.append(found)
        except BadInput as error:
            name = f"outline {outline.name[:100]}" if outline.name else f"object {number}"
            results.append(BadInput(error.code, f"{name}: {error}") if outline.name or len(outlines) > 1 else error)
    return results
