"""Fit the confidence: `python -m training.segmenter.confidence WORK`, once the network is in place.

Its scenes have seeds of their own, and only the art that was held out of training.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.arrays import Array
from shapebeam.geometry.raster import draw
from shapebeam.geometry.trace import trace
from shapebeam.silhouettes import photos
from shapebeam.silhouettes.cutout import above
from shapebeam.silhouettes.inference import find_maps
from shapebeam.silhouettes.maps import WEIGHTS, Look, Maps
from shapebeam.silhouettes.parts import without_dust
from training.segmenter.materials import Materials
from training.segmenter.scenes import Scene, scene
from training.segmenter.train import SEED

_SCENES, _SIDE = 4000, 400
_RIGHT, _RIGHT_PLANT, _RIGHT_OBJECT = 0.8, 0.65, 0.7  # IoU.
_LENGTH_ERROR = 0.08


def _length(mask: Array) -> float:
    return float(max(cv2.minAreaRect(cv2.findNonZero(mask))[1])) + 1 if mask.any() else 0.0


def _maps(look: Look) -> Maps:
    return find_maps([look], "auto")[0]


def cut(made: Scene) -> tuple[Array, Array] | None:
    """The subject's mask at the scene's size, and its clues. None if the network finds nothing."""
    first, second = _maps(Look(made.pixels)), None
    if first.subject.max() <= 0:
        return None
    if close_up := photos.subject_close_up(first, (made.pixels.shape[1], made.pixels.shape[0])):
        second = close_up.window.on_pixels_of(made.pixels), _maps(close_up.look(made.pixels))
    mask, window, clues = photos.cut_subject(made.pixels, first, second, photos.clutter(made.pixels, first))
    whole = window.placed(mask, made.pixels.shape)
    if shape := trace(whole):
        whole = above(draw(without_dust(shape), *whole.shape[::-1]), 127)
    return whole, clues


def is_right(made: Scene, mask: Array) -> bool:
    truth = above(made.maps[0], 127)
    overlap = int(np.sum(mask & truth)) / max(int(np.sum(mask | truth)), 1)
    if made.kind == "sheet":
        return overlap >= _RIGHT_PLANT
    return overlap >= _RIGHT and abs(_length(mask) / _length(truth) - 1) < _LENGTH_ERROR


def _objects(made: Scene) -> list[tuple[Array, bool]]:
    maps = _maps(Look(made.pixels))
    if close_up := photos.objects_close_up(maps, (made.pixels.shape[1], made.pixels.shape[0])):
        maps = _maps(close_up.look(made.pixels))
    numbers, clues = photos.cut_objects(made.pixels, maps)
    shared = np.zeros((len(clues) + 1, made.numbers.max() + 2))
    np.add.at(shared, (numbers.ravel(), made.numbers.ravel()), 1)
    overlap = shared / (shared.sum(0) + shared.sum(1, keepdims=True) - shared).clip(1)
    rights, areas = overlap[1:, 1:].max(1) >= _RIGHT_OBJECT, shared[1:].sum(1)
    return [(row, right) for row, right, area in zip(clues, rights, areas, strict=True) if area >= 16][:20]


def _fitted(name: str, examples: list[tuple[Array, bool]]) -> list[float]:
    clues, rights = map(np.array, zip(*examples, strict=True))
    half = len(clues) // 2
    check = LogisticRegression(max_iter=1000).fit(clues[:half], rights[:half]).decision_function(clues[half:])
    print(f"{name}: {len(clues)} examples, {rights.mean():.1%} right, AUC {roc_auc_score(rights[half:], check):.3f}")
    model = LogisticRegression(max_iter=1000).fit(clues, rights)
    return [round(float(weight), 3) for weight in (*model.intercept_, *model.coef_[0])]


def fit(work: Path) -> None:
    keep_freed_memory()
    materials = Materials.read(work, held_out=True)
    examples: dict[str, list[tuple[Array, bool]]] = {"subject": [], "object": []}
    for number in range(_SCENES):
        made = scene([SEED, 3, number], materials, _SIDE)
        if made.kind in ("plate", "culture"):
            examples["object"] += _objects(made)
        elif made.kind != "drawn" and (found := cut(made)):  # Ink gets its confidence by rule.
            examples["subject"].append((found[1], is_right(made, found[0])))
    weights = {name: _fitted(name, some) for name, some in examples.items()}
    (WEIGHTS / "confidence.json").write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    fit(parser.parse_args().work)
