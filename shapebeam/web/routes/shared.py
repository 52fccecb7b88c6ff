"""What several routes take."""

from typing import Annotated

import numpy as np
from fastapi import Depends, HTTPException, Path, Query, Request

from shapebeam.base.arrays import Array
from shapebeam.web import models
from shapebeam.web.library import Library
from shapebeam.web.version import Version


def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


Served = Annotated[Library, Depends(_library)]


def _newest(library: Served) -> Version:
    return library.newest()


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
