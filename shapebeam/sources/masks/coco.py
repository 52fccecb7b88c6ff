"""Which image of a COCO file each photo is. Programs write the paths that they knew, which are seldom the export's."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from shapebeam.annotations import split_coco
from shapebeam.base import limits, storage
from shapebeam.base.errors import BadInput, ShapebeamError, unreadable
from shapebeam.base.reasons import Reason
from shapebeam.sources.entries import Problem

NOT_ANNOTATED = Problem(Reason.BAD_MASK, "not annotated")
_Steps = tuple[str, ...]


def _steps(path: str) -> _Steps:
    return tuple(unicodedata.normalize("NFC", posixpath.normpath(path)).lower().strip("/").split("/"))


def _name_before_upload(name: str) -> str:
    """Label Studio puts eight digits before a name, and writes it as in an address."""
    return re.sub(r"^[0-9a-f]{8}-", "", _steps(unquote(name))[-1])


class Coco:
    def __init__(self, location: str, data: bytes) -> None:
        try:
            if len(data) > limits.MEMBER_BYTES:
                raise BadInput(Reason.TOO_LARGE, f"it is larger than {limits.MEMBER_BYTES >> 20} MiB")
            images = split_coco(data)
        except BadInput as error:
            raise ShapebeamError(f"{location} is not a COCO file: {error}") from None
        self._notes = [notes for _, notes in images]
        self._paths = [_steps(path) for path, _ in images]
        self._beside = [_steps(posixpath.join(posixpath.dirname(location), path)) for path, _ in images]
        self._by_name, self._by_other_name = defaultdict(list), defaultdict(list)
        for image, steps in enumerate(self._paths):
            self._by_name[steps[-1]].append(image)
            self._by_other_name[_name_before_upload(steps[-1])].append(image)

    def annotations(self, photos: Sequence[str]) -> list[bytes | Problem]:
        """For each of these whole paths, which must be all that could be meant."""
        paths, by_name = list(map(_steps, photos)), defaultdict(set)
        for steps in paths:
            by_name[steps[-1]].add(steps)
        found: dict[_Steps, bytes | Problem] = {}
        for name, namesakes in by_name.items():
            renamed = [i for i in self._by_other_name.get(name, []) if self._paths[i][-1] not in by_name]
            if name in self._by_name or not renamed:
                found |= self._pair(namesakes, self._by_name.get(name, []))
            elif len(renamed) == len(namesakes) == 1:
                found |= dict.fromkeys(namesakes, self._notes[renamed[0]] or NOT_ANNOTATED)
            else:
                found |= dict.fromkeys(namesakes, self._doubt(renamed))
        return [found.get(steps, NOT_ANNOTATED) for steps in paths]

    def absent(self, photos: Sequence[str]) -> int:
        """How many annotated images have no photo of their name."""
        names = {_steps(photo)[-1] for photo in photos}
        listed = (steps[-1] for steps, notes in zip(self._paths, self._notes, strict=True) if notes)
        return sum(name not in names and _name_before_upload(name) not in names for name in listed)

    def _pair(self, photos: set[_Steps], images: list[int]) -> dict[_Steps, bytes | Problem]:
        """Of one file name. An image goes to the photo that lies just where it says, or that shares most folders."""
        found: dict[_Steps, bytes | Problem] = {}
        free = set(images)
        for depth in (None, *range(max((len(self._paths[image]) for image in images), default=0), 0, -1)):
            groups = defaultdict[_Steps, tuple[list[_Steps], list[int]]](lambda: ([], []))
            for photo in photos:
                groups[photo[-depth:] if depth else photo][0].append(photo)
            for image in images:
                groups[self._paths[image][-depth:] if depth else self._beside[image]][1].append(image)
            for some_photos, some_images in groups.values():
                if some_photos and (unpaired := [image for image in some_images if image in free]):
                    is_sure = len(some_photos) == len(some_images) == 1
                    result = (self._notes[unpaired[0]] or NOT_ANNOTATED) if is_sure else self._doubt(unpaired)
                    found.update({photo: result for photo in some_photos if photo not in found})
                    free -= set(unpaired)
        return found

    def _doubt(self, images: list[int]) -> Problem:
        names = ", ".join("/".join(self._paths[image]) for image in images[:3])
        return Problem(Reason.BAD_MASK, f"the COCO file's {names} may or may not be it, as the name comes twice")


@lru_cache(maxsize=1)
def read_coco(location: str, stamp: str) -> Coco:
    """`stamp` changes with the file's content."""
    try:
        return Coco(location, storage.read_bytes(location))
    except OSError as error:
        raise unreadable(location, error) from None
