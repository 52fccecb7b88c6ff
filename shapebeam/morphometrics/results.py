"""What `analyse` returns."""

from dataclasses import dataclass

import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.morphometrics import tables, wording
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.study import Study
from shapebeam.morphometrics.superimposition import AlignmentSummary


@dataclass(frozen=True, repr=False)
class Analysis:
    """The tables are those of the CSV files. Printing it gives the findings."""

    findings: list[str]
    notes: list[str]
    """What was left out, and what to beware of."""
    methods: str
    alignment: AlignmentSummary
    tests: pa.Table
    """The first row is the test of whether the groups differ in shape."""
    pairs: pa.Table
    groups: pa.Table
    scores: pa.Table
    components: pa.Table
    outlines: Array
    """(specimens, points, 2), aligned, with y up, in the order of `scores`."""
    means: Array
    """(groups, points, 2), in the order of `groups`."""
    confusion: Array | None
    """How many specimens of each group, in rows, were taken for each group."""
    repeatability: float | None

    @classmethod
    def of(cls, study: Study, wanted_scores: int) -> "Analysis":
        return cls(
            findings=wording.findings(study),
            notes=wording.notes(study),
            methods=wording.methods(study),
            alignment=study.alignment,
            tests=tables.effect_table(study),
            pairs=tables.pair_table(study),
            groups=tables.group_table(study),
            scores=tables.specimen_table(study, wanted_scores),
            components=tables.component_table(study),
            outlines=flat(study.outlines).reshape(*study.outlines.shape, 2),
            means=flat(study.means).reshape(*study.means.shape, 2),
            confusion=study.discrimination.confusion if study.discrimination else None,
            repeatability=study.repeatability,
        )

    def __repr__(self) -> str:
        return "\n".join([*self.findings, str(self.alignment), *self.notes])
