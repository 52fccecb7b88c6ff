"""Filtering the rows within batches, and leaving batches for plain rows."""

from collections.abc import Sequence

import apache_beam as beam

from shapebeam.stages.rows import Condition, filtered, plain_rows


class FilterShapes(beam.PTransform):
    """Keeps the rows that meet a condition, anywhere after `ExtractSilhouettes`.

    The condition is an Arrow expression, such as `pc.field("confidence") > 0.5`, or a function of a row as `ToRows`
    gives it. The expression is faster.
    """

    def __init__(self, condition: Condition) -> None:
        super().__init__()
        self.condition = condition

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(filtered, self.condition)


class ToRows(beam.PTransform):
    """A dict of plain Python values for each shape, with the `columns` named or else all that are of general use.

    A file that gave no shape has a row too, with its `error`, unless `failures` is false.
    """

    def __init__(self, columns: Sequence[str] | str | None = None, failures: bool = True) -> None:
        super().__init__()
        self.columns = [columns] if isinstance(columns, str) else columns
        self.failures = failures

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.FlatMap(plain_rows, self.columns, self.failures)
