import numpy as np
from helpers import mask_of, photo
from PIL import ImageFont

from shapebeam.generated import generate
from training.segmenter.materials import Materials
from training.segmenter.scenes import KINDS, scene


def test_scenes_of_every_kind_are_seeded_and_mark_their_subjects(tmp_path):
    (tmp_path / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    mask = mask_of(generate(0, 0))
    materials = Materials(
        [np.dstack([photo(mask), mask])], [mask], [photo(mask)], [photo(mask)], [tmp_path / "font.ttf"]
    )
    scenes = [scene([0, number], materials, 200) for number in range(150)]
    assert {made.kind for made in scenes} >= {kind.__name__ for kind in KINDS} - {"empty"}
    assert np.mean([made.maps[0].any() for made in scenes if made.kind != "empty"]) > 0.97
    np.testing.assert_array_equal(scene([0, 7], materials, 200).pixels, scenes[7].pixels)
