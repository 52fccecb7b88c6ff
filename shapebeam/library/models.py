"""The model that a function is told to use, kept loaded from one call to the next."""

from dataclasses import dataclass
from functools import lru_cache

from shapebeam.base import storage
from shapebeam.base.arrays import Array
from shapebeam.base.storage import Folder, Location
from shapebeam.collection.store import Store
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import CARD, GENERAL, ModelFiles, model_location
from shapebeam.model.predictor import Predictor, load_predictor
from shapebeam.model.views import Views
from shapebeam.schemas.model import VIEWS


@dataclass(frozen=True)
class OpenModel:
    predictor: Predictor
    views: int

    def vectors(self, shapes: Shapes) -> dict[str, Array]:
        """The embedding and its parts, by name."""
        return self.predictor.model.embed(shapes, Views(canvases(shapes), self.views)).vectors()


def open_model(model: Location | None, device: str) -> OpenModel:
    """`model` is a trained model's folder, a collection whose own model is meant, or None for the general one."""
    location, views = model_location(model), VIEWS
    if location != GENERAL and (store := Store(location)).is_claimed():
        recipe = store.current().recipe
        location, views = store.model_folder(recipe.model), recipe.views
    return OpenModel(load_predictor(location, _fingerprint(location, _stamp(location)), device), views)


def _stamp(location: str) -> str:
    """Training again rewrites a model's card, which is much quicker to look at than its weights are to hash."""
    try:
        return storage.info(Folder(location) / CARD).stamp
    except OSError:
        return ""


@lru_cache(maxsize=8)
def _fingerprint(location: str, stamp: str) -> str:
    return ModelFiles(location).fingerprint
