"""Silencing other libraries' warnings and logs for the work in hand, and for nothing else in the program.

`warnings.catch_warnings` would do so for every thread, and threads that use it at once undo each other's settings.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_quiet = ContextVar("is_quiet", default=False)


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_quiet.get()


class _QuietWarning(Warning, metaclass=_MatchesWhileQuiet):
    """As a filter's category, it matches every warning within `quietly`, and none elsewhere."""


@contextmanager
def quietly() -> Iterator[None]:
    """For code whose problems reach the user in another way, such as a failure row."""
    if not warnings.filters or warnings.filters[0][2] is not _QuietWarning:
        warnings.simplefilter("ignore", _QuietWarning)
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def silence_when_quiet(logger: str) -> None:
    """Drop what this logger says within `quietly`."""
    logging.getLogger(logger).addFilter(_is_heard)


def _is_heard(record: logging.LogRecord) -> bool:
    return not _is_quiet.get()
