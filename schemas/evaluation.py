"""What `evaluate` measures. Shares are percentages, and means over the repeats."""

from shapebeam.schemas.settings import Frozen


class Mistake(Frozen):
    member: str
    label: str
    given: str
    """The class that it was given, or that of its first hit."""
    score: float
    row: int
    other_row: int
    """The shape, and one of the class it was given, among the shapes evaluated."""


class Retrieval(Frozen):
    method: str
    queries: int
    bulls_eye: float
    top_10_hits: float
    mean_average_precision: float
    precision_by_recall: tuple[float, ...]
    """At recalls of 0.1, 0.2 and so on to 1."""
    mistakes: tuple[Mistake, ...]


class Classification(Frozen):
    method: str
    protocol: str
    accuracy: float
    accuracy_spread: float
    view_accuracy: float | None
    """Of SCN on single views. `accuracy` pools the 36."""
    precision: float
    recall: float
    f1: float
    confusion: tuple[tuple[int, ...], ...]
    """Rows are true classes, summed over the repeats."""
    mistakes: tuple[Mistake, ...]


class Evaluation(Frozen):
    shapes: int
    classes: tuple[str, ...]
    turned: bool
    by: str = "label"
    """The field that gave the classes."""
    note: str | None = None
    retrieval: Retrieval | None = None
    classification: Classification | None = None
    wilks_lambda: dict[str, tuple[float, ...]] = {}
