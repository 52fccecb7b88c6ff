"""Text tables, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator

Row = tuple[int, list[str]]
"""A line's number and its cells."""

_DECLARED = re.compile(r'"?sep=([^"\r\n\0])"?\r?\n', re.IGNORECASE)


def decode(data: bytes, otherwise: str = "windows-1252") -> str:
    """Text in the encoding that its byte order mark names, or in UTF-8 if it is valid, or else in `otherwise`."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", otherwise, "latin-1"]).unicode_markup if data else ""
    return text or ""


def split(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, with trimmed cells and no empty ones at the end. A space means any blanks."""
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    if _DECLARED.match(text):
        next(reader)
    for row in reader:
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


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
    return max(present or ",", key=lambda separator: fit(list(split(start, separator))))
