"""The openly licensed art, photos and fonts that scenes are made of.

`python -m training.segmenter.materials ICONS DEBIAN WORK` gathers them into WORK. ICONS holds the icon sets' npm
tarballs, and DEBIAN the unpacked Debian packages. One picture in eight is held out of training.
"""

import argparse
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from shapebeam.base.arrays import Array
from training.icons import icon_pictures

_ART_SIDE, _PHOTO_SIDE = 256, 1400
_CLIP_ART = "animals buildings containers electronics food office people plants recreation tools transportation".split()
# The package's other wallpapers are share-alike.
_WALLPAPERS = "aitzgorri friends life picosdeeuropa Picture_0B Picture_1A seeding sunset umang Wine".split()
_SKIMAGE_SCENERY = "brick.png grass.png gravel.png ihc.png moon.png rocket.jpg hubble_deep_field.jpg".split()
# These show one clear subject, so they only ever colour objects. As backdrops they would teach that a cat is none.
_SKIMAGE_SUBJECTS = "astronaut.png camera.png chelsea.png coffee.png retina.jpg".split()
_FONTS = "DejaVu Liberation DancingScript Kristi ComicNeue-Regular Kaushan NanumGothic. NanumMyeongjo.".split()


@dataclass(frozen=True)
class Materials:
    art: list[Array]
    """RGBA pictures of single things."""
    outlines: list[Array]
    """Masks of single things."""
    scenery: list[Array]
    subjects: list[Array]
    fonts: list[Path]

    @classmethod
    def read(cls, work: Path, held_out: bool = False) -> "Materials":
        def pictures(folder: str, split: bool) -> list[Array]:
            paths = sorted((work / folder).iterdir())
            chosen = [path for path in paths if not split or _is_held_out(path) == held_out]
            return [np.asarray(Image.open(path)) for path in chosen]

        return cls(
            art=pictures("art", split=True),
            outlines=pictures("outlines", split=True),
            scenery=pictures("scenery", split=False),
            subjects=pictures("subjects", split=False),
            fonts=sorted((work / "fonts").iterdir()),
        )


def _is_held_out(path: Path) -> bool:
    """By the thing's name, so that no artist's version of it is trained on."""
    return zlib.crc32(path.stem.partition(".")[2].encode()) % 8 == 0


def _single_thing(picture: Image.Image) -> Image.Image | None:
    """The picture cropped to its one body. Badges, tiles and scattered scenes are of no use."""
    picture = picture.convert("RGBA")
    picture.thumbnail((_ART_SIDE, _ART_SIDE))
    opaque = (np.asarray(picture)[..., 3] > 127).view(np.uint8)
    outlines, _ = cv2.findContours(opaque, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    body = max(outlines, key=cv2.contourArea)
    area, pixels = cv2.contourArea(body), cv2.countNonZero(opaque)
    box, circle = float(np.prod(cv2.minAreaRect(body)[1])), np.pi * cv2.minEnclosingCircle(body)[1] ** 2
    if area < max(2000, 0.9 * pixels) or pixels < 0.7 * area or area > 0.92 * min(box, circle):
        return None
    left, top, width, height = cv2.boundingRect(opaque)
    return picture.crop((left, top, left + width, top + height))


def _clip_art(debian: Path) -> Iterator[tuple[str, Image.Image]]:
    for topic in _CLIP_ART:
        for path in sorted((debian / "usr/share/openclipart/png" / topic).rglob("*.png")):
            if not path.is_symlink() and path.stat().st_size < 500_000:
                picture = Image.open(path)
                if 150 < max(picture.size) < 2000:
                    yield path.stem, picture


def gather(icons: Path, debian: Path, work: Path) -> None:
    Image.MAX_IMAGE_PIXELS = None
    for folder in ("art", "outlines", "scenery", "subjects", "fonts"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    drawn = {name: icon_pictures(icons, name, _ART_SIDE) for name in ("fluent-emoji", "noto", "game-icons")}
    for maker, pictures in (drawn | {"openclipart": _clip_art(debian)}).items():
        for name, picture in pictures:
            if thing := _single_thing(picture):
                if maker == "game-icons":
                    thing.getchannel("A").save(work / f"outlines/{maker}.{name}.png")
                else:
                    thing.save(work / f"art/{maker}.{name}.png", compress_level=1)
    skimage, sklearn = Path(str(files("skimage") / "data")), Path(str(files("sklearn") / "datasets/images"))
    wallpapers = [next(debian.rglob(f"{name}_by_*.jpg")) for name in _WALLPAPERS]
    photos = {
        "scenery": [*wallpapers, *(skimage / name for name in _SKIMAGE_SCENERY), sklearn / "china.jpg"],
        "subjects": [*(skimage / name for name in _SKIMAGE_SUBJECTS), sklearn / "flower.jpg"],
    }
    for folder, paths in photos.items():
        for path in paths:
            photo = Image.open(path).convert("RGB")
            photo.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
            photo.save(work / folder / f"{path.stem}.png", compress_level=1)
    for path in (debian / "usr/share/fonts").rglob("*.[ot]tf"):
        if path.name.startswith(tuple(_FONTS)):
            shutil.copy(path, work / "fonts")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("icons", "debian", "work"):
        parser.add_argument(argument, type=Path)
    gather(**vars(parser.parse_args()))
