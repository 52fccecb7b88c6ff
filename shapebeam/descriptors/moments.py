"""Hu's moment invariants of the area, and Chen's of the boundary. Both are exact for polygons."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.shapes import Shapes

_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])  # Of each invariant, in the moments.
_GAUSS_POINTS = (0.21132486540518713, 0.7886751345948129)  # As shares of an edge.


def hu(shapes: Shapes) -> Array:
    return _invariants(shapes, area=True)


def chen(shapes: Shapes) -> Array:
    return _invariants(shapes, area=False)


def evened(invariants: Array) -> Array:
    """The invariants span many powers of ten. Roots bring them together, and drop the sign that mirrors."""
    first = np.maximum(invariants[:, :1], 1e-30)
    relative = (np.abs(invariants) ** (1 / _DEGREES) / first ** np.array([1, 1, 1.5, 1.5, 1.5, 4 / 3, 1.5]))[:, 1:]
    return np.c_[np.log(first), relative]  # type: ignore[no-any-return]


def _invariants(shapes: Shapes, area: bool) -> Array:
    total, c11, c20, c21, c30 = _complex_moments(
        shapes.points.astype(np.float64), shapes.ring_starts, shapes.shape_starts, area
    ).T
    # Dividing by these powers takes out the scale. A line has no area, and so no invariants.
    size = np.where(total.real > 1e-9 * np.abs(c11) ** (1 / 2 if area else 1 / 3), total.real, np.inf)
    second, third = (size**2, size**2.5) if area else (size**3, size**4)
    c11, c20, c21, c30 = c11 / second, c20 / second, c21 / third, c30 / third
    square = c21.conj() * c21.conj()
    skew, lean = c30 * square * c21.conj(), c20 * square
    values = [c11.real, np.abs(c20) ** 2, np.abs(c30) ** 2, np.abs(c21) ** 2, skew.real, lean.real, skew.imag]
    return np.stack(values, 1).clip(-1e30, 1e30)


@compiled
def _complex_moments(points: Array, ring_starts: Array, shape_starts: Array, area: bool) -> Array:
    """The integrals of 1, |z|², z², z|z|² and z³ about each shape's centre.

    Green's theorem turns those over the area into integrals along the edges, where two Gauss points are exact.
    """
    moments = np.zeros((len(shape_starts) - 1, 5), np.complex128)
    for shape in range(len(moments)):
        first = ring_starts[shape_starts[shape]]
        centre = complex(points[first, 0], points[first, 1])
        total, offset = 0.0, 0j
        for ring in range(shape_starts[shape], shape_starts[shape + 1]):
            a = _point(points, ring_starts[ring + 1] - 1, centre)
            for i in range(ring_starts[ring], ring_starts[ring + 1]):
                b = _point(points, i, centre)
                weight = _weight(a, b, area)
                total, offset, a = total + 2 * weight, offset + weight * (a + b), b
        if total > 0:
            centre += offset * ((2 / 3 if area else 1.0) / total)
        c11, c20, c21, c30 = 0.0, 0j, 0j, 0j
        for ring in range(shape_starts[shape], shape_starts[shape + 1]):
            a = _point(points, ring_starts[ring + 1] - 1, centre)
            for i in range(ring_starts[ring], ring_starts[ring + 1]):
                b = _point(points, i, centre)
                weight = _weight(a, b, area)
                for share in _GAUSS_POINTS:
                    x, y = a.real + share * (b.real - a.real), a.imag + share * (b.imag - a.imag)
                    square, z = weight * (x * x + y * y), complex(x, y)
                    second = complex(weight * (x * x - y * y), 2 * weight * x * y)
                    c11 += square
                    c20 += second
                    c21 += complex(square * x, square * y)
                    c30 += second * z
                a = b
        two, three = (1 / 4, 1 / 5) if area else (1.0, 1.0)  # Green's factors for the second and third degrees.
        moments[shape, 0], moments[shape, 1] = total / 2 if area else total, c11 * two
        moments[shape, 2], moments[shape, 3], moments[shape, 4] = c20 * two, c21 * three, c30 * three
    return moments


@compiled
def _point(points: Array, index: int, origin: complex) -> complex:
    return complex(points[index, 0] - origin.real, points[index, 1] - origin.imag)


@compiled
def _weight(a: complex, b: complex, area: bool) -> float:
    """Of each of an edge's two Gauss points."""
    return (a.real * b.imag - a.imag * b.real if area else np.sqrt((b - a).real ** 2 + (b - a).imag ** 2)) / 2
