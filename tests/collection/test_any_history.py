"""Random jobs from two writers, with a storage fault at each step in turn, against a model of what they should give."""

import hashlib
import itertools
import shutil
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_rows, last_report, own_pipeline, png, write

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.base.storage import Folder
from shapebeam.collection.store import Store

PICTURES = [png(species) for species in range(7)]
JOBS = ("ingest", "commit", "reindex", "forget", "move", "rollback")


class Fault:
    """Fails the storage's write number `at`, before it happens or after, as when only the answer is lost."""

    def __init__(self, at, after):
        self.at, self.after, self.calls = at, after, itertools.count()
        self.happened = False

    @contextmanager
    def injected(self):
        with ExitStack() as patches:
            for name in ("write", "create", "copy", "delete"):
                patches.enter_context(mock.patch.object(Folder, name, self._failing(getattr(Folder, name))))
            yield

    def _failing(self, method):
        def call(*arguments, **options):
            if next(self.calls) != self.at:
                return method(*arguments, **options)
            self.happened = True
            if self.after:
                method(*arguments, **options)
            raise OSError("a passing fault")

        return call


class World:
    """Sources on disk, and what the collection should hold of them: for each source, its files' hashes."""

    def __init__(self, root, seed):
        self.root, self.out, self.rng, self.names = root, root / "out", np.random.default_rng(seed), itertools.count()
        self.store, self.versions, self.waiting = Store.at(self.out), {}, {}
        self.expected = {}
        self.run("ingest")

    def pick(self, items):
        items = sorted(items)
        return items[self.rng.integers(len(items))]

    def on_disk(self, source):
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in source.iterdir()}

    def changed_source(self):
        if len(self.expected) < 2:
            return write(self.root / f"source-{next(self.names)}", {"a.png": self.pick(PICTURES)})
        source = write(self.pick(self.expected), {f"{self.pick('abcd')}.png": self.pick(PICTURES)})
        if len(files := list(source.iterdir())) > 2:
            self.pick(files).unlink()
        return source

    def prepare(self, job):
        """The job, and what it makes of the collection's content at the time that it commits."""
        if job in ("forget", "move") and len(self.expected) > 1 and not self.waiting:
            source = self.pick(self.expected)
            if job == "forget":
                return lambda: shapebeam.forget(self.out, source), lambda now: {s: now[s] for s in now if s != source}
            to = shutil.copytree(source, self.root / f"source-{next(self.names)}")
            return (
                lambda: shapebeam.move(self.out, source, to),
                lambda now: {(to if s == source else s): files for s, files in now.items()},
            )
        if job == "rollback" and len(kept := self.store.versions()) > 1:
            return lambda: shapebeam.rollback(self.out, kept[-2]), lambda now: self.versions[kept[-2]]
        source = self.changed_source()
        if job == "reindex":
            return lambda: shapebeam.reindex(self.out), lambda now: {s: self.on_disk(s) for s in now}
        if job == "commit":
            own_pipeline(source, self.out)
            self.waiting[source] = self.waiting.get(source, {}) | self.on_disk(source)
            return lambda: shapebeam.commit(self.out), self._committed
        return (
            lambda: shapebeam.ingest(source, self.out, keep_days=0),
            lambda now: now | {source: now.get(source, {}) | self.on_disk(source)},
        )

    def _committed(self, now):
        waiting, self.waiting = self.waiting, {}
        return now | {source: now.get(source, {}) | files for source, files in waiting.items()}

    def run(self, job, fault=None, rival=None):
        """`rival` is another writer's job, which commits just before this one would."""
        call, effect = self.prepare(job)
        rivals, create = [rival] if rival else [], Folder.create

        def overtaken(*arguments):
            if rivals:
                self.run(rivals.pop())
            create(*arguments)

        with mock.patch.object(Folder, "create", overtaken), fault.injected() if fault else ExitStack():
            try:
                report = call()
            except ShapebeamError as error:
                assert fault, error
                assert fault.happened
                report = None
        if report:
            self.expected = effect(self.expected)
            self.versions[report.version] = self.expected
        self.check(report)

    def check(self, report):
        manifest = self.store.current()
        assert manifest.version == max(self.versions)
        assert last_report(self.out)["outcome"] == (report.outcome if report else "failed")
        assert report is None or report.rows == manifest.rows
        rows = pd.read_parquet(self.out / "features", columns=["source", "member", "sha256"]).values.tolist()
        assert sorted(rows) == sorted([str(s), *file] for s, files in self.expected.items() for file in files.items())

    def finish(self):
        assert shapebeam.verify(self.out) == []
        shapebeam.commit(self.out)
        shapebeam.reindex(self.out)
        shapebeam.ingest(shapebeam.status(self.out).sources, self.root / "fresh")
        assert_same_rows(self.out, self.root / "fresh", ids=False)


@pytest.mark.parametrize("job", JOBS)
def test_a_fault_at_any_step_loses_and_doubles_nothing(job, tmp_path):
    world = World(tmp_path, JOBS.index(job))
    for step in itertools.count():
        if len(world.expected) < 2:
            world.run("ingest")
        world.run(job, fault := Fault(step, after=(step + JOBS.index(job)) % 2))
        if not fault.happened:
            break
    assert step > 5
    world.finish()


@pytest.mark.parametrize("seed", range(2))
def test_any_history_of_two_writers_ends_as_a_fresh_ingest_would(seed, tmp_path):
    world = World(tmp_path, seed)
    for _ in range(20):
        job = world.pick(JOBS)
        if world.rng.random() < 0.5:
            world.run(job, Fault(world.rng.integers(30), after=world.rng.random() < 0.5))
        else:
            world.run(job, rival="ingest")
    world.finish()
