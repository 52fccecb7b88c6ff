"""Reading a condition as it was meant, or saying what is wrong with it."""

import difflib
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.errors import UsageError

Condition = tuple[str, str, str]
_LONGEST = 1000
_TEST = re.compile(r"<=|>=|!=|=<|=>|==|<>|=|<|>|≤|≥|≠")
_USUAL = {"=<": "<=", "=>": ">=", "==": "=", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!="}
_JOINT = re.compile(r"(?:[,;]| and |&&) ?(?=[^\W\d][\w. -]{0,40}[<>=!])", re.IGNORECASE)
_QUOTED = re.compile("[\"'\u201c\u2018](.*)[\"'\u201d\u2019]", re.DOTALL)


def conditions_in(text: str) -> list[Condition]:
    """Several may be typed in one go. A value in quotes is never split."""
    if len(text) > _LONGEST:
        raise UsageError(f"a condition may have {_LONGEST:,} characters at most")
    if not text.strip():
        return []
    first = _condition(text)
    is_whole = _QUOTED.fullmatch(_TEST.split(text, 1)[1].strip()) and not re.search("[\"'\u201d\u2019] ?[,;]", text)
    return [first] if is_whole or first[0] == "source" else list(map(_condition, _JOINT.split(text)))


def _condition(text: str) -> Condition:
    found = _TEST.search(text)
    if not found or not (name := text[: found.start()].strip()):
        raise UsageError(f"{text.strip()[:80]!r} is not a condition such as label=vase, site=north or length>=20")
    value = text[found.end() :].strip()
    quoted = _QUOTED.fullmatch(value)
    return name, _USUAL.get(found[0], found[0]), quoted[1] if quoted else value


def folded(texts: pa.Array) -> pa.Array:
    """Without the differences that people do not see: letter case, outer spaces, and how accents are composed."""
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKD")))


def spellings_of(value: str, values: pa.Array) -> list[str]:
    """The value itself if it is among them, and otherwise those that differ from it only in spelling."""
    if pc.any(pc.equal(values, value)).as_py():
        return [value]
    found: list[str] = values.filter(pc.equal(folded(values), folded(pa.array([value]))[0])).to_pylist()
    return found or [value]


def nearest(word: str, words: Sequence[str]) -> str:
    """A clause that names the likeliest words, if there are any."""
    close = difflib.get_close_matches(word, words[:20_000], 3)
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
