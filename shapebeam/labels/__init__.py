"""Labels and fields for rows: from folders, file names, the files themselves and catalogues.

They are worked out from the table alone, so a corrected catalogue never needs the images.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from shapebeam.base.errors import UsageError
from shapebeam.labels.catalogue import Catalogue, Place, catalogues_of
from shapebeam.labels.corrected import with_names_kept, with_own_names
from shapebeam.labels.scales import rescaled
from shapebeam.labels.tables import plain_name
from shapebeam.schemas.settings import UNREAD, Source
from shapebeam.schemas.tables import TEXT_MAP
from shapebeam.sources.kinds import Kind, kind_of, stem_of

COLUMNS = ["source", "member", "sidecar", "notes", "page", "object", "object_name"]
"""What labelling reads."""
NAMES = ["label", "label_from", "fields"]
"""What it writes."""


class Naming(NamedTuple):
    label: str | None
    origin: str
    """What gave the label."""
    fields: dict[str, str]
    lines: list[tuple[Catalogue, list[int]]]
    """The lines of each catalogue that the row matched."""
    has_label_column: bool = True
    """Whether the column that `--label-column` names is in its file or in a catalogue."""


def check_pattern(pattern: str) -> None:
    try:
        named = re.compile(pattern).groupindex
    except re.error as error:
        raise UsageError(f"--pattern is not a regular expression: {error}") from None
    if not named:
        raise UsageError(r"--pattern needs a named group, as in '(?P<label>.+)-\d+'")


def namings(table: pa.Table, sources: Iterable[Source]) -> Iterator[Naming]:
    by_location = {source.location: source for source in sources}
    rows = zip(*(table[name].to_pylist() for name in COLUMNS), strict=True)
    for row, (location, member, sidecar, notes, *within) in enumerate(rows):
        if by_location[location].catalogues_stamp == UNREAD:
            label, origin, fields = (table[name][row].as_py() for name in NAMES)
            yield Naming(label, origin, dict(fields or []), [])
        else:
            place = Place(f"{location}/{member}", *within)
            yield _name(by_location[location], member, place, dict((notes or []) + (sidecar or [])))


def labelled(table: pa.Table, sources: Collection[Source]) -> pa.Table:
    """The table with its labels and fields, and with the sizes that a scale among those fields gives."""
    scale_columns = {source.location: source.labelling.scale_column for source in sources}
    table = with_own_names(table)
    found = list(namings(table, sources))
    columns = {
        "label": pa.array([naming.label for naming in found], pa.string()),
        "label_from": pa.array([naming.label and naming.origin for naming in found], pa.string()),
        "fields": pa.array([naming.fields for naming in found], TEXT_MAP),
    }
    for name, column in columns.items():
        table = table.set_column(table.column_names.index(name), name, column)
    fields = (naming.fields for naming in found)
    return rescaled(
        with_names_kept(table), fields, [scale_columns[location] for location in table["source"].to_pylist()]
    )


def _name(source: Source, member: str, place: Place, own: dict[str, str]) -> Naming:
    """Each origin overrides those before it."""
    folders = [step for step in member.split("/")[:-1] if step != ".." and kind_of(step) != Kind.ARCHIVE]
    label, origin = folders[-1] if folders else source.folder_label, "folder"
    fields: dict[str, str] = {}

    def take(values: dict[str, str], name: str) -> None:
        nonlocal label, origin
        for key, value in values.items():
            if key.lower() in ("label", "class"):
                label, origin = value or None, name
            elif value:
                fields[key] = value

    column = source.labelling.label_column
    chosen = next((name for name in own if plain_name(name) == plain_name(column)), None) if column else None
    take(_with_label(own, chosen) if chosen else own, "file")
    if pattern := source.labelling.pattern:
        texts = [member] if "/" in pattern else [stem_of(member), member.rpartition("/")[2]]
        tries = (match(pattern, text) for match in (re.fullmatch, re.search) for text in texts)
        if found := next(filter(None, tries), None):
            take(found.groupdict(""), "pattern")
        elif "label" in re.compile(pattern).groupindex:
            label = None
    matches = []
    for catalogue in catalogues_of(source):
        lines = catalogue.find(place, fields | {"label": label or ""})
        matches.append((catalogue, lines))
        if lines:
            take(catalogue.values(lines), "catalogue")
    return Naming(label, origin, fields, matches, bool(chosen) or any(c.has_labels for c, _ in matches))


def _with_label(fields: dict[str, str], chosen: str) -> dict[str, str]:
    """Only the chosen field may pass for the label."""
    others = {name: value for name, value in fields.items() if name != chosen}
    renamed = {f"{name}_" if name.lower() in ("label", "class") else name: value for name, value in others.items()}
    return renamed | {"label": fields[chosen]}
