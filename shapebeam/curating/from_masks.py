"""The changes in a folder of masks, which may be of only some pictures."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput, ShapebeamError
from shapebeam.collection.corrections.following import overlap
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.from_sheet import FoundChanges
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.geometry.trace import trace
from shapebeam.schemas.corrections import Change
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.settings import Source
from shapebeam.silhouettes.given import GivenMasks
from shapebeam.silhouettes.objects import each_object, placed
from shapebeam.silhouettes.pictures import Picture, resized
from shapebeam.sources.finding import all_entries, find_files
from shapebeam.sources.kinds import Kind, kind_of, stem_of
from shapebeam.sources.masks.companions import MASK_LIST, ListedMasks, bytes_of

_Picture = tuple[str, str, int]
"""A source, a member and a page."""
_Row = dict[str, Any]
_COLUMNS = ["id", "source", "member", "page", "width", "height", "sha256", "box", "uncorrected_box"]
_SAME_PLACE = 0.1  # The least overlap of an object's box and its piece's.


def changes_in_masks(collection: Collection, location: str) -> FoundChanges:
    """A mask has the name that `segment` gave it, or its picture's stem with as many of its folders as it takes."""
    entries = list(all_entries(find_files([Source(location=location, key=location)])))
    masks = [entry for entry in entries if kind_of(entry.member) == Kind.IMAGE and stem_of(entry.member) != "_sheet"]
    if not masks:
        raise ShapebeamError(f"{location} is no sheet, and holds no masks")
    listed = ListedMasks(entry for entry in entries if entry.member.rpartition("/")[2] == MASK_LIST).pictures()
    pictures, found = _Pictures(collection), FoundChanges({}, [])
    for mask in masks:
        try:
            picture = pictures.listed(listed[mask.member]) if mask.member in listed else pictures.named(mask.member)
            if picture is None:
                found.unmatched.append(mask.member)
                continue
            changes, spare = _compare(bytes_of(mask), pictures.rows[picture], pictures)
        except BadInput as error:
            raise ShapebeamError(f"{mask.member}: {error}; nothing was recorded") from None
        except _UnclearError as error:
            raise ShapebeamError(f"the mask {mask.member} {error}. Nothing was recorded") from None
        found.changes.update(changes)
        found.unmatched.extend(f"{mask.member}, the piece at {left}, {top}" for left, top, _, _ in spare)
    return found


class _UnclearError(Exception):
    """Its text goes on from the mask's name."""


class _Pictures:
    """The rows of each picture. Excluded ones count, or their part of a mask would go to another."""

    def __init__(self, collection: Collection) -> None:
        self._store, parts = collection.store, collection.manifest.all_parts
        self.rows = defaultdict[_Picture, list[_Row]](list)
        self._by_stem = defaultdict[str, set[_Picture]](set)
        self._shapes_in = lru_cache(maxsize=4)(self._read_shapes)
        for part, table in zip(parts, self._store.tables(parts, _COLUMNS), strict=True):
            is_excluded = part in collection.manifest.excluded
            for place, row in enumerate(table.to_pylist()):
                if row["width"]:
                    picture = row["source"], row["member"], row["page"]
                    self.rows[picture].append(row | {"part": part, "place": place, "is_excluded": is_excluded})
                    self._by_stem[stem_of(row["member"]).casefold()].add(picture)

    def listed(self, picture: _Picture) -> _Picture | None:
        """`segment` may have been given another folder than `ingest`, or the source may have moved since."""
        if picture in self.rows:
            return picture
        _, member, page = picture
        namesakes = self._by_stem[stem_of(member).casefold()]
        path = "/".join(picture[:2])
        fitting = [other for other in namesakes if other[2] == page and _may_be_one_file(path, member, other)]
        return _nearest(path, fitting)

    def named(self, mask: str) -> _Picture | None:
        return _nearest(mask, list(self._by_stem[stem_of(mask).casefold()]))

    def shapes(self, row: _Row) -> list[Shape]:
        """Its shape now and, if it has corrections, as it was cut out."""
        stored = self._shapes_in(row["part"]).slice(row["place"], 1).to_pylist()[0]
        shapes = [stored["shape"], stored["uncorrected"] and stored["uncorrected"]["shape"]]
        return [[np.array(ring, np.float32) for ring in shape] for shape in shapes if shape]

    def _read_shapes(self, part: Part) -> pa.Table:
        return self._store.table(part, ["shape", "uncorrected"])


def _may_be_one_file(path: str, member: str, other: _Picture) -> bool:
    return path.endswith(f"/{other[1]}") or "/".join(other[:2]).endswith(f"/{member}")


def _nearest(path: str, pictures: list[_Picture]) -> _Picture | None:
    """The one that has most of its folders in common with the path."""

    def shared_folders(picture: _Picture) -> int:
        ours, theirs = (reversed(text.casefold().split("/")[:-1]) for text in (path, "/".join(picture[:2])))
        are_same = [one == other for one, other in zip(ours, theirs, strict=False)]
        return are_same.index(False) if False in are_same else len(are_same)

    pictures = sorted(sorted(pictures), key=shared_folders, reverse=True)
    if len(pictures) > 1 and shared_folders(pictures[0]) == shared_folders(pictures[1]):
        raise _UnclearError(f"fits {pictures[0][1]} and {pictures[1][1]}; put it in its picture's folders")
    return pictures[0] if pictures else None


def _compare(mask: bytes, rows: list[_Row], pictures: _Pictures) -> tuple[dict[int, Change], list[Sequence[int]]]:
    """The changes, and the boxes of the pieces that are no object's.

    On a plate, each object takes the piece of the mask that lies in its place, and is excluded if there is none.
    """
    if hashlib.sha256(mask).hexdigest() == rows[0]["sha256"]:
        raise _UnclearError("is the picture itself; give a folder of masks, such as `shapebeam segment` writes")
    frame = Picture(np.zeros((1, 1), np.uint8), rows[0]["width"], rows[0]["height"])
    cutout = GivenMasks([mask]).cutout(frame, 0)
    pieces = each_object(frame, cutout) if len(rows) > 1 else [placed(frame, cutout, trace(cutout.mask))]
    if len(pieces) == 1 and len(rows) > 2:
        raise _UnclearError(f"shows one object of {len(rows)}; give `shapebeam segment` --objects all")
    boxes = [cv2.boundingRect(np.concatenate(piece.shape)) for piece in pieces]
    piece_of = _paired(rows, boxes) if len(rows) > 1 else {rows[0]["id"]: 0}
    drawn = draw([ring for piece in pieces for ring in piece.shape], frame.width, frame.height)
    specks = (resized(cutout.mask, drawn.shape) > 0) & (drawn < 128)
    changes = {}
    for row in rows:
        # A mask that nobody touched must not undo a correction that was made elsewhere.
        earlier = [_without(specks, shape) for shape in pictures.shapes(row)]
        if row["id"] in piece_of:
            new = pieces[piece_of[row["id"]]].shape
            if all(_differs(old, new) for old in earlier if old):
                changes[row["id"]] = Change(shape=[ring.tolist() for ring in new])
        elif all(earlier) and not row["is_excluded"]:
            changes[row["id"]] = Change(exclude=True)
    return changes, [box for number, box in enumerate(boxes) if number not in piece_of.values()]


def _paired(rows: list[_Row], boxes: Sequence[Sequence[int]]) -> dict[int, int]:
    """The number of each row's piece, by its id. The best fits go first, so an erased object takes no neighbour's."""
    fits = [
        (fit, row["id"], number)
        for row in rows
        for own in filter(None, [row["box"], row["uncorrected_box"]])
        for number, box in enumerate(boxes)
        if (fit := overlap(box, own)) >= _SAME_PLACE
    ]
    pairs: dict[int, int] = {}
    for _, identity, number in sorted(fits, reverse=True):
        if identity not in pairs and number not in pairs.values():
            pairs[identity] = number
    return pairs


def _without(specks: Array, shape: Shape) -> Shape:
    """Parts that are in the mask, but too small or thin to be read from it, were not erased."""

    def is_speck(ring: Array) -> bool:
        left, top, width, height = cv2.boundingRect(ring.clip(0))
        window = specks[top : top + height, left : left + width]
        inside = draw([ring - np.array([left, top], np.float32)], *window.shape[::-1]) > 127
        return bool(window[inside].sum() >= 0.5 * inside.sum())

    return [ring for ring in shape if signed_area(ring) < 0 or not is_speck(ring)]


def _differs(old: Shape, new: Shape) -> bool:
    """By more than drawing a shape and tracing it again does."""
    points = np.concatenate([*old, *new])
    corner, (width, height) = np.floor(points.min(0)), np.ptp(points, axis=0).astype(int) + 2
    before, after = (draw([ring - corner for ring in shape], width, height) for shape in (old, new))
    return bool(cv2.erode((cv2.absdiff(before, after) > 127).view(np.uint8), np.ones((2, 2), np.uint8)).any())
