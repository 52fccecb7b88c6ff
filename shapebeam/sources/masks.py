"""Finding each photo's own mask, by a template or in a COCO file."""

import json
import posixpath
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from shapebeam.base import storage
from shapebeam.base.errors import ShapebeamError, UsageError, unreadable
from shapebeam.base.reasons import Reason
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.kinds import Kind, kind_of, stem_of, suffix_of

_PLACEHOLDERS = {"stem": "[^/]+", "name": "[^/]+", "parent": "[^/]+", "folder": ".*"}


def is_coco(masks: str) -> bool:
    return suffix_of(masks) == "json" and "{" not in masks


def locate_masks(masks: str, source: str) -> str:
    """Make `masks` absolute where it names something outside the source.

    It is looked for within the source, then in the working folder, then beside the source.
    """
    try:
        used = {name for _, name, _, _ in string.Formatter().parse(masks) if name is not None}
    except ValueError:
        used = set()
    if not is_coco(masks) and not (used & {"stem", "name"} and used <= set(_PLACEHOLDERS)):
        known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
        raise UsageError(f"--masks takes a COCO .json file or a template such as masks/{{stem}}.png, with {known}")
    fixed = masks if is_coco(masks) else _fixed_folder(masks)
    if not fixed or storage.is_remote(source) or storage.is_remote(masks):
        return masks
    for base in (source, ".", posixpath.dirname(source)):
        found = storage.locate(posixpath.join(base, fixed))
        if posixpath.exists(found):
            inside = found.startswith(source + "/") and not is_coco(masks)
            return (found.removeprefix(source + "/") if inside else found) + masks[len(fixed) :]
    return masks


def _fixed_folder(template: str) -> str:
    return template.partition("{")[0].rpartition("/")[0]


class Template:
    def __init__(self, template: str) -> None:
        self.outside = _fixed_folder(template) if template.startswith("/") or storage.is_remote(template) else None
        """The folder or archive that holds the masks, if it is not within the source."""
        self._template = template[len(self.outside) + 1 :] if self.outside else template
        parsed = string.Formatter().parse(posixpath.normpath(self._template).replace("../", "").lower())
        pattern = "".join(re.escape(text) + _PLACEHOLDERS.get(name or "", "") for text, name, _, _ in parsed)
        self._pattern = re.compile("(?:.*/)?" + re.sub(r"(?<!\^)/", "/(?:.*/)?", pattern))

    def is_mask(self, member: str) -> bool:
        return not self.outside and bool(self._pattern.fullmatch(member.lower()))

    def find(self, member: str, masks: Mapping[str, Entry]) -> Entry | None:
        """`masks` is keyed by lower-case member."""
        return next((masks[place] for place in self._places(member.lower()) if place in masks), None)

    def _places(self, member: str) -> Iterator[str]:
        """Nearest first: beside the photo, then from each folder above, with or without its subfolders."""
        *folders, name = member.split("/")
        values = {
            "stem": stem_of(name),
            "name": name,
            "parent": "".join(folders[-1:]),
            "folder": "/".join(folders),
        }
        folder, _, file = self._template.lower().format_map(values).rpartition("/")
        if self.outside:
            paths = [[folder, *folders[depth:]] for depth in range(len(folders) + 1)]
        else:
            paths = [
                [*folders[:depth], folder, *below]
                for depth in range(len(folders), -1, -1)
                for below in (folders[depth + 1 :], folders[depth:], [])
            ]
        return (posixpath.normpath(posixpath.join(*path, file)).lstrip("/") for path in paths)

    def pair(self, photos: list[Entry], masks: Mapping[str, Entry]) -> list[Entry]:
        found = [self.find(photo.member, masks) for photo in photos]
        folders = defaultdict(set)
        for photo, mask in zip(photos, found, strict=True):
            folders[mask and mask.member].add(posixpath.dirname(photo.member))
        paired = []
        for photo, mask in zip(photos, found, strict=True):
            if kind_of(photo.member) == Kind.OUTLINE or isinstance(photo.content, Problem):
                paired.append(photo)
            elif mask is None:
                paired.append(_failed(photo, f"it has no mask such as {next(self._places(photo.member))}"))
            elif len(folders[mask.member]) > 1:
                paired.append(_failed(photo, f"the mask {mask.member} fits photos in several folders"))
            else:
                paired.append(replace(photo, mask=mask.content))
        return paired


class Coco:
    def __init__(self, location: str) -> None:
        try:
            document = json.loads(storage.read_bytes(location))
            categories = {category["id"]: str(category["name"]) for category in document.get("categories", [])}
            objects = defaultdict(list)
            for note in document["annotations"]:
                label = categories.get(note.get("category_id"))
                objects[note["image_id"]].append({"label": label, "segmentation": note.get("segmentation")})
            self._images: dict[str, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
            for image in document["images"]:
                path = "/" + image["file_name"].replace("\\", "/").lower().removeprefix("./")
                size = [image.get("width"), image.get("height")]
                self._images[posixpath.basename(path)].append((path, {"size": size, "objects": objects[image["id"]]}))
        except OSError as error:
            raise unreadable(location, error) from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ShapebeamError(f"{location} is not a COCO file: {type(error).__name__}: {error}") from None

    def pair(self, photos: Iterator[Entry], skipped: Counter[str]) -> Iterator[Entry]:
        for photo in photos:
            path = "/" + photo.member.lower()
            named = self._images.get(posixpath.basename(path), [])
            found = [image for name, image in named if path.endswith(name) or name.endswith(path)]
            if isinstance(photo.content, Problem):
                yield photo
            elif len(found) > 1 or (named and not found):
                yield _failed(
                    photo,
                    f"the COCO file's {', '.join(name[1:] for name, _ in named[:3])} may or may not be it",
                )
            elif found and found[0]["objects"]:
                yield replace(photo, mask=json.dumps(found[0]).encode())
            else:
                skipped["not annotated"] += 1


@lru_cache(maxsize=1)
def read_coco(location: str, stamp: str) -> Coco:
    """`stamp` changes with the file's content."""
    return Coco(location)


def _failed(photo: Entry, reason: str) -> Entry:
    return replace(photo, content=Problem(Reason.BAD_MASK, reason))
