"""What several routes take."""

from typing import Annotated

import numpy as np
from fastapi import Depends, HTTPException, Path, Query, Request

from shapebeam.base.arrays import Array
from shapebeam.web import models
from shapebeam.web.served import ServedCollection
from shapebeam.web.version import Version


def _served(request: Request) -> ServedCollection:
    served: ServedCollection = request.app.state.served
    return served


Served = Annotated[ServedCollection, Depends(_served)]


def _newest(served: Served) -> Version:
    return served.newest()


Newest = Annotated[Version, Depends(_newest)]
Listing = Annotated[models.Listing, Query()]


def positions_of(version: Version, ids: list[int]) -> Array:
    positions = version.collection.positions(np.array(ids, np.int64))
    if (positions < 0).any():
        raise HTTPException(404, "there is no such shape; it may have been excluded, or its file removed")
    return positions


def _position(version: Newest, id: Annotated[int, Path(ge=0, lt=2**63)]) -> Array:
    return positions_of(version, [id])


Position = Annotated[Array, Depends(_position)]
