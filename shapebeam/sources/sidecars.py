"""WebDataset's `.cls` and `.json` files, which lie next to their image in an archive."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from shapebeam.sources.archives import Keep
from shapebeam.sources.entries import Entry
from shapebeam.sources.kinds import Kind, kind_of, stem_of, suffix_of

_LARGEST_SAMPLE = 32  # Files. Bounds what is held when names such as img.0001.png share a key.


def with_sidecars(entries: Iterator[Entry], skipped: Counter[str], keep: Keep) -> Iterator[Entry]:
    sample: list[Entry] = []
    last_key = None
    for entry in entries:
        if keep(entry.member):
            yield entry
            continue
        folder, _, name = entry.member.rpartition("/")
        key = folder, name.partition(".")[0]
        if key != last_key or (len(sample) >= _LARGEST_SAMPLE and stem_of(name) != stem_of(sample[-1].member)):
            yield from _joined(sample, skipped)
            sample, last_key = [], key
        sample.append(entry)
    yield from _joined(sample, skipped)


def _joined(sample: list[Entry], skipped: Counter[str]) -> list[Entry]:
    sidecars, files = list[Entry](), list[Entry]()
    for entry in sample:
        is_sidecar = isinstance(entry.content, bytes) and kind_of(entry.member) == Kind.SIDECAR
        (sidecars if is_sidecar else files).append(entry)
    # A .cls file's label wins over one in the JSON.
    for sidecar in sorted(sidecars, key=lambda entry: suffix_of(entry.member) == "cls"):
        start, fields = sidecar.member.rpartition(".")[0] + ".", _fields(sidecar)
        owners = [i for i, entry in enumerate(files) if entry.member.startswith(start)]
        for i in owners:
            files[i] = replace(files[i], sidecar=files[i].sidecar | fields)
        if not (owners and fields):
            skipped[f".{suffix_of(sidecar.member)}"] += 1
    return files


def _fields(sidecar: Entry) -> dict[str, str]:
    assert isinstance(sidecar.content, bytes)
    text = sidecar.content.decode("utf-8-sig", "replace").strip()
    if suffix_of(sidecar.member) == "cls":
        return {"label": text} if text else {}
    try:
        values = {key: value for key, value in json.loads(text).items() if value is not None}
        fields = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
        json.dumps(fields, ensure_ascii=False).encode()  # JSON can spell half a character, which no table holds.
    except (ValueError, AttributeError, RecursionError):
        return {}
    return fields
