"""What a data set says of itself: its record, its data card and its contact sheet."""

import re
from collections import Counter

import numpy as np
from PIL import Image

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.datasets.placing import Placing
from shapebeam.geometry.canvas import draw_turned
from shapebeam.geometry.rings import packed
from shapebeam.rendering.sheets import TILE, Tile, contact_sheet, render
from shapebeam.schemas.dataset import FORMAT, SIDES, Dataset, SplitSettings, ViewSettings

_EXAMPLES = 10


def describe(
    collection: Collection, placing: Placing, views: ViewSettings, splitting: SplitSettings, files: dict[str, int]
) -> Dataset:
    def members(chosen: Array) -> tuple[str, ...]:
        return tuple(sorted(collection.table(["member"])["member"].filter(chosen).to_pylist())[:_EXAMPLES])

    names, labels, groups = SIDES[len(splitting.split)], placing.labels, placing.groups
    counts = np.array(
        [np.bincount(labels[placing.sides == side], minlength=len(placing.classes) + 1) for side in range(len(names))]
    )
    sizes, kinds = np.bincount(groups), np.bincount(np.unique(np.c_[groups, labels], axis=0)[:, 0])
    failures = collection.store.table(collection.manifest.failures).to_pylist()
    left_out = Counter(failure["code"] for failure in failures)
    examples = {code: tuple(f["member"] for f in failures if f["code"] == code)[:_EXAMPLES] for code in left_out}
    largest = groups[np.lexsort((placing.order, -sizes[groups]))[0]]
    examples |= {
        "moved": members(placing.moved),
        "largest group": members(groups == largest),
        "mixed groups": members(kinds[groups] > 1),
    }
    return Dataset(
        format=FORMAT,
        views=views,
        splitting=splitting,
        classes=placing.classes,
        shapes=dict(zip(names, counts.tolist(), strict=True)),
        files=files,
        too_small=tuple(name for name, column in zip(placing.classes, counts.T, strict=False) if not column.all()),
        largest_group=sizes.max(),
        mixed_groups=int(np.count_nonzero(kinds > 1)),
        moved=int(placing.moved.sum()),
        left_out=left_out,
        examples=examples,
    )


def _text(value: object) -> str:
    """Users' words, so that Markdown shows them as they are."""
    return re.sub(r"[^\w .,-]|(?<!\w)_|_(?!\w)", lambda found: f"&#{ord(found[0])};", str(value))


def data_card(record: Dataset) -> bytes:
    """Its front matter tells Hugging Face `datasets` which files make which split."""
    totals = tuple(map(sum, record.shapes.values()))
    by_class = zip((*record.classes, "(no label)"), zip(*record.shapes.values(), strict=True), strict=True)
    settings = record.splitting.model_dump() | record.views.model_dump()
    settings["split"] = " / ".join(f"{100 * share:.3g}" for share in record.splitting.split)
    settings["descriptors"] = ", ".join(record.views.descriptors)
    return render(
        "data_card.md",
        record=record,
        pattern={"parquet": "*.parquet", "webdataset": "*.tar", "folders": "**/*.png"}[record.views.format],
        shapes=sum(totals),
        rows=[(name, counts) for name, counts in (*by_class, ("All", totals)) if any(counts)],
        settings=settings,
        text=_text,
    )


def sample_sheet(collection: Collection, placing: Placing, views: ViewSettings) -> Image.Image:
    """A shape from each of the first classes, at some of its angles."""
    order = np.argsort(placing.order)
    positions = order[np.unique(placing.labels[order], return_index=True)[1][:20]]
    rows, picture = list[list[Tile]](), np.empty((views.size, views.size), np.uint8)
    for row, shape in zip(collection.rows(positions, ["label"]), collection.shapes(positions), strict=True):
        rows.append([])
        for angle in np.arange(0, views.rotations, -(-views.rotations // 9)) * 360 / views.rotations:
            draw_turned(*packed(shape), angle, False, picture)
            rows[-1].append(
                Tile(
                    Image.fromarray(picture).resize((TILE, TILE), Image.Resampling.NEAREST),
                    f"{row['label'] or ''}\n{angle:g}",
                )
            )
    return contact_sheet(rows)
