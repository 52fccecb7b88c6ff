"""Corrections. Only a server that was started with --edit takes them."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, HTTPException

from shapebeam.base.errors import BadInput, UsageError
from shapebeam.curating.listing import in_words
from shapebeam.curating.mending import detail_needed, mended
from shapebeam.outlines.outline import Outline
from shapebeam.rendering import originals
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.corrections import Change
from shapebeam.web import models
from shapebeam.web.routes.shared import Listing, Newest, Position, Served, positions_of
from shapebeam.web.served import ServedCollection

routes = APIRouter()


def _editable(served: Served) -> ServedCollection:
    if not served.may_edit:
        raise HTTPException(403, "this server is read-only; start it with --edit")
    return served


Editable = Annotated[ServedCollection, Depends(_editable)]


@routes.post("/edits")
def edit(served: Editable, version: Newest, wish: models.Wish) -> models.Edited:
    """Correct some shapes alike. It is stored when this answers, and in the tables some seconds later."""
    positions = positions_of(version, wish.ids)
    try:
        rings = wish.shape and Outline([np.array(ring).reshape(-1, 2) for ring in wish.shape]).shape(y_up=False)
    except BadInput as error:
        raise UsageError(str(error)) from None
    if rings and len(wish.ids) > 1:
        raise UsageError("a silhouette is for one shape")
    label = None if wish.label is None else wish.label.strip()
    fields = {name.strip(): value.strip() for name, value in wish.fields.items() if name.strip()}
    change = Change(
        label=label, fields=fields, exclude=wish.exclude, shape=[r.tolist() for r in rings] if rings else None
    )
    if change == Change():
        raise UsageError("the edit changes nothing")
    made = served.edit(dict.fromkeys(wish.ids, change))
    if made not in version.waiting:  # Another request may have put it there already.
        version.waiting = (*version.waiting, made)
    return models.Edited(edit=made.name, rows=version.rows(positions[:500]))


@routes.post("/edits/{name}/undo")
def undo(served: Editable, version: Newest, name: str) -> models.Edited:
    """Take an edit back."""
    if name not in {*(edit.name for edit in version.waiting), *(c.edit for c in version.corrections)}:
        raise HTTPException(404, "there is no such edit")
    return models.Edited(edit=served.edit({}, [name]).name, rows=[])


@routes.post("/shapes/{id}/mend")
def mend(_: Editable, version: Newest, position: Position, strokes: models.Strokes) -> list[list[list[float]]]:
    """The rings that the shape would have after these strokes. Nothing is stored."""
    (row,) = version.collection.rows(position, [*originals.COLUMNS, "width", "height"])
    if not row["width"]:
        raise UsageError("an outline has no picture to mend it on; correct its file")
    (shape,), size, picture = version.shapes(position), (row["width"], row["height"]), None
    if any(stroke.tool == "click" for stroke in strokes.strokes):
        picture = originals.original_picture(row, detail_needed(shape, size, strokes.strokes))
    rings = mended(shape, size, picture, strokes.strokes)
    return [ring.astype(float).round(2).tolist() for ring in rings]


@routes.get("/corrections")
def corrections(version: Newest, listing: Listing) -> models.History:
    """The edits, the newest first."""
    undone, edits = {name for edit in version.waiting for name in edit.undoes}, dict[str, models.Past]()
    for correction in version.corrections:
        past = models.Past(edit=correction.edit, made=correction.made, change=in_words(correction.change))
        past = edits.setdefault(correction.edit, past)
        past.add(str(correction.target.id), caption(dict(correction.target)), str(correction.state))
    for waiting in version.waiting:
        for identity, change in waiting.changes.items():
            past = edits.setdefault(
                waiting.name, models.Past(edit=waiting.name, made=waiting.made, change=in_words(change))
            )
            positions = version.collection.positions(np.array([identity]))
            rows = version.collection.rows(positions[positions >= 0], PLACE)
            past.add(str(identity), caption(rows[0]) if rows else "", "applied")
    for name in undone & edits.keys():
        edits[name].states = {"undone": edits[name].count}
    newest = sorted(edits.values(), key=lambda past: past.made, reverse=True)
    return models.History(total=len(newest), edits=newest[listing.offset :][: listing.limit])
