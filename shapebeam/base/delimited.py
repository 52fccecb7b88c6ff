"""Text tables, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable

import charset_normalizer

Row = tuple[int, list[str]]
"""A line's number and its cells."""

_DECLARED = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


def decode(data: bytes, encodings: tuple[str, ...] = ("utf_8", "utf_16", "cp1252")) -> str:
    """Text, by default in one of the encodings that spreadsheets write. Empty if the bytes are not text."""
    return str(charset_normalizer.from_bytes(data, cp_isolation=list(encodings), threshold=9).best() or "")


def split(text: str, separator: str) -> list[Row]:
    """The rows that hold anything, with trimmed cells and no empty ones at the end. A space means any blanks."""
    lines = text.splitlines(keepends=True)
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (reader.line_num == 1 and _DECLARED.match(text)):
            rows.append((reader.line_num, cells))
    return rows


def _lines_cut(rows: list[Row]) -> tuple[float, ...]:
    return (sum(len(cells) > 1 for _, cells in rows),)


def separator_of(
    text: str, choices: str = "\t;|,", fit: Callable[[list[Row]], tuple[float, ...]] = _lines_cut, lines: int = 200
) -> str:
    """The separator under which the first lines `fit` best. Commas come late among equals, as they occur in cells."""
    if declared := _DECLARED.match(text):
        return declared[1]
    start = "\n".join(text[: 250 * lines].splitlines()[:lines])
    present = [separator for separator in choices if separator in start]
    return max(present or ",", key=lambda separator: fit(split(start, separator)))
