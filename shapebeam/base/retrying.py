"""Housekeeping on storage, which is worth a second try but must never fail a job."""

from collections.abc import Callable

from shapebeam.base.errors import ShapebeamError


def try_twice(step: Callable[[], None]) -> str | None:
    """Why the step failed both times, or None if it was done."""
    problem = None
    for _ in range(2):
        try:
            step()
            return None
        except (OSError, ShapebeamError) as error:
            problem = str(error)
    return problem
