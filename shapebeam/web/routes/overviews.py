"""Views that take the whole collection into account."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from shapebeam.copies.duplicates import copy_groups
from shapebeam.curating.review import REASONS, concerns, suggestions, worst_first
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.tables import DOUBTFUL
from shapebeam.typology.cluster import sampled
from shapebeam.typology.morphospace import Morphospace
from shapebeam.web import models
from shapebeam.web.routes.shared import Listing, Newest
from shapebeam.web.version import outline_of

_POINTS, _MEMBERS, _SUGGESTED = 1000, 100, 3000
routes = APIRouter()


@routes.get("/morphospace")
def morphospace(version: Newest, choice: Annotated[models.Colouring, Query()]) -> models.Space:
    """Up to 1,000 of the shapes, on the first two principal components of their aligned outlines."""
    everything, note = version.matching(choice)
    positions, collection = sampled(everything, _POINTS), version.collection
    if len(positions) < 3:
        return models.Space(
            total=len(everything), note=note or "it takes three shapes or more", shares=[0, 0], points=[]
        )
    shapes = collection.shapes(positions)
    space = Morphospace.fit(shapes)
    offsets, rows = space.offsets(shapes), collection.rows(positions, ["id", *PLACE, "label", "fields"])
    values = [row["label"] if choice.colour == "label" else row["fields"].get(choice.colour) for row in rows]
    points = [
        models.Point(
            **row | {"id": str(row["id"]), "caption": caption(row)},
            value=value,
            outline=outline_of([space.outline(offset)[0][::2]]),
            x=score[0],
            y=score[1],
        )
        for row, value, offset, score in zip(rows, values, offsets, space.scores(offsets), strict=True)
    ]
    return models.Space(total=len(everything), shares=space.shares[:2].tolist(), points=points)


@routes.get("/duplicates")
def duplicates(version: Newest, listing: Listing) -> models.Groups:
    """The groups of copies in which some shape meets the conditions, with up to 100 members each, the best first."""
    positions, note = version.matching(listing)
    groups = version.once(copy_groups)
    if len(positions) < len(version.collection):
        is_chosen = np.bincount(positions, minlength=len(version.collection)) > 0
        groups = [group for group in groups if is_chosen[group].any()]
    shown = groups[listing.offset :][: listing.limit]
    rows = [version.rows(group[:_MEMBERS]) for group in shown]
    return models.Groups(total=len(groups), note=note, groups=rows, sizes=list(map(len, shown)))


@routes.get("/doubtful")
def doubtful(version: Newest, listing: Listing) -> models.Rows:
    """The doubtful silhouettes, the worst first."""
    positions, note = version.matching(listing)
    confidence = version.collection.table(["confidence"])["confidence"].to_numpy()
    positions = positions[confidence[positions] < DOUBTFUL]
    positions = positions[np.argsort(confidence[positions], kind="stable")]
    return models.Rows(total=len(positions), note=note, rows=version.rows(listing.page_of(positions)))


@routes.get("/review")
def review(version: Newest, listing: Listing) -> models.Rows:
    """What deserves a look, as `shapebeam review` ranks it."""
    positions, note = version.matching(listing)
    found = version.once(concerns)
    positions = worst_first(found, positions)
    rows = version.rows(shown := listing.page_of(positions))
    for row, position in zip(rows, shown.tolist(), strict=True):
        row.reason, row.suggestion = REASONS[found.reasons[position]], found.suggestions[position].as_py()
    return models.Rows(total=len(positions), note=note, rows=rows)


@routes.get("/suggestions")
def suggested(version: Newest, listing: Listing) -> models.Rows:
    """Labels for up to 3,000 unlabelled shapes from those that are labelled so far, the least sure first."""
    positions, note = version.matching(listing)
    collection = version.collection
    labels = collection.table(["label"])["label"].fill_null("").to_numpy().copy()
    for identity, change in version.changes().items():
        if change.label is not None and (position := collection.positions(np.array([identity]))[0]) >= 0:
            labels[position] = change.label
    known, unknown = np.flatnonzero(labels != ""), positions[labels[positions] == ""]
    if not len(known) or not len(unknown):
        rows = version.rows(listing.page_of(unknown))
        return models.Rows(total=len(unknown), note=note or ("label a few shapes first" if rows else None), rows=rows)
    some = sampled(unknown, _SUGGESTED)
    names, sureness = suggestions(collection, some, known, labels[known])
    order = listing.page_of(np.argsort(sureness, kind="stable"))
    rows = version.rows(some[order])
    for row, place in zip(rows, order.tolist(), strict=True):
        row.suggestion, row.reason = names[place], f"{sureness[place]:.0%} sure"
    return models.Rows(total=len(some), sampled_from=len(unknown) if len(some) < len(unknown) else None, rows=rows)
