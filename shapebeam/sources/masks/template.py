"""What `--masks` may be: a template for the name of each photo's mask, or one COCO file."""

import posixpath
import re
import string
from collections.abc import Iterator

from shapebeam.annotations.others import refusal_by_suffix
from shapebeam.base import storage
from shapebeam.base.errors import UsageError
from shapebeam.sources.kinds import stem_of, suffix_of

_PLACEHOLDERS = {"stem": "[^/]+", "name": "[^/]+", "key": "[^/.]+", "parent": "[^/]+", "folder": ".*"}
_ANYWHERE = "**/"
"""Starts the name of COCO files that lie within the source, each beside or above its photos."""


def is_coco(masks: str) -> bool:
    """Whether it is the location of one COCO file."""
    return suffix_of(masks) == "json" and "{" not in masks and not masks.startswith(_ANYWHERE)


def locate_masks(masks: str, source: str) -> str:
    """Make `masks` absolute where it names something outside the source.

    It is looked for within the source, then in the working folder, then beside the source.
    """
    _check(masks)
    fixed = masks if is_coco(masks) else _fixed_folder(masks)
    if not fixed or storage.is_remote(masks) or masks.startswith(_ANYWHERE):
        return masks
    bases = [source, ".", posixpath.dirname(source)]
    if storage.is_remote(source):
        bases = ["."] if is_coco(masks) else []
    for base in bases:
        found = storage.locate(posixpath.join(base, fixed))
        if posixpath.exists(found):
            inside = found.startswith(source + "/") and not is_coco(masks)
            return (found.removeprefix(source + "/") if inside else found) + masks[len(fixed) :]
    return _ANYWHERE + masks if is_coco(masks) and not masks.startswith(("/", ".", "~")) else masks


def _check(masks: str) -> None:
    if refusal := refusal_by_suffix(suffix_of(masks)):
        raise UsageError(f"--masks {masks}: {refusal}")
    try:
        used = {name for _, name, _, _ in string.Formatter().parse(masks) if name is not None}
    except ValueError:
        used = {""}
    names_each = bool(used & {"stem", "name", "key"}) and used <= set(_PLACEHOLDERS)
    if not (names_each or (suffix_of(masks) == "json" and not used)):
        known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
        raise UsageError(f"--masks takes a COCO .json file or a template such as masks/{{stem}}.png, with {known}")


def _fixed_folder(template: str) -> str:
    return template.partition("{")[0].rpartition("/")[0]


class Template:
    def __init__(self, template: str) -> None:
        self.outside = _fixed_folder(template) if template.startswith("/") or storage.is_remote(template) else None
        """The folder or archive that holds the masks, if it is not within the source."""
        self.names_coco = template.startswith(_ANYWHERE)
        self.suffix = suffix_of(template)
        self._template = template[len(self.outside) + 1 :] if self.outside else template.removeprefix(_ANYWHERE)
        parsed = string.Formatter().parse(posixpath.normpath(self._template).replace("../", "").lower())
        pattern = "".join(re.escape(text) + _PLACEHOLDERS.get(name or "", "") for text, name, _, _ in parsed)
        self._pattern = re.compile("(?:.*/)?" + re.sub(r"(?<!\^)/", "/(?:.*/)?", pattern), re.DOTALL)

    def fits(self, member: str) -> bool:
        """Whether it could be some photo's mask."""
        return bool(self._pattern.fullmatch(member.lower()))

    def places(self, member: str) -> Iterator[str]:
        """In lower case. Nearest first: beside the photo, then from each folder above, with or without subfolders."""
        *folders, name = member.lower().split("/")
        values = {
            "stem": stem_of(name),
            "name": name,
            "key": name.partition(".")[0],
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
