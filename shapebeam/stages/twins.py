"""Photos and their masks, read side by side, would pass for twice as many shapes. This stops such a job early.

Names only raise the suspicion. The evidence is that a sample of the masks lie on the edges in their photos.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.base.errors import ShapebeamError
from shapebeam.schemas.tables import hash63
from shapebeam.silhouettes.batching import attempt
from shapebeam.silhouettes.files import open_image
from shapebeam.silhouettes.flat import flat_mask, transparency
from shapebeam.silhouettes.pictures import in_colour, resized, shrunk
from shapebeam.sources.entries import Entry
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.units import fetch

_NAME = re.compile(
    r"(.*?)((?:[-_ .](?:cp_)?(?:masks?|seg|segmentation|labels?|gt))?\.[^.]*)", re.IGNORECASE | re.DOTALL
)
_SAMPLE, _SAMPLE_BYTES = 4000, 64 << 20
_HELD_BACK = 2048  # Members of archives that are seen before the first is computed.
_MOST_NAMESAKES = 4  # More folders than this with the same names are classes.
_SUSPECTS, _PAIRS = 8, 6
_SIDE = 200  # Pixels, at which a mask is laid on its photo.


class _Side(NamedTuple):
    """What the photos of a suspected layout have in common, or its masks."""

    folder: str
    ending: str


_Pairs = dict[tuple[_Side, _Side], list[tuple[Entry, Entry]]]


class Twins:
    def __init__(self, one_in: int = 1) -> None:
        self.one_in = one_in
        """Of the names, which are sampled ever more thinly."""
        self._sample: dict[int, dict[str, Entry]] = defaultdict(dict)
        """By the hash of the start of their names, so that a photo and its mask are sampled together."""
        self._count, self._bytes, self._seen, self._due = 0, 0, 0, 0
        self._cleared: set[tuple[_Side, _Side]] = set()

    def check(self, files: Iterable[Entry] = ()) -> None:
        """Raise ShapebeamError if these and the earlier files are photos and their masks."""
        self.note(files)
        self._judge()

    def check_when_due(self, members: Iterable[Entry], count: int) -> None:
        """`members` are a sample of `count` more. It judges whenever the number seen has grown by half."""
        self.note(members)
        self._seen += count
        if self._seen > self._due:
            self._due = max(_HELD_BACK, self._seen * 3 // 2)
            self._judge()

    def checked(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """The entries. The members of archives are checked before the first comes, and again as more do."""
        first, size = [], 0
        for entry in entries:
            first.append(entry)
            size += _held_bytes(entry)
            if len(first) == _HELD_BACK or size > _SAMPLE_BYTES:
                break
        self.check_when_due(first, len(first))
        yield from first
        for entry in entries:
            if entry.member != entry.file:
                self.check_when_due([entry], 1)
            yield entry

    def sample(self) -> list[Entry]:
        return [entry for namesakes in self._sample.values() for entry in namesakes.values()]

    def note(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._note(entry)

    def _note(self, entry: Entry) -> None:
        name = entry.member.rpartition("/")[2]
        start = hash63(_parted(name)[0].partition(".")[0].lower())
        if start % self.one_in or entry.source.selection.masks or kind_of(name) != Kind.IMAGE:
            return
        namesakes, path = self._sample[start], f"{entry.source.location}/{entry.member}"
        if path in namesakes or len(namesakes) > _SAMPLE / 4:
            return
        namesakes[path] = entry
        self._count, self._bytes = self._count + 1, self._bytes + _held_bytes(entry)
        while self._count > _SAMPLE or self._bytes > _SAMPLE_BYTES:
            self.one_in *= 2
            self._sample = defaultdict(dict, {s: own for s, own in self._sample.items() if not s % self.one_in})
            kept = self.sample()
            self._count, self._bytes = len(kept), sum(map(_held_bytes, kept))

    def _judge(self) -> None:
        pairs, totals = _suspects(self._sample.values())
        likely = [sides for sides in pairs if sides not in self._cleared and 2 * len(pairs[sides]) > totals[sides[0]]]
        for sides in sorted(likely, key=lambda sides: -len(pairs[sides]))[:_SUSPECTS]:
            found = pairs[sides]
            if _are_photos_and_masks(found[:: -(-len(found) // _PAIRS)]):
                raise ShapebeamError(_hint(sides[1], *found[0]))
            if len(found) >= _PAIRS:
                self._cleared.add(sides)


def _held_bytes(entry: Entry) -> int:
    return len(entry.content) if isinstance(entry.content, bytes) else 0


def _parted(name: str) -> tuple[str, str]:
    """The stem, and the ending, which takes in a word such as `_mask`."""
    found = _NAME.fullmatch(name)
    return (found[1], found[2]) if found else (name, "")


def _suspects(sample: Iterable[dict[str, Entry]]) -> tuple[_Pairs, Counter[_Side]]:
    """Files whose paths differ in one folder or only in their endings, and how many files each side has."""
    pairs: _Pairs = defaultdict(list)
    totals = Counter[_Side]()
    for namesakes in sample:
        groups = defaultdict(list)
        for path, entry in namesakes.items():
            *folders, name = path.split("/")
            stem, ending = _parted(name)
            key, dot, rest = name.partition(".")
            sides = {("stem", *folders, stem): _Side("", ending), ("key", *folders, key): _Side("", dot + rest)}
            for depth, folder in enumerate(folders):
                sides["folder", *folders[:depth], "/", *folders[depth + 1 :], stem.lower()] = _Side(folder, ending)
            totals.update(set(sides.values()))
            for group, side in sides.items():
                groups[group].append((side, entry))
        for members in (members for members in groups.values() if len(members) <= _MOST_NAMESAKES):
            for (one, photo), (other, mask) in permutations(members, 2):
                pairs[one, other].append((photo, mask))
    return pairs, totals


def _are_photos_and_masks(pairs: list[tuple[Entry, Entry]]) -> bool:
    """Whether most are. It stops as soon as they cannot be."""
    misses = 0
    for pair in pairs:
        misses += attempt(_is_mask_of, *fetch(pair)) is not True
        if 2 * misses >= len(pairs):
            return False
    return True


def _is_mask_of(photo_file: Entry, mask_file: Entry) -> bool:
    if not (isinstance(photo_file.content, bytes) and isinstance(mask_file.content, bytes)):
        return False
    mask = open_image(mask_file.content).picture(detail=_SIDE)
    if not (cutout := flat_mask(mask, light=True)):
        return False
    photo = open_image(photo_file.content).picture(detail=_SIDE)
    if (photo.width, photo.height) != (mask.width, mask.height) or transparency(photo) or flat_mask(photo, light=True):
        return False
    pixels, step = in_colour(shrunk(photo.pixels, _SIDE)), np.ones((3, 3), np.uint8)
    contrast = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, step).max(axis=2)
    edge = cv2.morphologyEx(resized(cutout.mask, pixels.shape), cv2.MORPH_GRADIENT, step) > 0
    if not edge.any():
        return False
    shifts = [(down, across) for down in (-6, 0, 6) for across in (-6, 0, 6) if down or across]
    beside = [contrast[np.roll(edge, shift, (0, 1))].mean() for shift in shifts]
    return bool(contrast[edge].mean() > max(max(beside), 1.25 * np.mean(beside)))


def _hint(masks: _Side, photo: Entry, mask: Entry) -> str:
    stem = photo.member.rpartition("/")[2].rpartition(".")[0]
    name = "{stem}" if mask.member.lower().endswith((stem + masks.ending).lower()) else "{key}"
    template = (f"{masks.folder}/" if masks.folder else "") + name + masks.ending
    return (
        f"{mask.member} is the mask of {photo.member}, and so are others, so nothing was committed; "
        f"use --masks '{template}', or --exclude the photos or the masks"
    )
