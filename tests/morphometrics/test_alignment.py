import numpy as np
import pytest

from benchmarks.populations import points
from shapebeam.geometry.rings import polygon, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.morphometrics.alignment import Alignment
from shapebeam.morphometrics.asymmetry import asymmetric_parts
from shapebeam.morphometrics.procrustes import superimpose

LEFT_RIGHT, TOP_BOTTOM = np.diag([-1.0, 1]), np.diag([1.0, -1])


def population(count=30, **traits):
    generator = np.random.default_rng(1)
    return [polygon(points(generator, **traits)) for _ in range(count)]


def aligned(shapes, **choices):
    alignment = Alignment.fit(Shapes.of(shapes), **choices)
    return alignment, alignment.apply(Shapes.of(shapes), 128)


def spread(outlines):
    return np.var(outlines, axis=0).sum()


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_shapes_that_lie_alike_stay_that_way_up(degrees):
    alignment, result = aligned([transformed(shape, rotation(degrees)) for shape in population()])
    assert alignment.turn == "slight"
    assert np.abs(result.angles).max() < 5
    assert not result.mirrored.any()


def test_shapes_that_lie_anyhow_are_turned_and_give_the_same_distances():
    shapes, turns = population(), np.random.default_rng(0).uniform(0, 360, 30)
    alignment, turned = aligned([transformed(s, 3 * rotation(t), 500) for s, t in zip(shapes, turns, strict=True)])
    upright = aligned(shapes)[1].outlines
    assert alignment.turn == "any"
    distances = [np.linalg.norm(outlines - outlines[0], axis=1) for outlines in (upright, turned.outlines)]
    np.testing.assert_allclose(*distances, atol=5e-4)


def test_two_kinds_that_each_lie_their_own_way_are_turned():
    upside_down = [transformed(shape, rotation(180)) for shape in population(15, width=0.15)]
    assert aligned(population(15) + upside_down)[0].turn == "any"


def test_a_stray_is_turned_unless_the_user_chose():
    shapes = population()
    shapes[7] = transformed(shapes[7], rotation(100))
    assert aligned(shapes)[1].angles[7] == pytest.approx(-100, abs=5)
    assert abs(aligned(shapes, turn="slight")[1].angles[7]) <= 45.01
    assert not aligned(shapes, turn="none")[1].angles.any()


def test_nearly_symmetric_shapes_are_mirrored_only_when_asked():
    plain, fitted = (aligned(population(60), mirror=mirror)[1] for mirror in ("auto", "best"))
    leanings = [np.linalg.norm(asymmetric_parts(result.outlines).mean(0)) for result in (plain, fitted)]
    assert not plain.mirrored.any()
    assert fitted.mirrored.any()
    assert np.abs(fitted.angles).max() < 5
    assert leanings[1] > 2 * leanings[0]


@pytest.mark.parametrize(("mirror", "degrees"), [(LEFT_RIGHT, 0), (TOP_BOTTOM, 180)])
def test_the_fewer_hand_is_mirrored_when_there_are_plainly_two(mirror, degrees):
    right = population(hook=0.8)
    mixed = [transformed(shape, mirror) if i % 3 == 0 else shape for i, shape in enumerate(right)]
    result = aligned(mixed)[1]
    assert result.mirrored.tolist() == [i % 3 == 0 for i in range(30)]
    assert abs(result.angles[0]) == pytest.approx(degrees, abs=5)
    assert spread(result.outlines) == pytest.approx(spread(aligned(right)[1].outlines), rel=0.01)
    assert not aligned(mixed, mirror="never")[1].mirrored.any()


def test_the_procrustes_mean_is_that_of_scipys_pairwise_fits():
    from scipy.linalg import orthogonal_procrustes

    outlines = aligned(population())[1].outlines * np.exp(1j * np.linspace(-1, 1, 30))[:, None]
    given = np.stack([outlines.real, outlines.imag], -1)
    superimpose(outlines)
    mean = np.c_[outlines.mean(0).real, outlines.mean(0).imag]
    np.testing.assert_allclose(
        np.mean([one @ orthogonal_procrustes(one, mean)[0] for one in given], 0), mean, atol=1e-9
    )
