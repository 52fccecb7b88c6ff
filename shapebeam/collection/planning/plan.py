"""What a job asks of the next version, before any file is read."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Self

from shapebeam.base.errors import OutOfReach
from shapebeam.collection.corrections.journal import waiting_edits
from shapebeam.collection.planning.database import Database
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.planning.ledger import Ledger, Place
from shapebeam.collection.planning.sources import Stamps, with_folder_labels
from shapebeam.collection.registers import Registers
from shapebeam.collection.store import Store
from shapebeam.descriptors import choose_descriptors
from shapebeam.model.files import ModelFiles, model_location
from shapebeam.schemas.manifest import FORMAT, KEEP_DAYS, Manifest, Recipe
from shapebeam.schemas.model import VIEWS
from shapebeam.schemas.options import CollectionOptions
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import Failure
from shapebeam.sources.scan import Scan

ROWS_KEPT = "its rows are kept"
"""Ends what a report says of a source that is out of reach."""
_SHADOWED = "in another source"


class Plan:
    """The next version's settings and sources, and in its `ledger` the files to read. Making one writes nothing.

    The functions in `survey` fill the ledger in. As a context, it clears its notes away.
    """

    def __init__(
        self,
        store: Store,
        base: Manifest | None,
        sources: Sequence[Source],
        options: CollectionOptions,
        as_recorded: bool = False,
    ) -> None:
        """`as_recorded` is for a job that looks at no source, and so leaves even changed catalogues for later."""
        self.store, self.base, self.allow_drop = store, base, options.allow_drop
        self.recipe, self.model = _recipe(base, options)
        self.index_memory = base.index_memory if base else None
        if options.index_memory is not None:
            self.index_memory = int(options.index_memory * 2**20) or None
        self.keep_days = base.keep_days if base else KEEP_DAYS
        if options.keep_days is not None:
            self.keep_days = options.keep_days

        self.trouble: list[str] = []
        self.unreachable = {source.key for source in sources} if as_recorded else set()
        """The keys of sources whose catalogues or annotations are out of reach. Their rows stay as they are."""
        stamps = Stamps()
        self.sources = with_folder_labels([s if as_recorded else self._renewed(s, stamps) for s in sources])

        self.scans: list[Scan] = []
        self.delivered: dict[Place, bool] = {}
        """The files that a user's own pipeline has read, and whether it surely read the whole of each."""
        self.consumed: tuple[str, ...] = ()
        """The names of that pipeline's receipts."""
        self.lost: frozenset[str] = frozenset()
        """Files of shards that must be built again."""
        self.failures = [Failure(**row) for row in store.table(base.failures).to_pylist()] if base else []
        self.edits = waiting_edits(store) if base else []
        self.has_other_corrections = False
        """Whether the base names other corrections than its rows have."""
        self.registers = Registers(store, base.registers if base else ())
        self._database = Database()
        self.ledger = Ledger(self._database, store, base.ledger if base else ())
        self.has_older_format = base is not None and any(part.format < FORMAT for part in base.features)
        if self.has_older_format:  # Its ledger lacks what users' own pipelines wrote.
            self.adopt_rows()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._database.close()

    def _renewed(self, source: Source, stamps: Stamps) -> Source:
        try:
            return stamps.renewed(source)
        except OutOfReach as error:
            self.trouble.append(f"{source.location}: {error}; {ROWS_KEPT}")
            self.unreachable.add(source.key)
            return source

    @cached_property
    def inventory(self) -> Inventory:
        """Reading it takes time, which a night without changes is spared."""
        inventory = Inventory(self._database)
        inventory.add(self.base.all_parts if self.base else (), self.registers)
        return inventory

    def keep_only(self, locations: Collection[str]) -> None:
        """Drop the other sources and their rows."""
        self.ledger.forget(source.location for source in self.sources if source.location not in locations)
        self.sources = with_folder_labels([source for source in self.sources if source.location in locations])

    def adopt_rows(self) -> None:
        """Put the file of every row into the ledger, and drop the rows of sources that were forgotten."""
        assert self.base and self.inventory
        self.ledger.adopt(self.failures)
        self.ledger.forget(self.ledger.sources - {source.location for source in self.base.sources})

    @property
    def keeps_settings(self) -> bool:
        base, sources = self.base, tuple(sorted(self.sources, key=lambda source: source.key))
        settings = self.recipe, sources, self.index_memory, self.keep_days
        return base is not None and settings == (base.recipe, base.sources, base.index_memory, base.keep_days)

    @property
    def changes_nothing(self) -> bool:
        is_corrected = self.edits or self.has_other_corrections
        has_work = self.ledger.is_changed or self.lost or self.has_older_format or is_corrected
        return self.keeps_settings and not has_work

    def skipped(self) -> Counter[str]:
        skipped = sum((scan.skipped for scan in self.scans), Counter[str]())
        if self.ledger.shadowed:
            skipped[_SHADOWED] = self.ledger.shadowed.total()
        return skipped


def _recipe(base: Manifest | None, options: CollectionOptions) -> tuple[Recipe, ModelFiles | None]:
    """What is not given stays as the collection has it. The files are those of a model that it may lack."""
    files = ModelFiles(model_location(options.model)) if options.model is not None or base is None else None
    old = base.recipe if base else Recipe(model="", descriptors=choose_descriptors(None), views=VIEWS)
    descriptors = old.descriptors if options.descriptors is None else choose_descriptors(options.descriptors)
    model = files.fingerprint if files else old.model
    return Recipe(model=model, descriptors=descriptors, views=options.views or old.views), files
