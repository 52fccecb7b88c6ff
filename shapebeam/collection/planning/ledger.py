"""Which files a run must read, from what they looked like when they were last read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import pyarrow as pa

from shapebeam.base.reasons import Reason
from shapebeam.base.storage import CHANGE_TIME
from shapebeam.collection.planning.database import BATCH, Database, table_of
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import LEDGER, Failure
from shapebeam.sources.entries import Entry, Problem, Span
from shapebeam.sources.listing import File
from shapebeam.sources.scan import Scan

Place = tuple[str, str]
"""A source's location and a file within it."""
PLACES = pa.schema({"source": pa.string(), "file": pa.string()})
_LISTED = pa.schema(
    {
        "scan": pa.int32(),
        "file": pa.string(),
        "stamp": pa.string(),
        "location": pa.binary(),  # A file's real name need not be valid text.
        "size": pa.int64(),
        "problem": pa.string(),
    }
)
_SCANS = pa.schema({"scan": pa.int32(), "source": pa.string(), "reading": pa.string()})
_PART_ROWS = 1 << 17

_PRESENT = """
    CREATE TABLE scans AS FROM numbered;
    CREATE VIEW seen AS
        SELECT source, listed.* REPLACE (reading || ':' || stamp AS stamp) FROM listed JOIN scans USING (scan);
    CREATE VIEW present AS FROM seen ANTI JOIN shadowed USING (source, file);
"""
# A file that two sources would read alike belongs to the one that has read it, and else to the one of lower rank.
_SHADOWED = """
    INSERT INTO shadowed
        SELECT source, file FROM (
            SELECT source, file, recorded.source IS NULL AS is_new
            FROM (FROM seen SEMI JOIN roots USING (source)) LEFT JOIN ledger AS recorded USING (source, file)
            UNION ALL
            SELECT source, file, false FROM ledger SEMI JOIN roots USING (source) ANTI JOIN scans USING (source)
        )
        JOIN roots USING (source)
        QUALIFY 1 < row_number() OVER (
            PARTITION BY
                rtrim(root || '/' || file, '/'),
                settings,
                if(regexp_matches(lower(root || file), archive), choosing, '')
            ORDER BY is_new, rank
        );
    DELETE FROM shadowed WHERE source NOT IN (SELECT source FROM scans);
    SELECT source, count(*) FROM shadowed GROUP BY source;
"""
_CHANGED_IN_OTHERS = """
    WITH stamped AS (
        SELECT source, file, rtrim(root || '/' || file, '/') AS path, settings, is_recorded,
            regexp_replace(stamp, '^[^:]*:|{change_time}', '', 'g') AS bare
        FROM (
            SELECT source, file, stamp, false AS is_recorded FROM seen SEMI JOIN shadowed USING (source, file)
            UNION ALL SELECT source, file, stamp, true FROM ledger ANTI JOIN redone USING (source, file)
        )
        JOIN roots USING (source)
    )
    SELECT theirs.source, count(*) FROM stamped AS ours JOIN stamped AS theirs USING (path, settings)
    WHERE theirs.is_recorded AND NOT ours.is_recorded AND ours.bare NOT IN ('', theirs.bare) AND theirs.bare != ''
    GROUP BY ALL ORDER BY ALL
"""
# A stamp that was recorded without a time of change is compared without one, and then gains it.
# A path that ends in / is a folder that could not be listed. What lay in it is not taken for gone.
_COMPARE = """
    CREATE VIEW trusted AS FROM ledger ANTI JOIN retry USING (source, file) WHERE NOT {reread};
    INSERT INTO unread FROM present ANTI JOIN trusted USING (source, file, stamp);
    INSERT INTO restamped
        SELECT source, file, unread.stamp FROM unread JOIN trusted USING (source, file)
        WHERE trusted.stamp = regexp_replace(unread.stamp, '{change_time}', '', 'g');
    DELETE FROM unread USING restamped WHERE (unread.source, unread.file) = (restamped.source, restamped.file);
    CREATE TABLE unlisted AS SELECT source, file FROM present WHERE ends_with(file, '/');
    INSERT INTO gone
        SELECT source, file
        FROM (FROM ledger SEMI JOIN scans USING (source) ANTI JOIN seen USING (source, file)) AS old
        WHERE ends_with(file, '/') OR {prune} AND NOT EXISTS (
            FROM unlisted WHERE unlisted.source = old.source AND starts_with(old.file, unlisted.file)
        )
        UNION ALL FROM shadowed SEMI JOIN ledger USING (source, file);
    SELECT
        (SELECT count(*) FROM present),
        (SELECT count(*) FROM unread),
        (SELECT count(*) FROM unread SEMI JOIN ledger USING (source, file)),
        (SELECT count(*) FROM gone),
        (SELECT count(*) FROM restamped);
"""
_SAVE = """
    SELECT
        coalesce(moved, source) AS source,
        file,
        CASE WHEN again THEN '' WHEN moved != source THEN regexp_replace(stamp, '{change_time}', '', 'g') ELSE stamp END
    FROM (
        FROM ledger ANTI JOIN redone USING (source, file) ANTI JOIN restamped USING (source, file)
        UNION ALL SELECT source, file, stamp FROM unread
        UNION ALL FROM restamped
    )
    LEFT JOIN moves USING (source)
    LEFT JOIN (SELECT DISTINCT *, true AS again FROM retried) USING (source, file)
    ORDER BY ALL
"""


class Ledger:
    """`note` each source's files, then `compare`.

    The view `redone` then holds the places that are read again or gone, and the table `shadowed` those that are
    another source's.
    """

    def __init__(self, database: Database, store: Store, parts: Sequence[Part]) -> None:
        self._database, self._store = database, store
        self._scans: list[Scan] = []
        self._waiting: list[tuple[object, ...]] = []
        self.counts = Counter[str]()
        self.shadowed = Counter[str]()
        """By source, how many of its files another source has already."""
        self._restamped = 0
        database.run(
            """
            CREATE TABLE ledger AS FROM stamps;
            CREATE TABLE listed AS FROM files;
            CREATE TABLE unread AS SELECT '' AS source, * FROM files;
            CREATE TABLE gone AS FROM places;
            CREATE TABLE restamped AS FROM stamps;
            CREATE TABLE shadowed AS FROM places;
            CREATE TABLE retried AS FROM places;
            CREATE VIEW redone AS SELECT source, file FROM unread UNION ALL FROM gone;
            """,
            stamps=LEDGER.empty_table(),
            files=_LISTED.empty_table(),
            places=PLACES.empty_table(),
        )
        for part in parts:
            database.run("INSERT INTO ledger FROM part", part=store.table(part))
        self.sources = {source for (source,) in database.run("SELECT DISTINCT source FROM ledger")}
        """The locations that files have been read from before."""

    def note(self, scan: Scan, files: Iterable[File]) -> int:
        """The number of files. They count only once their scan is passed to `compare`."""
        number, count = len(self._scans), 0
        self._scans.append(scan)
        for path, content, stamp, _ in files:
            if isinstance(content, Span):
                location = content.location.encode(errors="surrogateescape")
                self._waiting.append((number, path, stamp, location, content.size, None))
            else:
                self._waiting.append((number, path, stamp, None, 0, content.reason))
            count += 1
            if len(self._waiting) == BATCH:
                self._flush()
        return count

    def _flush(self) -> None:
        self._database.run("INSERT INTO listed FROM files", files=table_of(self._waiting, _LISTED))
        self._waiting = []

    def compare(
        self, scans: Iterable[Scan], roots: pa.Table, prune: bool, retry: Iterable[Place] = (), reread: bool = False
    ) -> None:
        """Find the files that are new or changed, or to `retry`, and, to `prune`, those that are gone.

        `roots` are those of the sources that overlap. To `reread` is to take every file for changed.
        """
        self._flush()
        whole = set(scans)
        numbered = [(i, s.source.location, s.source.reading) for i, s in enumerate(self._scans) if s in whole]
        self._database.run(_PRESENT, numbered=table_of(numbered, _SCANS))
        if len(roots):
            self.shadowed += Counter(dict(self._database.run(_SHADOWED, roots=roots)))
        ((listed, unread, changed, removed, self._restamped),) = self._database.run(
            _COMPARE.format(prune=prune, reread=reread, change_time=CHANGE_TIME), retry=table_of(list(retry), PLACES)
        )
        self.counts += Counter(new=unread - changed, changed=changed, unchanged=listed - unread, removed=removed)

    @property
    def is_changed(self) -> bool:
        return self.has_unread or bool(self.counts["removed"] or self._restamped)

    @property
    def has_unread(self) -> bool:
        return bool(self.counts["new"] or self.counts["changed"])

    def unread_bytes(self) -> int:
        return int(self._database.run("SELECT coalesce(sum(size), 0) FROM unread")[0][0])

    def unread(self) -> Iterator[tuple[Scan, Entry]]:
        query = "SELECT scan, file, stamp, location, size, problem FROM unread ORDER BY scan, file"
        for number, path, stamp, location, size, problem in self._database.rows(query):
            scan = self._scans[number]
            content = (
                Span(location.decode(errors="surrogateescape"), size)
                if location
                else Problem(Reason.UNREADABLE, problem)
            )
            yield scan, scan.entry(File(path, content, stamp.partition(":")[2]))

    def among(self, failures: Iterable[Failure], kind: Literal["redone", "shadowed"]) -> set[Place]:
        """The places of those failures that are of this kind."""
        places = table_of([(failure.source, failure.file) for failure in failures], PLACES)
        return set(self._database.run(f"FROM places SEMI JOIN {kind} USING (source, file)", places=places))

    def rows_unknown(self) -> int:
        """How many rows of the inventory are of files that it does not know."""
        return int(self._database.run("SELECT count(*) FROM inventory ANTI JOIN ledger USING (source, file)")[0][0])

    def adopt(self, failures: Iterable[Failure]) -> None:
        """Record the files of rows and failures that it does not know, so that they are followed like any others."""
        query = """
            INSERT INTO ledger
                SELECT DISTINCT source, file, '' FROM (SELECT source, file FROM inventory UNION ALL FROM failed)
                ANTI JOIN ledger USING (source, file) ANTI JOIN redone USING (source, file)
                ANTI JOIN shadowed USING (source, file) WHERE source != '';
            SELECT DISTINCT source FROM ledger;
        """
        failed = table_of([(failure.source, failure.file) for failure in failures], PLACES)
        self.sources = {source for (source,) in self._database.run(query, failed=failed)}

    def forget(self, locations: Iterable[str]) -> None:
        query = "INSERT INTO gone SELECT source, file FROM ledger SEMI JOIN names USING (source)"
        ((count,),) = self._database.run(query, names=pa.table({"source": list(locations)}))
        self.counts["removed"] += count

    def changed_in_others(self, roots: pa.Table) -> list[tuple[str, int]]:
        """By the source that has them, how many shadowed files are no longer as it read them."""
        return self._database.run(_CHANGED_IN_OTHERS.format(change_time=CHANGE_TIME), roots=roots)

    def retry_later(self, places: Iterable[Place]) -> None:
        self._database.run("INSERT INTO retried FROM places", places=table_of(list(places), PLACES))

    def save(self, moves: dict[str, str]) -> tuple[Part, ...]:
        """Store the next version's ledger. An empty stamp has the file read again.

        A source that has moved may have been copied, so its files' times of change are forgotten.
        """
        names = pa.schema({"source": pa.string(), "moved": pa.string()})
        self._database.run("CREATE TABLE moves AS FROM pairs", pairs=table_of(list(moves.items()), names))
        batches = self._database.batches(_SAVE.format(change_time=CHANGE_TIME), _PART_ROWS)
        return tuple(self._store.put_table("ledger", pa.table(batch.columns, schema=LEDGER)) for batch in batches)
