"""Which files a run must read, from what they looked like when they were last read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from shapebeam.collection.database import BATCH, Database, table_of
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.tables import LEDGER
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


class Ledger:
    """`note` each source's files, then `compare`. The view `redone` holds the places that are read again or gone."""

    def __init__(self, database: Database, store: Store, parts: Sequence[Part]) -> None:
        self._database, self._store = database, store
        self._scans: list[Scan] = []
        self._waiting: list[tuple[object, ...]] = []
        self.counts = Counter[str]()
        database.run(
            """
            CREATE TABLE ledger AS FROM stamps;
            CREATE TABLE listed AS FROM files;
            CREATE TABLE unread AS SELECT '' AS source, * FROM files;
            CREATE TABLE gone AS FROM places;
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
        for path, content, stamp in files:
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

    def compare(self, scans: Iterable[Scan], prune: bool, retry: Iterable[Place] = (), reread: bool = False) -> None:
        """Find the files that are new or changed, or to `retry`, and, to `prune`, those that are gone.

        To `reread` is to take every file for changed.
        A path that ends in / is a folder that could not be listed. What lay in it is not taken for gone.
        """
        self._flush()
        whole = set(scans)
        numbered = [(i, s.source.location, s.source.reading) for i, s in enumerate(self._scans) if s in whole]
        ((listed, unread, changed, removed),) = self._database.run(
            f"""
            CREATE TABLE scans AS FROM numbered;
            CREATE VIEW present AS
                SELECT source, listed.* REPLACE (reading || ':' || stamp AS stamp) FROM listed JOIN scans USING (scan);
            INSERT INTO unread
                FROM present
                ANTI JOIN (FROM ledger ANTI JOIN retry USING (source, file) WHERE NOT {reread})
                USING (source, file, stamp);
            CREATE TABLE unlisted AS SELECT source, file FROM present WHERE ends_with(file, '/');
            INSERT INTO gone
                SELECT source, file
                FROM (FROM ledger SEMI JOIN scans USING (source) ANTI JOIN present USING (source, file)) AS old
                WHERE ends_with(file, '/') OR {prune} AND NOT EXISTS (
                    FROM unlisted WHERE unlisted.source = old.source AND starts_with(old.file, unlisted.file)
                );
            SELECT
                (SELECT count(*) FROM present),
                (SELECT count(*) FROM unread),
                (SELECT count(*) FROM unread SEMI JOIN ledger USING (source, file)),
                (SELECT count(*) FROM gone);
            """,
            numbered=table_of(numbered, _SCANS),
            retry=table_of(list(retry), PLACES),
        )
        self.counts += Counter(new=unread - changed, changed=changed, unchanged=listed - unread, removed=removed)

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

    def redone_among(self, places: Iterable[Place]) -> set[Place]:
        query = "FROM places SEMI JOIN redone USING (source, file)"
        return set(self._database.run(query, places=table_of(list(places), PLACES)))

    def forget(self, locations: Iterable[str]) -> None:
        query = "INSERT INTO gone SELECT source, file FROM ledger SEMI JOIN names USING (source)"
        ((count,),) = self._database.run(query, names=pa.table({"source": list(locations)}))
        self.counts["removed"] += count

    def retry_later(self, places: Iterable[Place]) -> None:
        self._database.run("INSERT INTO retried FROM places", places=table_of(list(places), PLACES))

    def save(self, moves: dict[str, str]) -> tuple[Part, ...]:
        """Store the next version's ledger. An empty stamp has the file read again."""
        names = pa.schema({"source": pa.string(), "moved": pa.string()})
        self._database.run("CREATE TABLE moves AS FROM pairs", pairs=table_of(list(moves.items()), names))
        query = """
            SELECT coalesce(moved, source) AS source, file, if(again, '', stamp) AS stamp
            FROM (FROM ledger ANTI JOIN redone USING (source, file) UNION ALL SELECT source, file, stamp FROM unread)
            LEFT JOIN moves USING (source)
            LEFT JOIN (SELECT DISTINCT *, true AS again FROM retried) USING (source, file)
            ORDER BY ALL
        """
        batches = self._database.batches(query, _PART_ROWS)
        return tuple(self._store.put_table("ledger", pa.table(batch, LEDGER)) for batch in batches)
