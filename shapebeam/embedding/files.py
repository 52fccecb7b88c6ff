"""A model's folder. Reading it needs no PyTorch."""

from pathlib import Path

import xxhash
from pydantic import ValidationError

from shapebeam.errors import ShapebeamError
from shapebeam.schemas.model import FORMAT, RECIPE, ModelCard
from shapebeam.storage import Folder, Location, locate

GENERAL = str(Path(__file__).with_name("general"))
CARD, WEIGHTS, CLASSIFIER = "model.json", "weights.safetensors", "classifier.safetensors"
CHECKPOINT = "checkpoint.safetensors"


def model_location(model: Location | None) -> str:
    return GENERAL if model in (None, "general") else locate(model or "")


class ModelFiles:
    def __init__(self, location: str) -> None:
        folder = Folder(location)
        try:
            self.contents = {CARD: folder.read(CARD)}
            self.card = _card(self.contents[CARD], location)
            self.contents |= {name: folder.read(name) for name in [WEIGHTS] + [CLASSIFIER] * bool(self.card.classes)}
        except (OSError, ValidationError):
            raise ShapebeamError(f"{location} is not a shapebeam model, or not a whole one") from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(b"".join(self.contents.values()))

    def copy_to(self, folder: Folder) -> None:
        for name in reversed(self.contents):  # The card comes last, as the sign that the rest is there.
            folder.write(name, self.contents[name])


def classifier_files(model: Location) -> ModelFiles:
    files = ModelFiles(model_location(model))
    if not files.card.classes:
        raise ShapebeamError("the model has no classes; make one that has with `shapebeam train`")
    return files


def _card(data: bytes, location: str) -> ModelCard:
    card = ModelCard.model_validate_json(data, extra="ignore")
    if card.format > FORMAT or card.recipe > RECIPE:
        raise ShapebeamError(f"the model {location} was made by a newer shapebeam; upgrade to use it")
    return card
