"""What a model's folder says of itself."""

from pydantic import JsonValue

from shapebeam.schemas.settings import Frozen

FORMAT = 1
RECIPE = 1
"""The version of the code that feeds the weights. Golden vectors in the tests hold it still."""
VIEWS = 36
"""How many turned views of a shape SCN sees, unless the user says otherwise."""


class ModelCard(Frozen):
    format: int
    recipe: int
    method: str = "general"
    classes: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    """The vectors that the classifier reads."""
    tuning: dict[str, tuple[float, ...]] = {}
    """Learned weights and tolerances of matchers."""
    training: dict[str, JsonValue] = {}
