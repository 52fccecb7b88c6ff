"""The options of the commands. Each field is the command-line option, and the keyword, of the same name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location

Locations = Location | Iterable[Location]


@dataclass(frozen=True)
class Options:
    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """From a function's keywords, some of which are others'. None means not given."""
        return cls(**{f.name: keywords[f.name] for f in fields(cls) if keywords.get(f.name) is not None})

    def given(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}


def check_keywords(keywords: Mapping[str, Any], *kinds: type[Options]) -> None:
    known = {field.name for kind in kinds for field in fields(kind)}
    if unknown := keywords.keys() - known:
        raise UsageError(f"unknown option {min(unknown)!r}")


@dataclass(frozen=True)
class ReadOptions(Options):
    """How sources are read. What is not given stays as the collection has recorded it."""

    include: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    masks: Location | None = None
    silhouette: str | None = None
    invert: bool | None = None
    segmenter: Location | None = None
    objects: str | None = None
    y_up: bool | None = None
    scale: float | str | None = None
    scale_bar: str | None = None
    pattern: str | None = None
    labels: Locations | None = None
    join: str | None = None
    label_column: str | None = None
    scale_column: str | None = None


@dataclass(frozen=True)
class CollectionOptions(Options):
    """What a collection holds and keeps. What is not given stays as it is."""

    model: Location | None = None
    descriptors: Iterable[str] | str | None = None
    views: int | None = None
    index_memory: float | None = None
    keep_days: float | None = None
    allow_drop: bool = False

    def __post_init__(self) -> None:
        if self.views is not None and not 1 <= self.views <= 360:
            raise UsageError("--views is between 1 and 360")


@dataclass(frozen=True)
class LocalOptions(Options):
    """How work runs on this machine."""

    workers: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.device not in ("auto", "cpu", "cuda"):
            raise UsageError("--device is auto, cpu or cuda")
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers is 1 or more")


@dataclass(frozen=True)
class RunOptions(LocalOptions):
    """Where work runs."""

    runner: str = "auto"
    scheduler: str | None = None
    tls_ca: Location | None = None
    tls_cert: Location | None = None
    tls_key: Location | None = None
    beam_options: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and not self.wants_dask:
            raise UsageError("--scheduler goes with --runner dask")
        if self.runner not in ("auto", "local") and not self.wants_dask and not self.runner.lower().endswith("runner"):
            raise UsageError("--runner is auto, local, dask, or the name of a Beam runner such as DataflowRunner")

    @property
    def wants_dask(self) -> bool:
        return self.runner.lower() in ("dask", "daskrunner") or (self.runner == "auto" and bool(self.scheduler))


@dataclass(frozen=True)
class RankOptions(Options):
    """Which hits a search gives, and in which order."""

    k: int = 10
    rank: str = "match"
    method: str | None = None
    candidates: int | None = None
    where: Iterable[str] | str | None = None
    step: int = 0
    fragment: bool = False

    def __post_init__(self) -> None:
        if self.fragment and (self.method or self.rank != "match"):
            raise UsageError("--fragment has its own ranking, so it takes no --rank or --method")
        if self.k < 1:
            raise UsageError("-k is 1 or more")


@dataclass(frozen=True)
class LearnOptions(Options):
    """How a classifier is trained."""

    features: Iterable[str] | str | None = None
    from_scratch: bool = False
    epochs: float = 20
    group: str | None = None
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.epochs <= 0:
            raise UsageError("--epochs must be above 0")


@dataclass(frozen=True)
class ProtocolOptions(Options):
    """What `evaluate` measures, and on which splits."""

    by: str = "label"
    task: str = "all"
    rank: str = "match"
    method: str | None = None
    candidates: int | None = None
    classifier: str = "fusion"
    split: str | None = None
    repeats: int = 3
    leave_one_out: bool = False
    tune: bool | None = None
    turned: bool = False

    def __post_init__(self) -> None:
        if self.task not in ("all", "retrieval", "classification"):
            raise UsageError("--task is one of all, retrieval, classification")


@dataclass(frozen=True)
class DatasetOptions(Options):
    """How `prepare` splits and draws. The data set's record has the defaults."""

    split: str | None = None
    seed: int | None = None
    group: str | None = None
    identical_only: bool | None = None
    rotations: int | None = None
    size: int | None = None
    mirror: bool | None = None
    format: str | None = None
    descriptors: Iterable[str] | str | None = None
    view_descriptors: bool | None = None
    embeddings: bool | None = None
    photos: bool | None = None
