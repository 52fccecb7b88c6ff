"""Descriptors: numbers that describe a shape however it is turned, each a column of the table.

To add one, write a function from `Shapes` to a matrix, and a line in `REGISTRY`. Its column, its name on
the command line, its search method and its invariance tests follow from that line.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.descriptors import (
    box,
    context,
    corners,
    curvature,
    distances,
    fourier,
    fractal,
    measures,
    moments,
    spectra,
    zernike,
)
from shapebeam.geometry.shapes import Shapes


@dataclass(frozen=True)
class Descriptor:
    compute: Callable[..., Array]
    default: bool = False
    mirror: bool = True
    """Whether a mirrored shape gives the same values."""
    tolerance: float = 0.01
    """How far the values may move when the shape does, as a share of their length."""
    comparable: Callable[[Array], Array] = np.asarray
    """Maps the values to where Euclidean distance suits them."""
    settable: bool = False
    """Whether it takes whole numbers after its name, as in `distance_statistics:1-2-4`."""


REGISTRY = {
    "fourier": Descriptor(fourier.fourier, default=True, comparable=np.sqrt),
    "hu": Descriptor(moments.hu, default=True, mirror=False, comparable=moments.evened),
    "chen": Descriptor(moments.chen, default=True, mirror=False, comparable=moments.evened),
    "distance_statistics": Descriptor(distances.distance_statistics, default=True, settable=True),
    "signatures": Descriptor(spectra.signature_spectra, default=True),
    "boxes": Descriptor(box.box_descriptor, default=True, tolerance=0.03),
    "corners": Descriptor(corners.corner_column, default=True, mirror=False),
    "zernike": Descriptor(zernike.zernike),
    "curvature": Descriptor(curvature.curvature),
    "css": Descriptor(curvature.scale_space),
    "fractal": Descriptor(fractal.fractal_dimension),
    "shape_context": Descriptor(context.shape_context, mirror=False, comparable=np.sqrt),
    "inner_distance": Descriptor(context.inner_distance_context, mirror=False, comparable=np.sqrt),
    "elliptic_fourier": Descriptor(fourier.elliptic_fourier, mirror=False, settable=True),
    "measures": Descriptor(measures.measures),
}
DEFAULTS = tuple(name for name, descriptor in REGISTRY.items() if descriptor.default)


def column_of(spec: str) -> str:
    return spec.partition(":")[0]


def choose_descriptors(specs: Iterable[str] | str | None) -> tuple[str, ...]:
    """The defaults and those named, in the registry's order.

    `none` drops the defaults, unless `default` is named too. `all` adds the rest.
    """
    named = [specs] if isinstance(specs, str) else specs or []
    words = [word.strip().lower() for spec in named for word in spec.split(",") if word.strip()]
    chosen = {name: name for name in DEFAULTS} if "default" in words or "none" not in words else {}
    if "all" in words:
        chosen = {name: name for name in REGISTRY}
    for word in words:
        name, colon, setting = word.partition(":")
        name = name.replace("-", "_")
        if word in ("all", "none", "default"):
            continue
        if name not in REGISTRY:
            raise UsageError(f"there is no descriptor {name!r}; choose from {', '.join(REGISTRY)}")
        numbers = setting.split("-")
        if colon and not (REGISTRY[name].settable and all(n.isdecimal() and int(n) > 0 for n in numbers)):
            raise UsageError(f"the descriptor {name} cannot be set to {setting!r}")
        chosen[name] = name + colon + setting
        compute(chosen[name], Shapes.of([]))
    return tuple(chosen[name] for name in REGISTRY if name in chosen)


def only_descriptors(specs: Iterable[str] | str) -> tuple[str, ...]:
    """Those named, with the defaults only if `default` is among them."""
    return choose_descriptors(["none", *([specs] if isinstance(specs, str) else specs)])


def compute(spec: str, shapes: Shapes) -> Array:
    name, _, setting = spec.partition(":")
    settings = [tuple(map(int, setting.split("-")))] if setting else []
    return REGISTRY[name].compute(shapes, *settings).astype(np.float32, copy=False)
