"""The changes in a folder of masks, which may be of only some pictures."""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from shapebeam.base.errors import BadInput, ShapebeamError
from shapebeam.collection.corrections.following import overlap
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.from_sheet import Found
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.trace import trace
from shapebeam.schemas.corrections import Change
from shapebeam.schemas.settings import Source
from shapebeam.silhouettes.given import GivenMasks
from shapebeam.silhouettes.objects import each_object, placed
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.entries import Entry
from shapebeam.sources.finding import all_entries, find_files
from shapebeam.sources.kinds import Kind, kind_of, stem_of
from shapebeam.sources.masks.companions import MASK_LIST, ListedMasks, bytes_of

_Picture = tuple[str, str, int]
"""A source, a member and a page."""


def changes_in_masks(collection: Collection, location: str) -> Found:
    """A mask has the name that `segment` gave it, or its picture's stem with as many of its folders as it takes."""
    entries = list(all_entries(find_files([Source(location=location, key=location)])))
    listed = ListedMasks(entry for entry in entries if entry.member.rpartition("/")[2] == MASK_LIST).pictures()
    table = collection.table(["id", "source", "member", "page", "width", "height", "box"])
    pictures, by_stem = defaultdict[_Picture, list[dict[str, Any]]](list), defaultdict[str, set[_Picture]](set)
    for position, row in enumerate(table.to_pylist()):
        if row["width"]:
            pictures[key := (row["source"], row["member"], row["page"])].append(row | {"position": position})
            by_stem[stem_of(row["member"]).casefold()].add(key)
    found = Found({}, [])
    for entry in entries:
        if kind_of(entry.member) != Kind.IMAGE or entry.member.rpartition("/")[2] == "_sheet.png":
            continue
        picture = listed.get(entry.member) if listed.get(entry.member) in pictures else _named(entry.member, by_stem)
        if picture is None:
            found.unmatched.append(entry.member)
        else:
            _compare(collection, entry, pictures[picture], found)
    return found


def _named(member: str, by_stem: dict[str, set[_Picture]]) -> _Picture | None:
    def shared_folders(picture: _Picture) -> int:
        steps = zip(*(path.casefold().split("/")[-2::-1] for path in (member, "/".join(picture[:2]))), strict=False)
        return next((i for i, (a, b) in enumerate([*steps, ("", "/")]) if a != b))

    pictures = sorted(by_stem.get(stem_of(member).casefold(), ()), key=shared_folders, reverse=True)
    if len(pictures) > 1 and shared_folders(pictures[0]) == shared_folders(pictures[1]):
        both = " and ".join(picture[1] for picture in pictures[:2])
        raise ShapebeamError(f"the mask {member} fits {both}; put it in its picture's folders. Nothing was recorded")
    return pictures[0] if pictures else None


def _compare(collection: Collection, mask: Entry, rows: list[dict[str, Any]], found: Found) -> None:
    """On a plate, each object takes the piece of the mask that lies in its place, and is excluded if there is none."""
    size = rows[0]["width"], rows[0]["height"]
    frame = Picture(np.zeros((1, 1), np.uint8), *size)
    try:
        cutout = GivenMasks([bytes_of(mask)]).cutout(frame, 0)
        pieces = each_object(frame, cutout) if len(rows) > 1 else [placed(frame, cutout, trace(cutout.mask))]
    except BadInput as error:
        raise ShapebeamError(f"{mask.member}: {error}; nothing was recorded") from None
    boxes = {i: cv2.boundingRect(np.concatenate(piece.shape)) for i, piece in enumerate(pieces)}
    for row, old in zip(rows, collection.shapes(np.array([row["position"] for row in rows])), strict=True):
        best = max(boxes, key=lambda i: overlap(boxes[i], row["box"]), default=None)
        if best is None or (len(rows) > 1 and overlap(boxes[best], row["box"]) < 0.1):
            found.changes[row["id"]] = Change(exclude=True)
            continue
        del boxes[best]
        if _differs(old, new := pieces[best].shape):
            found.changes[row["id"]] = Change(shape=[ring.tolist() for ring in new])
    found.unmatched.extend(f"{mask.member}, the piece at {left}, {top}" for left, top, _, _ in boxes.values())


def _differs(old: Shape, new: Shape) -> bool:
    """By more than drawing a shape and tracing it again does."""
    points = np.concatenate([*old, *new])
    corner, (width, height) = np.floor(points.min(0)), np.ptp(points, axis=0).astype(int) + 2
    before, after = (draw([ring - corner for ring in shape], width, height) for shape in (old, new))
    return bool(cv2.erode((cv2.absdiff(before, after) > 127).view(np.uint8), np.ones((2, 2), np.uint8)).any())
