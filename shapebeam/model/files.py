"""A model's folder. Reading it needs no PyTorch."""

from pathlib import Path

import xxhash
from pydantic import ValidationError

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.formats import check_format
from shapebeam.base.storage import Folder, Location, locate
from shapebeam.schemas.model import FORMAT, RECIPE, ModelCard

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
            self.contents |= {
                name: folder.read(name) for name in ([WEIGHTS, CLASSIFIER] if self.card.classes else [WEIGHTS])
            }
        except (OSError, ValidationError):
            raise ShapebeamError(f"{location} is not a shapebeam model, or not a whole one") from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(b"".join(self.contents.values()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ModelFiles) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def copy_to(self, folder: Folder) -> None:
        for name in reversed(self.contents):  # The card comes last, as the sign that the rest is there.
            folder.write(name, self.contents[name])


def model_as_it_was(location: str, fingerprint: str) -> ModelFiles:
    """Vectors of two models must never meet, so a folder that has been trained again is refused."""
    files = ModelFiles(model_location(location))
    if files.fingerprint != fingerprint:
        raise ShapebeamError(f"the model {location} has changed since the pipeline that uses it was built")
    return files


def classifier_files(model: Location) -> ModelFiles:
    files = ModelFiles(model_location(model))
    if not files.card.classes:
        raise ShapebeamError("the model has no classes; make one that has with `shapebeam train`")
    return files


def has_learned_embedding(files: ModelFiles) -> bool:
    """Whether its embedding was trained on a user's labels. Older cards do not say, and then it may have been."""
    if "learned_embedding" in files.card.training:
        return bool(files.card.training["learned_embedding"])
    return bool(files.card.classes) and files.contents[WEIGHTS] != ModelFiles(GENERAL).contents[WEIGHTS]


def _card(data: bytes, location: str) -> ModelCard:
    check_format(data, FORMAT, f"the model {location}")
    card = ModelCard.model_validate_json(data, extra="ignore")
    if card.recipe > RECIPE:
        raise ShapebeamError(f"the model {location} was made by a newer shapebeam; upgrade to use it")
    if card.recipe < RECIPE:  # Its weights expect other inputs, and would give wrong vectors without any error.
        raise ShapebeamError(f"the model {location} has recipe {card.recipe}, which is no longer read; train it again")
    return card
