"""Giving each photo of a source its mask or its annotations."""

import copy
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import xxhash

from shapebeam.base import limits
from shapebeam.base.outputs import safe_path
from shapebeam.base.reasons import Reason
from shapebeam.schemas.settings import Source
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.kinds import Kind, kind_of, may_have_pages, suffix_of
from shapebeam.sources.listing import root_of
from shapebeam.sources.masks.coco import NOT_ANNOTATED, Coco, read_coco
from shapebeam.sources.masks.companions import MASK_LIST, ClassNames, ListedMasks, bytes_of, may_name_classes
from shapebeam.sources.masks.template import Template, is_coco


class Pairing:
    """`note` the files that it `wants`, then `pair` the photos.

    A photo's stamp takes in its mask's, so that a corrected mask is noticed.
    """

    def __init__(self, source: Source, masks: str) -> None:
        self._source, self._masks = source, masks
        self._template = None if is_coco(masks) else Template(masks)
        self.outside = self._template.outside if self._template else None
        self._files: dict[str, Entry] = {}
        """By their members in lower case."""
        self.absent = 0
        """How many images of COCO files were not among the photos that were paired."""

    def wants(self, member: str) -> bool:
        if (template := self._template) is None:
            return False
        folder, name = posixpath.split(member)
        if name == MASK_LIST:
            return template.fits(posixpath.join(folder, "any.png"))
        return template.fits(member) or (template.suffix == "txt" and may_name_classes(member))

    def note(self, files: Iterable[Entry]) -> None:
        self._files.update((file.member.lower(), file) for file in files)

    def copy(self) -> "Pairing":
        """For an archive, whose masks are not for the photos of other archives."""
        other = copy.copy(self)
        other._files = dict(self._files)
        return other

    def stamped(self, archives: Iterable[Entry]) -> list[Entry]:
        """Any of the masks that lie outside an archive may be for a photo within it."""
        if self._template is None:
            return list(archives)
        digest = _digest(sorted((file.member, file.stamp) for file in self._files.values()))
        if self._template.suffix == "txt":
            digest += _digest(self._class_names().of(""))
        return [replace(archive, stamp=f"{archive.stamp}+{digest}") for archive in archives]

    def pair(self, photos: list[Entry], excluded: Sequence[str] = ()) -> list[Entry]:
        """The members that were `excluded` may still be the ones that a COCO file means."""
        if self._template is None:
            return self._annotated(read_coco(self._masks, self._source.masks_stamp), photos, excluded, "")
        if self._template.names_coco:
            return self._by_coco_files(self._template, photos, excluded)
        return self._by_template(self._template, photos)

    def _find(self, template: Template, member: str) -> Entry | None:
        places = (place for name in (member, safe_path(member)) for place in template.places(name))
        return next((self._files[place] for place in places if place in self._files), None)

    def _by_template(self, template: Template, photos: list[Entry]) -> list[Entry]:
        listed = ListedMasks(file for member, file in self._files.items() if posixpath.basename(member) == MASK_LIST)
        classes = self._class_names()
        pages = [self._pages(listed.of(photo)) for photo in photos]
        found = [None if own else self._find(template, photo.member) for photo, own in zip(photos, pages, strict=True)]
        folders = defaultdict(set)
        for photo, mask in zip(photos, found, strict=True):
            folders[mask and mask.member].add(posixpath.dirname(photo.member))
        paired = []
        for photo, own, mask in zip(photos, pages, found, strict=True):
            if kind_of(photo.member) == Kind.OUTLINE or isinstance(photo.content, Problem):
                paired.append(_stamped(photo, None))
            elif own:
                paired.append(_with_pages(photo, own))
            elif mask is None and suffix_of(photo.member) == "pdf":  # More likely the data set's paper than a plate.
                paired.append(_unannotated(photo))
            elif mask is None:
                paired.append(_failed(photo, f"it has no mask such as {next(template.places(photo.member))}"))
            elif len(folders[mask.member]) > 1:
                paired.append(_failed(photo, f"the mask {mask.member} fits photos in several folders"))
            else:
                names = classes.of(posixpath.dirname(mask.member)) if template.suffix == "txt" else ()
                stamp = mask.stamp + (_digest(names) if names else "")
                paired.append(replace(_stamped(photo, stamp), masks=(mask.content,), classes=names))
        return paired

    def _pages(self, members: dict[int, str]) -> dict[int, Entry]:
        masks = {page: self._files.get(member.lower()) for page, member in members.items() if page < limits.PAGES}
        return {page: mask for page, mask in masks.items() if mask}

    def _class_names(self) -> ClassNames:
        files = (file for file in self._files.values() if may_name_classes(file.member))
        return ClassNames(files, self.outside or root_of(self._source.location))

    def _by_coco_files(self, template: Template, photos: list[Entry], excluded: Sequence[str]) -> list[Entry]:
        groups: dict[str | None, list[int]] = defaultdict(list)
        only = next(iter(self._files.values())) if len(self._files) == 1 else None
        for place, photo in enumerate(photos):
            file = self._find(template, photo.member) or only
            groups[file.member.lower() if file else None].append(place)
        paired: dict[int, Entry] = {}
        for member, places in groups.items():
            some = [photos[place] for place in places]
            if member is None:
                some = [_failed(photo, f"there is no {self._masks[3:]} beside it or above it") for photo in some]
            else:
                file = self._files[member]
                some = self._annotated(Coco(self._path(file.member), bytes_of(file)), some, excluded, file.stamp)
            paired.update(zip(places, some, strict=True))
        return [paired[place] for place in range(len(photos))]

    def _annotated(self, coco: Coco, photos: list[Entry], excluded: Sequence[str], stamp: str) -> list[Entry]:
        paths = [self._path(member) for member in (*(photo.member for photo in photos), *excluded)]
        found = coco.annotations(paths)
        self.absent += coco.absent(paths)
        paired = []
        for photo, notes in zip(photos, found, strict=False):
            if isinstance(photo.content, Problem):
                paired.append(photo)
            elif isinstance(notes, bytes):
                paired.append(replace(_stamped(photo, stamp) if stamp else photo, masks=(notes,)))
            elif notes == NOT_ANNOTATED:
                paired.append(_unannotated(photo))
            else:
                paired.append(_failed(photo, notes.reason))
        return paired

    def _path(self, member: str) -> str:
        return f"{root_of(self._source.location)}/{member}"


def _digest(values: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(values).encode())


def _stamped(photo: Entry, mask_stamp: str | None) -> Entry:
    return replace(photo, stamp=f"{photo.stamp}+{mask_stamp}")


def _unannotated(photo: Entry) -> Entry:
    return replace(_stamped(photo, "unannotated"), masks=(NOT_ANNOTATED,))


def _failed(photo: Entry, reason: str) -> Entry:
    return replace(_stamped(photo, None), content=Problem(Reason.BAD_MASK, reason))


def _with_pages(photo: Entry, masks: dict[int, Entry]) -> Entry:
    """A page without a mask gets no bytes. So does one more after the last, or a lone mask would serve every page."""
    pages = range(max(masks) + (2 if may_have_pages(photo.member) else 1))
    contents = tuple(masks[page].content if page in masks else b"" for page in pages)
    return replace(_stamped(photo, "+".join(mask.stamp for mask in masks.values())), masks=contents)
