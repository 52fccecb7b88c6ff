"""Plain PNGs have a decoder of their own, which must see what Pillow does."""

import io
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from shapebeam.base.errors import BadInput
from shapebeam.silhouettes.files import open_image
from shapebeam.silhouettes.files.common import picture_of

NOISE = np.random.default_rng(0).integers(0, 256, (19, 27, 4), np.uint8)
GREY = NOISE[..., 0]
HEADER, END = 33, -12  # Where the first chunk ends, and where the last starts.


def png(pixels, **options):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG", **options)
    return buffer.getvalue()


def chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def interlaced(grey):
    passes = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)
    rows = b"".join(b"\0" + row.tobytes() for y, x, down, across in passes for row in grey[y::down, x::across])
    plain = png(grey)
    return plain[:8] + chunk(b"IHDR", plain[16:28] + b"\1") + chunk(b"IDAT", zlib.compress(rows)) + plain[END:]


def with_chunk(data, at, *chunk_parts):
    return data[:at] + chunk(*chunk_parts) + data[at:]


KINDS = {
    "grey": lambda: png(GREY),
    "grey with alpha": lambda: png(NOISE[..., :2]),
    "colour": lambda: png(NOISE[..., :3]),
    "colour with alpha": lambda: png(NOISE),
    "one pixel": lambda: png(GREY[:1, :1]),
    "a transparent level": lambda: png(GREY, transparency=int(GREY[0, 0])),
    "interlaced": lambda: interlaced(GREY),
    "animated": lambda: png(GREY, save_all=True, append_images=[Image.fromarray(~GREY)]),
    "animated after a still": lambda: png(
        GREY, save_all=True, default_image=True, append_images=[Image.fromarray(~GREY)]
    ),
    "without its last chunk": lambda: png(GREY)[:END],
    "with bytes after its end": lambda: png(GREY) + b"\0\0\0",
    "with a gamma": lambda: with_chunk(png(GREY), HEADER, b"gAMA", (20_000).to_bytes(4)),
    "with a broken profile": lambda: with_chunk(png(GREY), HEADER, b"iCCP", b"name\0\0nonsense"),
    "with a note that has no name": lambda: with_chunk(png(GREY), HEADER, b"tEXt", b"\0words"),
    "with a chunk of its own": lambda: with_chunk(png(GREY), HEADER, b"vpAg", b"123456789"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_has_the_pixels_that_pillow_sees(kind):
    data = KINDS[kind]()
    ours, pillows = open_image(data).picture(), picture_of(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(ours.pixels, pillows.pixels)
    np.testing.assert_array_equal(ours.alpha, pillows.alpha)
    assert (ours.width, ours.height) == (pillows.width, pillows.height)


@pytest.mark.parametrize("at", [HEADER, END])
def test_it_is_turned_upright_wherever_its_orientation_stands(at):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    data = with_chunk(png(GREY), at, b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
    np.testing.assert_array_equal(open_image(data).picture().pixels, np.rot90(GREY))


def test_a_flipped_bit_never_gives_other_pixels():
    data = png(GREY)
    for at in range(HEADER + 8, len(data) + END):
        with pytest.raises(BadInput, match="damaged"):
            open_image(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]).picture()
