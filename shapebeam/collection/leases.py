"""Leases: small files by which jobs on one collection, on any machines, know of each other.

A job writes its own lease before it looks for others', so of two that start together at least one sees the other.
The holder rewrites a lease every few seconds, and one that a killed job leaves soon lapses.
"""

import threading
import time
import uuid
from contextlib import suppress
from enum import StrEnum
from typing import Self

from shapebeam.base.retrying import try_twice
from shapebeam.base.storage import Folder

LIFE = 40.0
"""Seconds without a renewal, after which others take a lease's holder for dead."""
_FOLDER = "store/leases/"
_RENEWALS_A_LIFE = 8


class Purpose(StrEnum):
    WRITING = "writing"
    """Its holder is making a version, so nothing may be deleted."""
    CLEANING = "cleaning"
    """Its holder is deleting files, so no job may start."""
    TURN = "turn"
    """Its holder has lost a race, so no other job may commit before it."""


class Lease:
    """Held as a context."""

    def __init__(self, store: Folder, purpose: Purpose) -> None:
        self._store, self._released, self._renewed = store, threading.Event(), time.time()
        self.path = f"{_FOLDER}{purpose}-{time.time_ns():020}-{uuid.uuid4().hex}"
        """Leases of one purpose sort by age."""
        self._renewer = threading.Thread(target=self._keep, daemon=True)
        self._longest_gap = 0.0

    def __enter__(self) -> Self:
        try:
            self._renew()
        except OSError:
            self._remove()  # It may have been written all the same.
            raise
        self._renewer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._renewer.join()
        self._remove()

    def _remove(self) -> None:
        """A lease that is left behind holds others up until it lapses."""
        try_twice(lambda: self._store.delete([self.path]))

    def _renew(self) -> None:
        self._store.write(self.path, b"", durable=False)
        self._longest_gap, self._renewed = max(self._longest_gap, time.time() - self._renewed), time.time()

    def _keep(self) -> None:
        while not self._released.wait(LIFE / _RENEWALS_A_LIFE):
            with suppress(OSError):
                self._renew()

    @property
    def has_lapsed(self) -> bool:
        """Whether others may have taken its holder for dead, as after an outage or while a laptop slept."""
        return max(self._longest_gap, time.time() - self._renewed) > 0.75 * LIFE

    def others(self, purpose: Purpose) -> list[str]:
        """The paths of the other live leases. Their age goes by the storage's clock, as machines' clocks differ."""
        written = {file.path: file.modified for file in self._store.files(_FOLDER) if "#" not in file.path}
        now = written.pop(self.path, time.time())
        return [path for path, at in written.items() if path.startswith(f"{_FOLDER}{purpose}-") and at > now - LIFE]

    def wait_for(self, purpose: Purpose, older_than: "Lease | None" = None) -> None:
        pause = 0.02
        while any(older_than is None or path < older_than.path for path in self.others(purpose)):
            time.sleep(pause := min(2 * pause, 1))
