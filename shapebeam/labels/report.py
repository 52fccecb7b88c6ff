"""What a collection's labels are, where they came from, and what did not match."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any

import pyarrow as pa

from shapebeam import labels
from shapebeam.base.errors import ShapebeamError
from shapebeam.labels.catalogue import Catalogue
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.reports import CatalogueReport, LabelReport, ShapeCounts
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import DOUBTFUL

_EXAMPLES = 5
_FIELDS = 200


def columns_needed(sources: Sequence[Source]) -> list[str]:
    columns = [*labels.NAMES, "confidence", "extraction", "unit"]
    is_checked = any(source.labelling.labels or source.labelling.label_column for source in sources)
    return columns + labels.COLUMNS if is_checked else columns


def report_rows(
    tables: Iterable[pa.Table], sources: Sequence[Source], excluded: Iterable[pa.Table] = ()
) -> tuple[LabelReport, ShapeCounts]:
    """Raises ShapebeamError if a catalogue fits no row at all, or if nothing has the column of labels.

    The rows that are `excluded` are not counted, but still have their lines in the catalogues.
    """
    counts, origins, doubtful = Counter[str](), Counter[str](), 0
    matches: dict[object, tuple[Catalogue, Counter[int | None], list[str]]] = {}
    fields: set[str] = set()
    extractions, units = Counter[int](), Counter[str]()
    wanted = {source.labelling.label_column for source in sources} - {None}
    for table, is_shown in chain(zip(tables, repeat(True)), zip(excluded, repeat(False))):
        if is_shown:
            extractions.update(_counted(table["extraction"]))
            units.update(_counted(table["unit"].fill_null("")))
            counts.update(_counted(table["label"].drop_null()))
            origins.update(_counted(table["label_from"].fill_null("none")))
            if len(fields) < _FIELDS:
                fields.update(name for chunk in table["fields"].chunks for name in chunk.keys.unique().to_pylist())
            doubtful += int((table["confidence"].to_numpy() < DOUBTFUL).sum())
        if "member" not in table.column_names:
            continue
        places = table.select(PLACE).to_pylist()
        for place, naming in zip(places, labels.namings(table, sources), strict=True):
            if naming.has_label_column:
                wanted = set()
            for catalogue, lines in naming.lines:
                if catalogue.identity not in matches:
                    matches[catalogue.identity] = catalogue, Counter(), []
                _, used, missed = matches[catalogue.identity]
                used.update(lines)
                if not lines:
                    used[None] += 1
                if not lines and len(missed) < _EXAMPLES:
                    missed.append(caption(place))
    if wanted and origins:
        raise ShapebeamError(f"no catalogue or table of outlines has the column {wanted.pop()!r}; see --label-column")
    without_scale = units.pop("", 0)
    del counts[""]
    report = LabelReport(
        classes=len(counts),
        counts=dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:1000]),
        origins=dict(origins),
        fields=tuple(sorted(fields)[:_FIELDS]),
        doubtful=doubtful,
        catalogues=tuple(_matches(*match) for match in matches.values()),
    )
    return report, ShapeCounts(extractions=extractions, units=units, without_scale=without_scale)


def _counted(column: pa.ChunkedArray) -> dict[Any, int]:
    values, counts = column.value_counts().flatten()
    return dict(zip(values.to_pylist(), counts.to_pylist(), strict=True))


def _matches(catalogue: Catalogue, lines: Counter[int | None], missed: list[str]) -> CatalogueReport:
    if list(lines) == [None]:
        raise ShapebeamError(
            f"no line of {catalogue.location} matches a shape: its column {catalogue.column!r} has "
            f"{''.join(map(str, catalogue.keys[:1]))!r}, and a shape is {missed[0]!r}; see --join"
        )
    catalogue.check_numbering(lines)
    unused = [str(key) for line, key in enumerate(catalogue.keys) if line not in lines]
    examples = {"unmatched_shapes": missed, "unmatched_lines": unused, "conflicts": catalogue.conflicts}
    return CatalogueReport(
        location=catalogue.location,
        unmatched_shapes=lines[None],
        unmatched_lines=len(unused),
        conflicts=len(catalogue.conflicts),
        examples={name: found[:_EXAMPLES] for name, found in examples.items()},
    )
