"""What a run says of itself."""

from datetime import datetime
from typing import Any, Literal

from shapebeam.schemas.settings import Frozen
from shapebeam.schemas.tables import EXTRACTION

REPORT = "report.json"
"""Where in a collection the last run's report is."""
LAST_SUCCESS = "store/last-success.json"
Outcome = Literal["committed", "unchanged", "dry run", "failed", "running"]
"""`running` is also what a killed run leaves."""


class CatalogueReport(Frozen):
    location: str
    unmatched_shapes: int
    unmatched_lines: int
    conflicts: int
    examples: dict[str, list[str]]


class LabelReport(Frozen):
    classes: int = 0
    counts: dict[str, int] = {}
    """Of the thousand commonest labels."""
    origins: dict[str, int] = {}
    fields: tuple[str, ...] = ()
    """The names of the first two hundred."""
    doubtful: int = 0
    catalogues: tuple[CatalogueReport, ...] = ()


class ShapeCounts(Frozen):
    extractions: dict[int, int] = {}
    """Rows by the version of the extraction that made them."""
    units: dict[str, int] = {}
    """Rows by the unit of their sizes."""
    without_scale: int = 0
    """Rows whose sizes are null."""
    corrections: dict[str, int] = {}
    """By their state."""

    @property
    def older(self) -> int:
        return sum(rows for version, rows in self.extractions.items() if version < EXTRACTION)

    def summary(self) -> dict[str, Any]:
        """The fields of the same names in a report and a status."""
        return {
            "older": self.older,
            "units": self.units,
            "without_scale": self.without_scale,
            "corrections": self.corrections,
        }


class Report(Frozen):
    """Counts are of this run, except `rows` and those from `labels` to `corrections`, which are the collection's."""

    action: str
    outcome: Outcome
    started: datetime
    seconds: dict[str, float]
    version: int | None = None
    rows: int = 0
    files: dict[str, int] = {}
    """Files on storage that are new, changed, removed and unchanged."""
    read: int = 0
    written: int = 0
    reused: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    failed: dict[str, int] = {}
    failed_by_file: dict[str, dict[str, int]] = {}
    """Reason codes for each archive, and for the loose files of each source."""
    skipped: dict[str, int] = {}
    labels: LabelReport = LabelReport()
    older: int = 0
    """Rows that an earlier extraction cut out."""
    units: dict[str, int] = {}
    without_scale: int = 0
    corrections: dict[str, int] = {}
    trouble: tuple[str, ...] = ()
    """Sources and archives that are damaged or out of reach."""
    error: str | None = None
