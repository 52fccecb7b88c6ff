"""What a data set says of itself: its record, its data card and its contact sheet."""

import re
from collections import Counter

import numpy as np
from PIL import Image

from shapebeam.arrays import Array
from shapebeam.collection.reader import Collection
from shapebeam.datasets.placing import Placing
from shapebeam.geometry.rings import packed
from shapebeam.outputs import MARK
from shapebeam.schemas.dataset import FORMAT, SIDES, Dataset, SplitSettings, ViewSettings
from shapebeam.scn.canvas import draw_turned
from shapebeam.sheets import TILE, Tile, contact_sheet

_EXAMPLES = 10
_BRIDGES = "would join two splits"


def describe(
    collection: Collection,
    placing: Placing,
    views: ViewSettings,
    splitting: SplitSettings,
    files: dict[str, int],
) -> Dataset:
    def members(chosen: Array) -> tuple[str, ...]:
        return tuple(sorted(collection.table(["member"])["member"].filter(chosen).to_pylist())[:_EXAMPLES])

    names, labels, groups = SIDES[len(splitting.split)], placing.labels, placing.groups
    counts = np.array(
        [np.bincount(labels[placing.sides == side], minlength=len(placing.classes) + 1) for side in range(len(names))]
    )
    sizes, kinds = np.bincount(groups), np.bincount(np.unique(np.c_[groups, labels], axis=0)[:, 0])
    failures = collection.store.table(collection.manifest.failures).to_pylist()
    left_out = Counter(failure["code"] for failure in failures) + Counter({_BRIDGES: int((placing.sides < 0).sum())})
    examples = {code: tuple(f["member"] for f in failures if f["code"] == code)[:_EXAMPLES] for code in left_out}
    largest = groups[np.lexsort((placing.order, -sizes[groups]))[0]]
    examples |= {
        _BRIDGES: members(placing.sides < 0),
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
        left_out=left_out,
        examples=examples,
    )


def _text(value: object) -> str:
    """Users' words, so that Markdown shows them as they are."""
    return re.sub(r"[^\w .,-]|(?<!\w)_|_(?!\w)", lambda found: f"&#{ord(found[0])};", str(value))


def data_card(record: Dataset) -> str:
    """Its front matter tells Hugging Face `datasets` which files make which split."""
    views, splits = record.views, [name for name, counts in record.shapes.items() if any(counts)]
    pattern = {"parquet": "*.parquet", "webdataset": "*.tar", "folders": "**/*.png"}[views.format]
    rows = zip((*record.classes, "(no label)"), zip(*record.shapes.values(), strict=True), strict=True)
    totals = tuple(map(sum, record.shapes.values()))
    settings = record.splitting.model_dump() | views.model_dump()
    settings["split"] = " / ".join(f"{100 * share:.3g}" for share in record.splitting.split)
    notes = {
        f"Classes too small to be in every split: {len(record.too_small)}": record.too_small,
        f"Shapes in the largest group that is kept together: {record.largest_group}": record.examples["largest group"]
        * (record.largest_group > 1),
        f"Groups of mixed labels: {record.mixed_groups}": record.examples["mixed groups"],
        **{f"Left out, {reason}: {count}": record.examples[reason] for reason, count in record.left_out.items()},
    }
    lines = [
        *("---", "configs:", "- config_name: default", "  data_files:"),
        *(f"  - split: {name}\n    path: {name}/{pattern}" for name in splits),
        *("---", f"<!-- {MARK} -->", "", "# Silhouette views", ""),
        f"{sum(totals) * views.views:,} views of {sum(totals):,} shapes in {len(record.classes)} classes: "
        f"white on black, {views.size} x {views.size} pixels. "
        "`angle` is in degrees counter-clockwise, after any mirroring. "
        f"{'Identical files' if record.splitting.identical_only else 'Copies'} and the objects of one picture "
        "are in the same split.",
        *("", "![Some of the views](sheet.png)", "", "## Views by class and split", ""),
        "| Class | " + " | ".join(record.shapes) + " |",
        "| --- |" + " ---: |" * len(record.shapes),
        *(
            f"| {_text(name)} | " + " | ".join(f"{n * views.views:,}" for n in row) + " |"
            for name, row in (*rows, ("All", totals))
            if any(row)
        ),
        *("", "## Checks", ""),
        *(f"- {note}" + f" ({', '.join(map(_text, examples))})" * bool(examples) for note, examples in notes.items()),
        *("- Nothing was left out",) * (not record.left_out),
        *("", "## Settings", "", "| Setting | Value |", "| --- | --- |"),
        *(
            f"| {name} | {_text(', '.join(value) if isinstance(value, tuple) else value)} |"
            for name, value in settings.items()
        ),
    ]
    return "\n".join(lines) + "\n"


def sample_sheet(collection: Collection, placing: Placing, views: ViewSettings) -> Image.Image:
    """A shape from each of the first classes, at some of its angles."""
    order = np.argsort(placing.order)
    positions = order[np.unique(placing.labels[order], return_index=True)[1][:20]]
    rows, picture = list[list[Tile]](), np.empty((views.size, views.size), np.uint8)
    for row, shape in zip(collection.rows(positions, ["label"]), collection.shapes(positions), strict=True):
        rows.append([])
        for angle in np.arange(0, views.rotations, -(-views.rotations // 9)) * 360 / views.rotations:
            draw_turned(
                *packed(shape),
                angle,
                False,
                picture,
            )
            rows[-1].append(
                Tile(
                    Image.fromarray(picture).resize((TILE, TILE), Image.Resampling.NEAREST),
                    f"{row['label'] or ''}\n{angle:g}",
                )
            )
    return contact_sheet(rows)
