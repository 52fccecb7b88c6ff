"""Pictures that need the network wait for each other, and go through it together."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

import cv2

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.silhouettes.cutting import Cutting, Looks
from shapebeam.silhouettes.maps import Look, Maps
from shapebeam.silhouettes.objects import Silhouette

Outcome = Silhouette | BadInput
Place = tuple[int, int]
"""A file's place in its batch, and a page of it."""
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_MOST_PAGES = 16
_MOST_PIXELS = 12_000_000  # Of the pictures that wait, which bounds the memory.


def attempt(
    step: Callable[_Arguments, _Result], *arguments: _Arguments.args, **keywords: _Arguments.kwargs
) -> _Result | BadInput:
    """The step's result, or why it failed. One odd file must not end a night's run."""
    try:
        return step(*arguments, **keywords)
    except BadInput as error:
        return BadInput(error.code, str(error))  # Its traceback and its cause would keep the picture in memory.
    except MemoryError:
        return BadInput(Reason.TOO_LARGE, "there is not enough memory for this file")
    except (cv2.error, ArithmeticError, LookupError, RuntimeError, ValueError) as error:
        return BadInput(Reason.INTERNAL_ERROR, f"shapebeam failed on this file: {error!r}")


@dataclass(frozen=True)
class _Waiting:
    place: Place
    cutting: Cutting
    looks: Looks
    prefix: str


class Queue:
    """Every page that is added comes out of `add` or `flush`, as silhouettes or as a failure."""

    def __init__(self, device: str) -> None:
        self._device, self._waiting = device, list[_Waiting]()

    def add(self, place: Place, page: Cutting | BadInput, prefix: str) -> Iterator[tuple[Place, Outcome]]:
        """`prefix` starts the reasons of the page's failures."""
        looks = page if isinstance(page, BadInput) else attempt(page.first_looks)
        if isinstance(looks, BadInput):
            yield from _placed(place, looks, prefix)
            return
        assert isinstance(page, Cutting)
        if not (looks.main or looks.bar):
            yield from _placed(place, attempt(page.silhouettes), prefix)
            return
        self._waiting.append(_Waiting(place, page, looks, prefix))
        pixels = sum(math.prod(item.cutting.picture.pixels.shape[:2]) for item in self._waiting)
        if len(self._waiting) == _MOST_PAGES or pixels > _MOST_PIXELS:
            yield from self.flush()

    def flush(self) -> Iterator[tuple[Place, Outcome]]:
        waiting, self._waiting = self._waiting, []
        yield from self._finished(waiting)

    def _finished(self, waiting: list[_Waiting]) -> Iterator[tuple[Place, Outcome]]:
        """If the batch fails, each page is tried alone, so that only the one at fault is lost."""
        closer = attempt(self._look, waiting)
        if not isinstance(closer, BadInput):
            for item, maps in zip(waiting, closer, strict=True):
                yield from _placed(item.place, attempt(item.cutting.silhouettes, maps), item.prefix)
        elif len(waiting) == 1:
            yield from _placed(waiting[0].place, closer, waiting[0].prefix)
        else:
            for item in waiting:
                yield from self._finished([item])

    def _look(self, waiting: list[_Waiting]) -> list[Maps | None]:
        """The maps of each page's second look."""
        mains = self._maps([item.looks.main for item in waiting])
        bars = self._maps([item.looks.bar for item in waiting])
        for item, main, bar in zip(waiting, mains, bars, strict=True):
            item.cutting.note_first(main, bar)
        self._improve([item.cutting for item in waiting])
        return self._maps([item.cutting.second_look() for item in waiting])

    def _maps(self, looks: Sequence[Look | None]) -> list[Maps | None]:
        if not any(looks):
            return [None] * len(looks)
        from shapebeam.silhouettes.inference import find_maps  # PyTorch takes a second to import.

        found = iter(find_maps([look for look in looks if look], self._device))
        return [next(found) if look else None for look in looks]

    def _improve(self, pages: list[Cutting]) -> None:
        chosen = [(page, maps) for page in pages if (maps := page.for_segmenter)]
        for name in {page.settings.segmenter for page, _ in chosen}:
            from shapebeam.silhouettes.learned import improve

            group = [(page, maps) for page, maps in chosen if page.settings.segmenter == name]
            improved = improve([(page.picture.pixels, maps) for page, maps in group], name, self._device)
            for (page, _), maps in zip(group, improved, strict=True):
                page.note_segmenter(maps)


def _placed(place: Place, outcomes: list[Outcome] | BadInput, prefix: str) -> Iterator[tuple[Place, Outcome]]:
    for outcome in [outcomes] if isinstance(outcomes, BadInput) else outcomes:
        yield place, BadInput(outcome.code, f"{prefix}{outcome}") if isinstance(outcome, BadInput) else outcome
