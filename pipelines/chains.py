"""The pipelines that make a collection. Each takes a PCollection of tasks and leaves their receipts.

Beam and PyTorch are imported only when a pipeline is built: workers start meanwhile, and a night without
changes needs neither.
"""

from dataclasses import dataclass
from typing import Any

from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Recipe
from shapebeam.stages.reuse import Known


@dataclass(frozen=True)
class Chains:
    store: Store
    device: str
    recipe: Recipe | None = None
    """For the chains that compute."""
    known: Known | None = None

    def ingest(self, units: Any) -> Any:
        from shapebeam.transforms.stored import PostponeExcess

        return self._compute(self._extract(units) | PostponeExcess())

    def classify(self, units: Any) -> Any:
        """No commit follows, so nothing is left for one."""
        return self._compute(self._extract(units))

    def segment(self, units: Any) -> Any:
        """Shapes without descriptors or vectors."""
        return self._write(self._extract(units))

    def recompute(self, revisions: Any) -> Any:
        from shapebeam.transforms.stored import ReadParts

        return self._compute(revisions | ReadParts(self.store))

    def rewrite(self, revisions: Any) -> Any:
        from shapebeam.transforms.stored import ReadParts

        return self._write(revisions | ReadParts(self.store))

    def store_files(self, tasks: Any) -> Any:
        """Shards or registers."""
        from shapebeam.transforms.stored import StoreFiles

        return tasks | StoreFiles(self.store)

    def _extract(self, units: Any) -> Any:
        from shapebeam.transforms import ExtractSilhouettes, ReadImageArchives
        from shapebeam.transforms.stored import ReuseRows

        batches = units | ReadImageArchives()
        if self.known:
            batches |= ReuseRows(self.known)
        return batches | ExtractSilhouettes(self.device)

    def _compute(self, batches: Any) -> Any:
        from shapebeam.transforms import AugmentRotations, DescribeShapes, RunSCN

        assert self.recipe
        return self._write(
            batches
            | DescribeShapes(["none", *self.recipe.descriptors])
            | AugmentRotations(self.recipe.views)
            | RunSCN(self.store.model_folder(self.recipe.model), self.device)
        )

    def _write(self, batches: Any) -> Any:
        from shapebeam.transforms import WriteFeatures

        return batches | WriteFeatures(self.store.location, Receipts(self.store))
