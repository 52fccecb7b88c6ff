from xml.etree import ElementTree

from helpers import png, write
from PIL import Image

import shapebeam
from shapebeam.rendering.sheets import Tile, contact_sheet


def test_sheets_draw_accents_however_they_are_composed():
    def drawn(caption):
        return contact_sheet([[Tile(Image.new("RGB", (1, 1)), caption)]]).tobytes()

    assert len({drawn(letter) for letter in "eéęřЖ"}) == 5
    assert drawn("e\N{COMBINING ACUTE ACCENT}") == drawn("é")


def test_svg_is_valid_whatever_a_name_holds(tmp_path):
    names = ["a\x01.png", "<b>&.png", "c\x0b\uffff.png", "]]>.png"]
    shapebeam.ingest(write(tmp_path / "in", {name: png(i) for i, name in enumerate(names)}), tmp_path / "out")
    shapebeam.cluster(tmp_path / "out", tmp_path / "types", groups=2)
    assert "<b>&.png" in "".join(ElementTree.parse(tmp_path / "types/morphospace.svg").getroot().itertext())
