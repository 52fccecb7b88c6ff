"""From a photo's annotations to its silhouettes."""

from dataclasses import replace
from typing import Any

import numpy as np
from pycocotools import mask as coco

from shapebeam.annotations.record import Annotation, Annotations, bad_annotations
from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.quiet import quietly
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape, polygon, signed_area, transformed
from shapebeam.geometry.trace import trace
from shapebeam.outlines.outline import crossings
from shapebeam.silhouettes.files import ImageFile, open_image
from shapebeam.silhouettes.objects import Silhouette
from shapebeam.silhouettes.pictures import Picture, in_grey

_RASTER = 512  # Pixels a side at least, at which polygons are united.
_TURNS = {5: [[0, 1], [1, 0]], 6: [[0, -1], [1, 0]], 7: [[0, -1], [-1, 0]], 8: [[0, 1], [-1, 0]]}
"""From stored to upright coordinates, for the orientations that swap width and height."""


def by_page(annotations: Annotations, file: ImageFile) -> dict[int, Annotations]:
    """For the pages that have any. Annotations that name no page are for all, and so are those of a lone picture."""
    pages = file.pages()
    if len(pages) < 2 or not any(note.position for note in annotations.objects):
        return dict.fromkeys(pages, annotations)
    found: dict[int, list[Annotation]] = {page: [] for page in pages}
    for note in annotations.objects:
        if note.position and (page := file.page_at(*note.position)) not in found:
            found[pages[0]].append(replace(note, problem=f"it lies on page {page}, which the picture lacks"))
        else:
            for own in [page] if note.position else pages:
                found[own].append(note)
    return {page: replace(annotations, objects=notes) for page, notes in found.items() if notes}


def annotated(annotations: Annotations, photo: Picture) -> list[Silhouette | BadInput]:
    upright = photo.width, photo.height
    size = upright[::-1] if _are_sideways(annotations, photo) else upright
    results: list[Silhouette | BadInput] = []
    for note in annotations.objects:
        try:
            shape = _shape(note, size, annotations.in_shares)
        except BadInput as error:
            results.append(bad_annotations(f"object {note.number}: {error}"))
            continue
        if size != upright:
            turn = np.array(_TURNS[photo.orientation])
            shape = transformed(shape, turn, (turn.sum(1) < 0) * upright)
        results.append(Silhouette(shape, "annotation", 1.0, 0, note.number, upright, note.notes, name=note.name))
    return results


def _are_sideways(annotations: Annotations, photo: Picture) -> bool:
    """Whether they were drawn on the photo as it is stored. Programs list that size even when they show it upright."""
    size, upright = annotations.size, (photo.width, photo.height)
    if size is None or size == upright:
        return False
    sizes = "{} x {}, but the upright photo is {} x {}".format(*size, *upright)
    if size != upright[::-1] or photo.orientation not in _TURNS:
        raise bad_annotations(f"it was annotated at {sizes}")
    reach = np.max([(0, 0), *(reach for note in annotations.objects for reach in _reaches(note))], axis=0)
    fits_upright, fits_stored = ((reach <= np.add(frame, 2)).all() for frame in (upright, size))
    if fits_upright == fits_stored:
        raise bad_annotations(f"it is listed as {sizes}, and the annotations could be of either; correct the size")
    return bool(fits_stored)


def _reaches(note: Annotation) -> list[Any]:
    """The greatest x and y of each of its pieces."""
    of_runs = [note.runs["size"][::-1]] if note.runs and _is_size(note.runs.get("size")) else []
    return [*(points.max(0) for points in note.polygons if len(points)), *of_runs]


def _is_size(size: object) -> bool:
    return isinstance(size, list) and list(map(type, size)) == [int, int]


def _shape(note: Annotation, size: tuple[int, int], in_shares: bool) -> Shape:
    if note.problem:
        raise bad_annotations(note.problem)
    polygons = [points * size if in_shares else points for points in note.polygons if len(points) >= 3]
    if note.shape:
        shape = note.shape
    elif note.runs is not None:
        shape = _from_runs(note.runs, size)
    else:
        shape = _with_bitmaps(note, polygons, size) if note.bitmaps else _united(polygons, size)
    if not shape or (shape[0].min(0) >= size).any() or (shape[0].max(0) <= 0).any():
        raise bad_annotations("it covers nothing of the photo")
    return shape


def _from_runs(runs: dict[str, Any], size: tuple[int, int]) -> Shape:
    width, height = size
    try:
        if runs["size"] != [height, width]:
            raise bad_annotations("its run lengths are for a picture of another size")
        packed = coco.frPyObjects(runs, height, width) if isinstance(runs["counts"], list) else runs
        left, top, across, down = coco.toBbox(packed).astype(int)
        within = np.ascontiguousarray(_decoded(packed)[top : top + down, left : left + across])
    except (TypeError, LookupError, ValueError, OverflowError):
        raise bad_annotations("its run lengths are damaged") from None
    return [ring + np.array([left, top], np.float32) for ring in trace(within)] if within.size else []


def _united(polygons: list[Array], size: tuple[int, int]) -> Shape:
    """What any of the polygons covers within the picture. Only a window around them is drawn."""
    if not polygons:
        return []
    points = np.concatenate(polygons)
    if len(polygons) == 1 and (points >= 0).all() and (points <= size).all() and (plain := _plain(points)):
        return plain
    low, high = np.floor(points.min(0)).clip(0, size), np.ceil(points.max(0)).clip(0, size)
    if (high <= low).any():
        return []
    zoom = np.ceil(_RASTER / (high - low).max())
    width, height = ((high - low) * zoom).astype(int).tolist()
    limit = 4 * max(width, height)  # The library allocates by the length of the edges.
    flat = [((ring - low) * zoom).clip(-limit, limit).ravel().tolist() for ring in polygons]
    mask = np.ascontiguousarray(_decoded(coco.merge(coco.frPyObjects(flat, height, width))))
    return [(ring / zoom + low).astype(np.float32) for ring in trace(mask)]


def _plain(points: Array) -> Shape | None:
    """The polygon as it is, unless it crosses itself or reaches a hole along a slit."""
    points = points[(points != np.roll(points, 1, 0)).any(1)]
    if len(points) < 3 or len(np.unique(points[:, 0] + 1j * points[:, 1])) < len(points) or crossings(points):
        return None
    shape = polygon(points)
    return shape if signed_area(shape[0]) > 0.5 else None


def _with_bitmaps(note: Annotation, polygons: list[Array], size: tuple[int, int]) -> Shape:
    mask = draw(shape, *size) > 127 if (shape := _united(polygons, size)) else np.zeros(size[::-1], bool)
    for data, corner in note.bitmaps:
        (left, top), pixels = corner.clip(0), in_grey(open_image(data).picture().pixels)
        window = mask[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        window |= pixels[: window.shape[0], : window.shape[1]] > 0
    return trace(mask.view(np.uint8))


def _decoded(runs: Any) -> Array:
    with quietly():  # pycocotools uses NumPy in a deprecated way.
        return np.asarray(coco.decode(runs))
