"""Which rows a run drops, and whether it may."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.reasons import Reason
from shapebeam.collection.planning.database import table_of
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.planning.ledger import PLACES, Place
from shapebeam.collection.planning.revisions import Remnant
from shapebeam.collection.registers import Registers
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import Failure

_HANDFUL = 5
_SHARE = 0.1

# The rows of redone files go, and so do new rows of files that are another source's. A file that was read only in
# part keeps its rows, but for the members that a later batch holds. If two files hash to one id, the older row
# keeps it.
_RECONCILE = """
    CREATE VIEW old AS FROM inventory WHERE serial < {first_new};
    CREATE VIEW new AS FROM inventory WHERE serial >= {first_new};
    CREATE TABLE latest AS
        SELECT source, member, repeat, max(first) AS last
        FROM (FROM new SEMI JOIN in_part USING (source, file)) JOIN firsts USING (part) GROUP BY ALL;
    CREATE TABLE outdated AS
        SELECT serial FROM old SEMI JOIN (FROM redone ANTI JOIN spared USING (source, file)) USING (source, file)
        UNION SELECT serial FROM new SEMI JOIN shadowed USING (source, file)
        UNION SELECT serial FROM inventory JOIN latest USING (source, member, repeat) WHERE part < last;
    CREATE VIEW claims AS FROM inventory SEMI JOIN new USING (id) ANTI JOIN outdated USING (serial);
    CREATE TABLE contested AS SELECT id FROM claims GROUP BY id HAVING count(*) > 1;
    CREATE TABLE beaten AS
        SELECT
            serial, source, file, member,
            first(origin) OVER (PARTITION BY id ORDER BY serial) AS holder,
            origin IS DISTINCT FROM holder AS collides
        FROM (
            SELECT *, struct_pack(source, member, repeat, page, object) AS origin
            FROM claims SEMI JOIN contested USING (id)
        )
        QUALIFY collides OR serial < max(serial) OVER (PARTITION BY id, origin);
    CREATE TABLE dropped AS
        SELECT serial, part, id, content_key, extraction, source
        FROM inventory SEMI JOIN (FROM outdated UNION ALL SELECT serial FROM beaten) USING (serial);
    CREATE VIEW fresh AS FROM new ANTI JOIN dropped USING (serial);
    CREATE VIEW stale AS FROM dropped WHERE serial < {first_new};
    SELECT
        (SELECT count(*) FROM fresh), (SELECT count(*) FROM stale),
        count(*), count(*) FILTER ((stale.content_key, stale.extraction) != (fresh.content_key, fresh.extraction))
    FROM stale JOIN fresh USING (id);
"""
_LOSSES = """
    SELECT source, lost, total
    FROM (
        SELECT source, count(*) AS lost
        FROM stale ANTI JOIN fresh USING (id)
        ANTI JOIN (FROM inventory ANTI JOIN dropped USING (serial)) AS remaining USING (content_key)
        GROUP BY source
    )
    JOIN (SELECT source, count(*) AS total FROM old GROUP BY source) USING (source)
    ORDER BY source
"""


class Changes:
    def __init__(
        self,
        inventory: Inventory,
        registers: Registers,
        batches: Sequence[Sequence[Part]],
        spared: Collection[Place],
        repeated: Collection[Place] = (),
    ) -> None:
        """`inventory` is of the old parts, and `batches` are the new ones, as they were written together.

        Files that are `spared` were not read to their end, and keep their rows. Those that are `repeated` may be in
        the new parts more than once.
        """
        self._inventory, self._database, first_new = inventory, inventory.database, inventory.starts[-1]
        sizes = np.array(list(map(len, batches)), int)
        firsts = len(inventory.parts) + np.repeat(np.cumsum(sizes) - sizes, sizes)
        numbers = len(inventory.parts) + np.arange(sizes.sum())
        inventory.add([part for parts in batches for part in parts], registers)
        ((fresh, stale, both, changed),) = self._database.run(
            _RECONCILE.format(first_new=first_new),
            firsts=pa.table({"part": numbers, "first": firsts}),
            spared=table_of(list(spared), PLACES),
            in_part=table_of([*spared, *repeated], PLACES),
        )
        self.added, self.changed, self.removed = fresh - both, changed, stale - both
        query = "SELECT source, file, member, holder.member || ' in ' || holder.source FROM beaten WHERE collides"
        self.collisions = [
            Failure(source, file, member, "write", Reason.ID_COLLISION, f"its id is that of {holder}; rename the file")
            for source, file, member, holder in self._database.run(query)
        ]

    def remnants(self) -> list[Remnant]:
        """What remains of each part, the old ones first."""
        remnants = list(map(Remnant, self._inventory.parts))
        rows = self._database.rows("SELECT part, serial FROM dropped ORDER BY serial")
        for number, group in groupby(rows, lambda row: row[0]):
            positions = np.array([serial for _, serial in group]) - self._inventory.starts[number]
            remnants[number] = Remnant.without(remnants[number].part, positions)
        return remnants

    def sources_by_part(self) -> dict[int, list[str]]:
        """The locations that the remaining rows of each part name."""
        found = defaultdict(list)
        query = "SELECT DISTINCT part, source FROM inventory ANTI JOIN dropped USING (serial) ORDER BY ALL"
        for number, source in self._database.rows(query):
            found[number].append(source)
        return found

    def check_losses(self, locations: Iterable[str], failures: Sequence[Failure]) -> None:
        """Refuse to lose much of any source. A row that lives on under another name is not lost."""
        kept = set(locations)
        if self.removed:
            for source, lost, total in self._database.run(_LOSSES):
                if source in kept:
                    failed = sum(failure.source == source for failure in failures)
                    why = f", where {failed} files now fail" if failed else ""
                    refuse_large_loss(lost, total, f"drop {lost} of the {total} rows of {source}{why}")


def refuse_large_loss(lost: int, total: int, deed: str) -> None:
    if lost > max(_HANDFUL, _SHARE * total):
        raise ShapebeamError(f"this run would {deed}; nothing was committed. If that is right, pass --allow-drop")
