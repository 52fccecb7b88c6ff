"""The collection behind the API: its newest version, and the edits that are on their way into the next."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from shapebeam.base import storage
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.storage import Location
from shapebeam.collection.corrections.journal import record, waiting_edits
from shapebeam.collection.store import Store
from shapebeam.schemas.corrections import Change, Edit
from shapebeam.web.version import Version

_LOOK_EVERY = 0.5  # Seconds between looks for a newer version.
_QUIET, _PAUSE_AFTER_FAILURE = 1.0, 10.0  # Seconds before a commit, so that quick edits share one.


class ServedCollection:
    def __init__(self, collection: Location, device: str, may_edit: bool = False) -> None:
        self._store, self._device, self.may_edit = Store.at(collection), device, may_edit
        self._stamp, self._version = self._newest_stamp(), Version(collection, device)
        self._looking, self._looked = threading.Lock(), time.monotonic()
        self._edits: list[Edit] = waiting_edits(self._store)
        self._editing, self._due = threading.Lock(), threading.Event()
        self.problem: str | None = None
        """Why the last commit of edits failed. They are safe in the journal."""
        if may_edit:
            if self._edits:
                self._due.set()
            threading.Thread(target=self._keep_committing, daemon=True).start()

    def _newest_stamp(self) -> str:
        """A collection that was made anew may have the same version number."""
        path = self._store / Store.manifest_path(max(self._store.versions(), default=0))
        with suppress(FileNotFoundError):
            return path + storage.info(path).stamp
        return ""

    def newest(self) -> Version:
        """One request opens a new version while the others go on with the old, as all do if it will not open."""
        if time.monotonic() > self._looked + _LOOK_EVERY and self._looking.acquire(blocking=False):
            try:
                with suppress(OSError, ShapebeamError):
                    if (stamp := self._newest_stamp()) != self._stamp:
                        self._stamp, self._version = stamp, Version(self._store.location, self._device)
            finally:
                self._looked = time.monotonic()
                self._looking.release()
        with self._editing:
            version = self._version
            self._edits = [edit for edit in self._edits if not version.holds(edit)]
            version.waiting = tuple(self._edits)
        return version

    def edit(self, changes: Mapping[int, Change], undoes: Sequence[str] = ()) -> Edit:
        edit = record(self._store, changes, undoes)
        with self._editing:
            self._edits.append(edit)
        self._due.set()
        return edit

    def _keep_committing(self) -> None:
        from shapebeam.pipelines.correct import commit_edits

        while self._due.wait():
            time.sleep(_QUIET)
            self._due.clear()
            try:
                commit_edits(self._store, {"runner": "local", "device": self._device})
                self.problem, self._looked = None, 0
            except Exception as error:  # The thread must outlive whatever one commit meets.
                logging.getLogger("shapebeam").warning("The edits wait, as their commit failed: %s", error)
                self.problem = str(error)
                time.sleep(_PAUSE_AFTER_FAILURE)
                self._due.set()
