"""What surrounds every update: the choice of model, a retry when another writer wins, and the report."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime

from shapebeam.collection.commit import check_unchanged
from shapebeam.collection.store import Store
from shapebeam.descriptors import choose_descriptors
from shapebeam.embedding.files import CARD, ModelFiles, model_location
from shapebeam.errors import ConflictError, ShapebeamError, UsageError
from shapebeam.schemas.manifest import Manifest, Recipe
from shapebeam.schemas.reports import LAST_SUCCESS, REPORT, Report
from shapebeam.storage import Folder, Location

_TRIES = 3


def choose_recipe(
    base: Manifest | None, model: Location | None, descriptors: Iterable[str] | str | None, views: int | None
) -> tuple[Recipe, ModelFiles | None]:
    """What is not given stays as the collection has it. The files are those of a model that it may lack."""
    if views is not None and not 1 <= views <= 360:
        raise UsageError("--views is between 1 and 360")
    files = ModelFiles(model_location(model)) if model is not None or base is None else None
    old = base.recipe if base else Recipe(model="", descriptors=choose_descriptors(None), views=36)
    chosen = old.descriptors if descriptors is None else choose_descriptors(descriptors)
    return Recipe(model=files.fingerprint if files else old.model, descriptors=chosen, views=views or old.views), files


def keep_model(store: Store, files: ModelFiles | None) -> None:
    if files and not (folder := Folder(store.model_folder(files.fingerprint))).exists(CARD):
        files.copy_to(folder)


def run_job(action: str, store: Store, attempt: Callable[[Manifest | None], Report]) -> Report:
    """Run `attempt` on the newest version. Finished units are not done twice, so another try costs little."""
    started = datetime.now(UTC)
    try:
        report = _retried(store, attempt)
        for path in (REPORT, LAST_SUCCESS) if report.outcome != "dry run" else ():
            _leave(store, path, report)
    except BaseException as error:
        seconds = {"total": (datetime.now(UTC) - started).total_seconds()}
        why = str(error) or type(error).__name__
        with suppress(OSError):
            if store.is_claimed():
                _leave(
                    store,
                    REPORT,
                    Report(action=action, outcome="failed", started=started, seconds=seconds, error=why),
                )
        if isinstance(error, OSError):
            raise ShapebeamError(f"storage failed: {why}; run it again to go on where it stopped") from error
        raise
    return report


def _retried(store: Store, attempt: Callable[[Manifest | None], Report]) -> Report:
    for tries_left in reversed(range(_TRIES)):
        base = store.latest()
        try:
            try:
                return attempt(base)
            except ConflictError:
                raise
            except Exception:
                check_unchanged(store, base)  # The winner may have cleared away what this run was using.
                raise
        except ConflictError:
            if not tries_left:
                raise
    raise AssertionError


def _leave(store: Store, path: str, report: Report) -> None:
    store.write(path, report.model_dump_json(indent=1).encode())
