"""Reading a function's inputs so that its results line up with them."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from shapebeam.base.errors import NoShapeError, UsageError
from shapebeam.base.storage import is_remote, locate
from shapebeam.inputs.finding import find_shapes
from shapebeam.inputs.found import FoundShape
from shapebeam.inputs.items import Inputs, Item, is_path, split
from shapebeam.schemas.options import LocalOptions, ReadOptions, check_keywords
from shapebeam.sources.kinds import Kind, kind_of


class Reading:
    """The shapes of some inputs, which can be gone through once."""

    def __init__(self, inputs: Inputs, errors: str, device: str, options: Mapping[str, Any]) -> None:
        check_keywords(options, ReadOptions)
        if errors not in ("raise", "keep"):
            raise UsageError("`errors` is 'raise' or 'keep'")
        self._items, self._is_list = split(inputs)
        self._options, self._device = ReadOptions.among(options), LocalOptions(device=device).device
        self._keeps_errors = errors == "keep"
        self._names: list[str] = []
        self._open_ended: set[int] = set()
        """The positions of the inputs that are meant to give any number of shapes."""
        self._count = 0

    @property
    def is_single(self) -> bool:
        """Whether it was one input, and that gave one shape. It is known once all has been read."""
        return not self._is_list and not self._open_ended and self._count == 1

    def shapes(self, one_each: bool = False) -> Iterator[FoundShape]:
        """With `one_each`, a file of several shapes in a list is refused, as it would shift the rows after it."""
        found = chain.from_iterable(find_shapes(self._noted(self._items), self._options, self._device))
        reached = 0
        for position, group in groupby(found, attrgetter("position")):
            yield from self._passed_over(reached, position)
            reached = position + 1
            for number, one in enumerate(group):
                if number and one_each and self._is_list and position not in self._open_ended:
                    raise UsageError(
                        f"{self._names[position]} holds several shapes, so the results would not line up with the "
                        "inputs; list the shapes with `silhouette`, and give those"
                    )
                yield self._checked(one)
        yield from self._passed_over(reached, len(self._names))

    def _noted(self, items: Iterable[Item]) -> Iterator[Item]:
        for position, item in enumerate(items):
            self._names.append(os.fspath(item.value) if is_path(item.value) else item.name)
            if self._options.objects == "all" or (is_path(item.value) and _holds_files(locate(item.value))):
                self._open_ended.add(position)
            yield item

    def _passed_over(self, start: int, end: int) -> Iterator[FoundShape]:
        """Paths that gave neither a shape nor an error, such as a picture without annotations."""
        for position in range(start, end):
            name = self._names[position]
            yield self._checked(FoundShape(name, Path(name).name, error="it holds no shape", position=position))

    def _checked(self, found: FoundShape) -> FoundShape:
        self._count += 1
        if not found.error or self._keeps_errors:
            return found
        if not self._is_list and not self._open_ended:
            raise NoShapeError(f"{found.source or 'the input'} gives no shape: {found.error}")
        if found.source.endswith(found.member):
            name = found.source
        else:
            name = f"{found.member} in {found.source}" if found.source else f"input {self._names[found.position]}"
        raise NoShapeError(f"{name} gives no shape: {found.error}. With errors='keep', the others go on")


def _holds_files(location: str) -> bool:
    """Whether it is an archive, a folder or a glob. In an object store, only its name can tell."""
    if kind_of(location) == Kind.ARCHIVE:
        return True
    if is_remote(location):
        return kind_of(location) == Kind.OTHER or glob.has_magic(location)
    return not Path(location).is_file()
