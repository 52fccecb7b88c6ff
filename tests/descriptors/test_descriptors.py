import cv2
import mahotas
import numpy as np
import pyefd
import pytest
from skimage import measure, morphology

from shapebeam import UsageError
from shapebeam.descriptors import REGISTRY, choose_descriptors, compute
from shapebeam.descriptors.box import _skeleton_length, box_features
from shapebeam.descriptors.context import _block_lines_that_leave, _shortest_paths
from shapebeam.descriptors.corners import corners
from shapebeam.descriptors.distances import pairwise_distances
from shapebeam.descriptors.measures import NAMES
from shapebeam.generated import generate
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import polygon, rotation, transformed
from shapebeam.geometry.shapes import Shapes

# Beasts and crawlers, which have no symmetry to make a start point a matter of rounding.
SHAPES = [generate(species, 1) for species in (0, 5, 7, 12, 14, 21)]
TURN = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
CIRCLE = polygon(np.c_[np.cos(TURN), np.sin(TURN)])
SQUARE = polygon(np.array([[0, 0], [2, 0], [2, 2], [0, 2]]))
CHANGES = {
    "turn": lambda shape, rng: transformed(shape, rotation(rng.uniform(0, 360))),
    "scale": lambda shape, rng: transformed(shape, np.eye(2) * 10 ** rng.uniform(-3, 3)),
    "shift": lambda shape, rng: transformed(shape, np.eye(2), rng.uniform(-300, 300, 2)),
    "mirror": lambda shape, rng: transformed(shape, np.diag([-1, 1])),
    "start": lambda shape, rng: [np.roll(ring, rng.integers(len(ring)), 0) for ring in shape],
    "density": lambda shape, rng: [np.c_[r, (2 * r + np.roll(r, -1, 0)) / 3].reshape(-1, 2) for r in shape],
}


def one(name, shape):
    return compute(name, Shapes.of([shape]))[0]


@pytest.mark.parametrize(
    ("name", "change"), [(n, c) for n, d in REGISTRY.items() for c in CHANGES if d.mirror or c != "mirror"]
)
def test_invariance(name, change):
    rng = np.random.default_rng(0)
    before, after = (compute(name, Shapes.of(s)) for s in (SHAPES, [CHANGES[change](shape, rng) for shape in SHAPES]))
    assert (np.linalg.norm(after - before, axis=1) <= REGISTRY[name].tolerance * np.linalg.norm(before, axis=1)).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", REGISTRY)
def test_lines_dots_circles_and_nothing_give_numbers(name):
    line, dot = [np.array([[0, 0], [5, 5], [9, 9]], np.float32)], [np.ones((3, 2), np.float32)]
    values = compute(name, Shapes.of([line, dot, CIRCLE]))
    assert np.isfinite(values).all()
    assert np.isfinite(REGISTRY[name].comparable(values)).all()
    assert compute(name, Shapes.of([])).shape == (0, values.shape[1])


def test_a_circle_in_closed_form():
    assert one("fourier", CIRCLE) == pytest.approx([0] * 16 + [1] + [0] * 31, abs=1e-4)
    assert one("hu", CIRCLE) == pytest.approx([1 / (2 * np.pi), 0, 0, 0, 0, 0, 0], abs=1e-5)
    assert one("chen", CIRCLE) == pytest.approx([1 / (4 * np.pi**2), 0, 0, 0, 0, 0, 0], abs=1e-5)
    assert one("curvature", CIRCLE) == pytest.approx([1] + [0] * 31, abs=1e-3)
    assert one("fractal", CIRCLE) == pytest.approx(1, abs=0.15)
    assert one("distance_statistics:1", CIRCLE)[[0, 1, 4]] == pytest.approx(
        [4 / np.pi * 64 / 63, 0, 2 * np.sin(np.pi / 64)], abs=1e-3
    )
    assert one("signatures", CIRCLE)[0] == pytest.approx(1, abs=0.01)
    assert not one("css", CIRCLE).any()
    assert not one("corners", CIRCLE).any()


def test_a_wave_on_a_circle_is_one_harmonic_with_as_many_arches():
    flower = polygon(CIRCLE[0] * (1 + 0.1 * np.cos(5 * TURN))[:, None])
    assert one("fourier", flower)[4] == pytest.approx(0.05, abs=0.002)
    assert np.count_nonzero(one("css", flower)) == 5


def test_a_square_has_four_corners_and_stands_on_its_diagonal():
    (found,) = corners(Shapes.of([SQUARE]))
    assert np.sort(np.degrees(np.angle(found[found != 0]))) == pytest.approx([-135, -45, 45, 135], abs=1)
    expected = [np.sqrt(2), 1, 1 / 2, 1 / 3, 1 / 2, 1, 2.5, 1 / 8, 1 / 2]
    assert box_features(Shapes.of([SQUARE]))[0, :9] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("shape", SHAPES)
def test_against_other_libraries(shape):
    ring = shape[0]
    assert one("hu", [ring]) == pytest.approx(cv2.HuMoments(cv2.moments(ring))[:, 0], rel=1e-3)
    theirs = pyefd.elliptic_fourier_descriptors(np.r_[ring, ring[:1]].astype(float), 10, normalize=True)
    ours = one("elliptic_fourier", shape).reshape(10, 4)
    # The first ellipse has two ends to start from, and two ways to lie along the axis.
    readings = [way * ours * end ** np.arange(10)[:, None] for way in (1, -1) for end in (1, -1)]
    assert min(np.abs(reading - theirs).max() for reading in readings) < 1e-4
    canvas = canvases(Shapes.of([shape]))[0]
    assert one("zernike", shape) == pytest.approx(
        mahotas.features.zernike_moments(canvas, 32, 12, (31.5, 31.5)), abs=1e-4
    )
    (region,) = measure.regionprops((portrait([ring], 1000) > 127).astype(int))
    measures = dict(zip(NAMES, one("measures", [ring]), strict=True))
    assert (measures["solidity"], measures["eccentricity"]) == pytest.approx(
        (region.solidity, region.eccentricity), abs=0.01
    )
    picture = portrait([ring], 72)
    assert _skeleton_length(picture) == pytest.approx(morphology.skeletonize(picture > 127).sum(), rel=0.25)


def test_inner_distances_go_round_a_bend():
    horseshoe = polygon(np.array([[0, 0], [1, 0], [1, 9], [2, 9], [2, 0], [3, 0], [3, 10], [0, 10]]))
    contour = Shapes.of([horseshoe]).contours(100)[0]
    unit = np.ptp(contour[:, 0]) / 3
    distances = pairwise_distances(contour)
    _block_lines_that_leave(contour, distances)
    _shortest_paths(distances, np.tile(np.arange(100, dtype=np.int32), (100, 1)))
    assert distances.max() / unit == pytest.approx(2 * np.hypot(1, 9) + 1, rel=0.04)


@pytest.mark.parametrize("name", ["shape_context", "inner_distance"])
def test_contexts_of_a_circle_are_one_histogram_seen_from_everywhere(name):
    by_sector = one(name, CIRCLE).reshape(100, -1, 12).sum(1)
    # Inscribed angles spread evenly over the half plane on the inner side of the tangent.
    assert by_sector.mean(0) == pytest.approx(np.array([1, 2, 2, 2, 2, 2, 1, 0, 0, 0, 0, 0]) / 12, abs=0.011)


def test_choosing_descriptors():
    assert choose_descriptors("none,Zernike,distance-statistics:1-2") == ("distance_statistics:1-2", "zernike")
    assert len(one("distance_statistics:1-2", SQUARE)) == 12
    for wrong in ("nothing", "hu:3", "distance_statistics:0", "distance_statistics:1-999"):
        with pytest.raises(UsageError):
            choose_descriptors(wrong)
