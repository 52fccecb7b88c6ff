"""Photos and their masks, read side by side, would pass for two classes of shapes."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.schemas.tables import hash63
from shapebeam.sources.kinds import stem_of

COLUMNS = ["source", "member", "method", "width", "height"]
_KINDS = dict.fromkeys(("backdrop", "scene", "saliency", "learned"), "photo") | dict.fromkeys(
    ("mask", "labels"), "mask"
)
_ENOUGH = 20_000  # Rows of each kind to compare, which bounds the memory.


def check(tables: Iterable[pa.Table]) -> None:
    """Raise ShapebeamError if most photos have a mask of the same stem and size in a sibling folder."""
    seen: dict[str, dict[int, tuple[str, ...]]] = {"photo": {}, "mask": {}}
    for table in tables:
        for source, member, method, width, height in zip(*table.to_pydict().values(), strict=True):
            if method in _KINDS and len(found := seen[_KINDS[method]]) < _ENOUGH:
                path = tuple(f"{source}/{member}".split("/"))
                found[hash63(stem_of(member).lower(), width, height)] = path
    pairs, examples = Counter[tuple[str, str]](), defaultdict[tuple[str, str], str](str)
    for key in seen["photo"].keys() & seen["mask"].keys():
        photo, mask = seen["photo"][key], seen["mask"][key]
        differing = [(a, b) for a, b in zip(photo[:-1], mask[:-1], strict=False) if a != b]
        if len(photo) == len(mask) and len(differing) == 1:
            pairs[differing[0]] += 1
            examples[differing[0]] = mask[-1].rpartition(".")[2]
    for (photos, masks), count in pairs.most_common(1):
        if count > 0.5 * min(sum(photos in path for path in seen["photo"].values()), len(seen["mask"])):
            raise ShapebeamError(
                f"{masks}/ seems to hold the masks of the photos in {photos}/, and nothing was committed; "
                f"use --masks '{masks}/{{stem}}.{examples[photos, masks]}', or --exclude one of the two"
            )
