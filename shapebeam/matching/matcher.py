"""What a matcher is."""

from collections.abc import Callable
from dataclasses import dataclass

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes


@dataclass(frozen=True)
class Matcher:
    name: str
    """Matchers of one name prepare shapes alike, and share what has been prepared."""
    prepare: Callable[[Shapes], Array]
    """Gives a row for each shape."""
    distances: Callable[[Array, Array], Array]
    """From one prepared row to each of several. Less is more alike."""
