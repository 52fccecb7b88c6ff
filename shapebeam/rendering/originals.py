"""Going back from a row to the picture that it came from."""

from collections import Counter
from functools import lru_cache
from typing import Any

from shapebeam.base import storage
from shapebeam.base.errors import BadInput
from shapebeam.schemas.settings import Source
from shapebeam.silhouettes.files import open_image
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.archives import is_streamed
from shapebeam.sources.entries import Entry, Span
from shapebeam.sources.listing import root_of
from shapebeam.sources.scan import unpack
from shapebeam.sources.units import Unit
from shapebeam.stages.read import read_unit

COLUMNS = ("source", "file", "member", "repeat", "page", "sha256", "method")
_STREAM_BYTES = 64 << 20  # A larger compressed archive takes too long to read for one picture.


def original_picture(row: dict[str, Any], detail: int | None = 400) -> Picture | None:
    """None if the file is out of reach, has changed since it was read, or is an outline."""
    location = f"{root_of(row['source'])}/{row['file']}" if row["file"] else row["source"]
    try:
        found = storage.info(location)
        source = Source(location=row["source"], key="")
        file = Entry(
            source, row["file"], found.stamp, row["file"] or location.rpartition("/")[2], Span(location, found.size)
        )
        if row["method"] == "outline" or not (entry := _entry(file, row["member"], row["repeat"])):
            return None
        for fetched in read_unit(Unit("", (entry,))).entries:
            # A given mask is part of the hash, and is not read here.
            if isinstance(fetched.content, bytes) and (
                fetched.sha256 == row["sha256"] or row["method"] in ("given", "annotation")
            ):
                return open_image(fetched.content).picture(row["page"], detail)
    except (OSError, BadInput):
        pass
    return None


def _entry(file: Entry, member: str, repeat: int) -> Entry | None:
    assert isinstance(file.content, Span)
    if file.size > _STREAM_BYTES and is_streamed(file.content):
        return None
    if file.member == member:
        return next(unpack(file, Counter()), None)
    return _members(file.source, file.file, file.stamp, file.member, file.content).get((member, repeat))


@lru_cache(maxsize=4)
def _members(source: Source, file: str, stamp: str, name: str, span: Span) -> dict[tuple[str, int], Entry]:
    members, held = {}, 0
    for entry in unpack(Entry(source, file, stamp, name, span), Counter()):
        held += entry.size if isinstance(entry.content, bytes) else 0
        if held < 2 * _STREAM_BYTES or isinstance(entry.content, Span):
            members[entry.member, entry.repeat] = entry
    return members
