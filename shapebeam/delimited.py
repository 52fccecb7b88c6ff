"""Text tables, as spreadsheets and people save them."""

import csv
import re
from collections import Counter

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


def separator_of(text: str) -> str:
    """The separator that cuts the most lines into several cells. Commas come last, as they occur in cells."""
    if declared := _DECLARED.match(text):
        return declared[1]

    def lines_cut(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in split(text[:20_000], separator))
        return sum(count for width, count in widths.items() if width > 1)

    return max("\t;|,", key=lines_cut)
