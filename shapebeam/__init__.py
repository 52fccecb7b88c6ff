"""Make image archives searchable by shape. Every command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapebeam.base.errors import ConflictError, NoShapeError, ShapebeamError, UsageError
    from shapebeam.collection.status import status
    from shapebeam.copies.duplicates import duplicates
    from shapebeam.curating.export import export
    from shapebeam.curating.review import review
    from shapebeam.datasets.loader import ViewDataset
    from shapebeam.evaluation.evaluate import evaluate
    from shapebeam.inputs.found import FoundShape
    from shapebeam.learning.train import train
    from shapebeam.library.comparing import compare
    from shapebeam.library.embedder import ShapeEmbedder
    from shapebeam.library.functions import describe, embed, silhouette
    from shapebeam.morphometrics.analyse import analyse
    from shapebeam.pipelines.classify import classify
    from shapebeam.pipelines.commit import commit
    from shapebeam.pipelines.correct import correct, corrections
    from shapebeam.pipelines.demo import demo
    from shapebeam.pipelines.ingest import ingest
    from shapebeam.pipelines.prepare import prepare
    from shapebeam.pipelines.reindex import reindex
    from shapebeam.pipelines.rollback import rollback
    from shapebeam.pipelines.segment import segment
    from shapebeam.pipelines.sources import forget, move
    from shapebeam.pipelines.verify import verify
    from shapebeam.pipelines.watch import watch
    from shapebeam.searching.searcher import Searcher, search
    from shapebeam.typology.cluster import cluster
    from shapebeam.web.app import serve

# Imported on first use, so that `--help` does not wait for PyTorch.
_HOMES = {
    "collection.status": "status",
    "datasets.loader": "ViewDataset",
    "base.errors": "ConflictError NoShapeError ShapebeamError UsageError",
    "evaluation.evaluate": "evaluate",
    "inputs.found": "FoundShape",
    "learning.train": "train",
    "library.comparing": "compare",
    "library.embedder": "ShapeEmbedder",
    "library.functions": "describe embed silhouette",
    "morphometrics.analyse": "analyse",
    "pipelines.classify": "classify",
    "pipelines.correct": "correct corrections",
    "curating.export": "export",
    "curating.review": "review",
    "pipelines.demo": "demo",
    "pipelines.commit": "commit",
    "pipelines.ingest": "ingest",
    "pipelines.prepare": "prepare",
    "pipelines.reindex": "reindex",
    "pipelines.rollback": "rollback",
    "pipelines.segment": "segment",
    "pipelines.sources": "forget move",
    "pipelines.verify": "verify",
    "pipelines.watch": "watch",
    "searching.searcher": "Searcher search",
    "typology.cluster": "cluster",
    "copies.duplicates": "duplicates",
    "web.app": "serve",
}
__all__ = [
    "ConflictError",
    "FoundShape",
    "NoShapeError",
    "Searcher",
    "ShapeEmbedder",
    "ShapebeamError",
    "UsageError",
    "ViewDataset",
    "analyse",
    "classify",
    "cluster",
    "commit",
    "compare",
    "correct",
    "corrections",
    "demo",
    "describe",
    "duplicates",
    "embed",
    "evaluate",
    "export",
    "forget",
    "ingest",
    "move",
    "prepare",
    "reindex",
    "review",
    "rollback",
    "search",
    "segment",
    "serve",
    "silhouette",
    "status",
    "train",
    "verify",
    "watch",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"shapebeam.{home}"), name)
    raise AttributeError(f"module 'shapebeam' has no attribute {name!r}")
