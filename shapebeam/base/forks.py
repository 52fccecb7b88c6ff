"""A forked process inherits the libraries' pools without their threads, and would wait for those for ever."""

import os

from shapebeam.base.errors import ShapebeamError

_first_users: dict[str, int] = {}


def refuse_after_fork(what: str) -> None:
    """Call it before each use of something that keeps threads."""
    if _first_users.setdefault(what, os.getpid()) != os.getpid():
        raise ShapebeamError(
            f"this process was forked from one that had used {what}, which cannot work after a fork; start it with "
            "multiprocessing.get_context('spawn')"
        )
