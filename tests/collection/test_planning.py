"""The planners by themselves, on made-up files and rows."""

from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from shapebeam.collection.cleanup import sweep_is_due
from shapebeam.collection.index.shards import Build, Trim, plan_shards
from shapebeam.collection.planning.changes import Changes
from shapebeam.collection.planning.database import Database
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.planning.ledger import Ledger
from shapebeam.collection.planning.overlaps import overlapping_roots
from shapebeam.collection.planning.revisions import Remnant, Revision, Stored, plan_revisions
from shapebeam.collection.registers import Registers
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import FORMAT, Page, Part, Recipe, Shard, StoredFile
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import ROWS
from shapebeam.sources.entries import Span
from shapebeam.sources.listing import File
from shapebeam.sources.scan import Scan

SOURCE = Source(location="/in", key="/in")
RECIPE = Recipe(model="a", descriptors=("hu",), views=36)


@pytest.fixture
def store(tmp_path):
    return Store.at(tmp_path)


def compared(database, store, parts, stamps, **options):
    ledger, scan = Ledger(database, store, parts), Scan(SOURCE)
    ledger.note(scan, [File(name, Span(name, 1), stamp) for name, stamp in stamps.items()])
    ledger.compare([scan], overlapping_roots([SOURCE]), **{"prune": True} | options)
    return ledger


def ledger_of(store, stamps):
    with closing(Database()) as database:
        return compared(database, store, (), stamps).save({})


@pytest.mark.parametrize(
    ("now", "options", "counts"),
    [
        ({"a": "1~1", "d/b": "2~9"}, {}, {"unchanged": 2}),
        ({"a": "1~2", "d/b": "2~9", "c": "3"}, {}, {"changed": 1, "unchanged": 1, "new": 1}),
        ({"a": "1~1"}, {}, {"unchanged": 1, "removed": 1}),
        ({"a": "1~1"}, {"prune": False}, {"unchanged": 1}),
        ({"a": "1~1", "d/": ""}, {}, {"unchanged": 1, "new": 1}),
        ({"a": "1~1", "d/b": "2"}, {"retry": [("/in", "a")]}, {"changed": 1, "unchanged": 1}),
        ({"a": "1~1", "d/b": "2~9"}, {"reread": True}, {"changed": 2}),
    ],
)
def test_the_ledger_finds_what_to_read(now, options, counts, store):
    with closing(Database()) as database:
        assert compared(database, store, ledger_of(store, {"a": "1~1", "d/b": "2"}), now, **options).counts == counts


def part_of(store, *rows):
    """Each row is an id, a file and a member."""
    same = {"source": "/in", "content_key": 0, "extraction": 2, "repeat": 0, "page": 0, "object": 0}
    records = [same | dict(zip(("id", "file", "member"), row, strict=True)) for row in rows]
    return store.put_table("features", pa.Table.from_pylist(records, ROWS))


@pytest.mark.parametrize(("spared", "left", "removed"), [([], [1, 1], 1), ([("/in", "t")], [2, 1], 0)])
def test_a_changed_archive_loses_its_other_rows_unless_it_was_read_in_part(spared, left, removed, store):
    with closing(Database()) as database:
        compared(database, store, ledger_of(store, {"a": "1", "t": "1"}), {"a": "1", "t": "2"})
        inventory = Inventory(database)
        inventory.add([part_of(store, (1, "a", "a"), (2, "t", "t/x"), (3, "t", "t/y"))], Registers(store))
        changes = Changes(inventory, Registers(store), [[part_of(store, (2, "t", "t/x"))]], spared)
        assert [remnant.rows for remnant in changes.remnants()] == left
        assert changes.removed == removed


def part(name, rows, format=FORMAT):
    return Part(path=name, size=1, rows=rows, format=format)


def test_only_parts_that_change_are_rewritten():
    whole, old, cut, renamed, empty = part("a", 500), part("b", 500, 1), part("c", 500), part("d", 500), part("e", 1)
    remnants = (
        Remnant(whole),
        Remnant(old),
        Remnant.without(cut, np.array([3])),
        Remnant(renamed),
        Remnant.without(empty, np.array([0])),
    )
    stored = [Stored(remnant, RECIPE, {"/old": SOURCE} if remnant.part is renamed else {}) for remnant in remnants]
    first, *rest = plan_revisions(stored, RECIPE)
    assert first is whole
    assert [task.continues for task in rest] == [old, cut, renamed]


@pytest.mark.parametrize(
    ("change", "stale"), [({"descriptors": ("css",)}, ("hu",)), ({"views": 4}, ("scn", "embedding"))]
)
def test_another_recipe_computes_only_what_differs(change, stale):
    (task,) = plan_revisions([Stored(Remnant(part("a", 5)), RECIPE, {})], RECIPE.replaced(**change))
    assert task.compute
    assert task.stale[:2] == stale


def test_many_small_parts_are_merged_but_for_those_in_large_shards():
    stored = [Stored(Remnant(part(str(i), 10)), RECIPE, {}, is_settled=i == 0) for i in range(12)]
    assert plan_revisions(stored, RECIPE) == [
        stored[0].remnant.part,
        Revision(tuple(s.remnant for s in stored[1:]), RECIPE),
    ]


@pytest.mark.parametrize(("remaining", "kind"), [(50_000, Trim), (40_000, Build)])
def test_a_shard_is_trimmed_unless_it_has_lost_much(remaining, kind):
    page = Page(path="page", size=1, rows=52_000, parts=("a",))
    shard = Shard(index=StoredFile(path="i", size=1), pages=(page,), kind="IVF", recall=1, oversampling=1, built=52_000)
    heir = part("b", remaining)
    assert list(map(type, plan_shards([heir], {"a": heir}, [shard], None, frozenset()))) == [kind]


@pytest.mark.parametrize(("kept", "sweeps"), [(31, 16), (32, 8), (64, 4)])
def test_the_more_versions_are_kept_the_rarer_a_sweep(kept, sweeps):
    assert sum(sweep_is_due(version, kept) for version in range(16)) == sweeps
