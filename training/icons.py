"""Silhouettes from openly licensed icon sets, read from their Iconify npm tarballs."""

import io
import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import resvg_py
from PIL import Image

from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.geometry.trace import trace

SETS = (
    "emojione emojione-monotone fa6-solid fluent-emoji-flat fxemoji game-icons healthicons icon-park-solid "
    "mdi noto noto-v1 ph temaki twemoji"
).split()
_SIZE = 208
_NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
# Recoloured, struck-through, badged and hollow versions of other icons.
_VARIANT = re.compile(
    r"skin-tone|-(light|medium|dark)\b|^flag-|outline|negative|-24px|-(off|plus|minus|check|remove|alert|slash)\b"
)


def icon_pictures(folder: Path, prefix: str, size: int) -> Iterator[tuple[str, Image.Image]]:
    """Each icon's name and picture. Sets by different artists share names, such as `horse`."""
    (tarball,) = folder.glob(f"iconify-json-{prefix}-[0-9]*.tgz")
    with tarfile.open(tarball) as package:
        icons = json.load(package.extractfile("package/icons.json") or io.BytesIO())
    for name, icon in icons["icons"].items():
        if _VARIANT.search(name) or (prefix == "ph" and not name.endswith("-fill")):
            continue
        box = {"left": 0, "top": 0, "width": 16, "height": 16} | icons | icon
        view = "{left} {top} {width} {height}".format_map(box)
        svg = f'<svg {_NAMESPACES} viewBox="{view}">{icon["body"]}</svg>'
        png = resvg_py.svg_to_bytes(svg_string=svg, width=size, height=size, skip_system_fonts=True)
        yield name.removesuffix("-fill"), Image.open(io.BytesIO(bytes(png)))


def read_icons(folder: Path, prefix: str) -> list[tuple[str, Shape]]:
    """Each usable icon's name and silhouette."""
    return [(name, shape) for name, icon in icon_pictures(folder, prefix, _SIZE) if (shape := _silhouette(icon))]


def _silhouette(picture: Image.Image) -> Shape:
    """The icon as one body, or nothing. Artists part their figures with thin gaps, which are closed."""
    mask = np.pad(np.asarray(picture.convert("RGBA"))[..., 3] > 127, 10).view(np.uint8)
    for gap in (1, 5, 9, 15):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap))
        shape = trace(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc))
        areas = np.array([signed_area(ring) for ring in shape])
        if shape and areas[0] > 0.93 * areas[areas > 0].sum():
            _, radius = cv2.minEnclosingCircle(shape[0])
            box = float(np.prod(cv2.minAreaRect(shape[0])[1]))
            # A badge's outline says nothing about its picture.
            return [] if areas[0] > 0.95 * min(np.pi * radius**2, box) else shape
    return []
