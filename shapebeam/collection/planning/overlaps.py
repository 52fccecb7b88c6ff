"""Sources that may name the same files: a folder and a link to it, a subfolder, or a glob within it."""

import os
from collections.abc import Sequence

import pyarrow as pa

from shapebeam.base.storage import is_remote
from shapebeam.collection.planning.database import table_of
from shapebeam.schemas.settings import Source
from shapebeam.sources.kinds import ARCHIVE_NAME, readable
from shapebeam.sources.listing import root_of

_ROOTS = pa.schema(
    {**dict.fromkeys(("source", "root", "settings", "choosing", "archive"), pa.string()), "rank": pa.int32()}
)


def overlapping_roots(sources: Sequence[Source]) -> pa.Table:
    """A row for each source that lies within another or holds one, with the real folder that its files are below.

    Two sources read a file alike if they agree in `settings` and, for an `archive`, in `choosing` among its members.
    """
    roots = [root_of(source.location) for source in sources]
    real = [root if is_remote(root) else readable(os.path.realpath(root)) for root in roots]
    overlapping, outer = set[int](), None
    for number in sorted(range(len(sources)), key=lambda number: f"{real[number]}/"):
        if outer is not None and f"{real[number]}/".startswith(f"{real[outer]}/"):
            overlapping |= {outer, number}
        else:
            outer = number
    rows = []
    for number in sorted(overlapping):
        source = sources[number]
        settings = f"{source.extracting} {source.labelling.fingerprint()} {source.selection.masks}"
        rows.append((source.location, real[number], settings, source.selection.fingerprint(), ARCHIVE_NAME, number))
    return table_of(rows, _ROOTS)
