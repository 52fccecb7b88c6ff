import numpy as np
import pyarrow as pa
import pytest
from helpers import mask_of, overlap_in_place

from shapebeam.generated import generate
from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import polygon, signed_area
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.trace import trace


@pytest.mark.parametrize("species", range(14))
def test_tracing_and_drawing_give_the_mask_back(species):
    mask = mask_of(generate(species, 0), 400)
    assert overlap_in_place(trace(mask), mask) > 0.97


def test_holes_and_parts_are_kept_and_specks_are_not():
    mask = np.zeros((100, 140), np.uint8)
    mask[10:90, 10:90] = mask[20:50, 100:130] = mask[2, 2] = 1
    mask[40:60, 40:60] = mask[20, 20] = 0
    assert list(map(signed_area, trace(mask))) == pytest.approx([6400, 900, -400], rel=0.06)


def test_a_line_one_pixel_wide_has_its_area():
    mask = np.zeros((9, 120), np.uint8)
    mask[4, 10:110] = 1
    assert signed_area(trace(mask)[0]) == pytest.approx(100, rel=0.15)


def test_drawing_gives_each_pixel_its_exact_share():
    picture = draw(polygon(np.array([[0.25, 1], [3, 1], [3, 2.25], [0.25, 2.25]])), 4, 3)
    assert picture.tolist() == [[0, 0, 0, 0], [191, 255, 255, 0], [48, 64, 64, 0]]


def test_shapes_survive_arrow_even_when_sliced():
    shapes = [generate(species, 0) for species in range(5)]
    back = Shapes.from_arrow(pa.chunked_array([Shapes.of(shapes).to_arrow()[2:]]))
    assert [[ring.tolist() for ring in shape] for shape in back] == [[r.tolist() for r in s] for s in shapes[2:]]
