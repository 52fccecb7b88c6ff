"""How a long job says how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the amount done and the amount expected, which is 0 until it is known."""


def silent(stage: str, done: int, total: int) -> None:
    pass
