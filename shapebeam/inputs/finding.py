"""Finding the shapes of single inputs, in their order, without Beam."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shapebeam.base.errors import BadInput, UsageError
from shapebeam.base.storage import locate
from shapebeam.inputs.entries import entries_of
from shapebeam.inputs.found import FoundShape
from shapebeam.inputs.items import Item, is_path
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.tables import Failure
from shapebeam.silhouettes.objects import Silhouette
from shapebeam.sources.entries import Entry
from shapebeam.sources.finding import nothing_in
from shapebeam.sources.units import bundles, fetch
from shapebeam.stages.decoded import Decoded, Rings
from shapebeam.stages.extract import outcomes
from shapebeam.stages.read import checked
from shapebeam.stages.sources import memory_source


def find_shapes(
    items: Iterable[Item], options: ReadOptions, device: str, outputs: Sequence[str] = ()
) -> Iterator[list[FoundShape]]:
    """Some hundreds at a time, so that memory does not grow with the inputs. Files among `outputs` are not read.

    An input that gives no shape gives an error in its place. A path that is missing raises one.
    """
    memory, positions = memory_source("", options), deque[int]()
    first_path, skipped, is_empty = None, Counter[str](), True

    def entries() -> Iterator[Entry]:
        nonlocal first_path
        for position, item in enumerate(items):
            first_path = first_path or (locate(item.value) if is_path(item.value) else None)
            try:
                for entry in entries_of(item, memory, options, outputs):
                    positions.append(position)
                    yield entry
            except UsageError as error:
                raise UsageError(f"input {item.name}: {error}") if position else error from None

    for bundle in bundles(entries()):
        found = _of_bundle(bundle, [positions.popleft() for _ in bundle], device, skipped)
        is_empty &= not found
        yield found
    if is_empty and first_path:
        raise nothing_in(first_path, skipped)


def _of_bundle(bundle: tuple[Entry, ...], positions: list[int], device: str, skipped: Counter[str]) -> list[FoundShape]:
    found: list[list[FoundShape]] = [[] for _ in bundle]
    readable: list[tuple[int, Entry]] = []
    for index, fetched in enumerate(fetch(bundle)):
        # A file's hash is for finding its picture again, which cannot be done for one in memory.
        entry = fetched if isinstance(fetched, Decoded) else checked(fetched)
        if isinstance(entry, Failure):
            found[index].append(FoundShape(entry.source, entry.member, error=entry.reason))
        else:
            readable.append((index, entry))
    for place, result in outcomes([entry for _, entry in readable], device):
        index, entry = readable[place]
        if isinstance(result, Silhouette):
            found[index].append(_found(entry, result))
        elif isinstance(result, BadInput):
            found[index].append(FoundShape(entry.source.location, entry.member, error=str(result)))
        else:
            skipped[result] += 1
    return [replace(one, position=position) for position, own in zip(positions, found, strict=True) for one in own]


def _found(entry: Entry, found: Silhouette) -> FoundShape:
    source, (width, height) = entry.source.location, found.size
    origin = {"source": source, "file": entry.file, "member": entry.member, "repeat": entry.repeat}
    origin |= {"page": found.page, "sha256": entry.sha256, "method": found.method}
    return FoundShape(
        source,
        entry.member,
        Rings(found.shape),
        page=found.page,
        object=found.number,
        object_name=found.name,
        method=found.method,
        confidence=found.confidence,
        width=width,
        height=height,
        origin=origin if source else {},
    )
