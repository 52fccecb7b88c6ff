"""Fit the weights by which a mask's polarity is judged: `python -m training.polarity CORPUS.parquet`."""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import rotation, transformed
from shapebeam.silhouettes.polarity import clues
from training.corpus import SPECIMENS, Corpus


def main(path: Path) -> None:
    corpus, rng, examples = Corpus.read(path), np.random.default_rng(0), []
    for kind in rng.choice(len(corpus.names), 8000, replace=False):
        shape = corpus.shapes[kind * SPECIMENS + rng.integers(SPECIMENS)]
        if rng.random() < 0.6:  # Squared up to the frame, as people crop, which is the hard case.
            shape = transformed(shape, rotation(cv2.minAreaRect(shape[0])[2]))
        mask = (portrait(shape, 160) > 127).view(np.uint8)
        left, top, width, height = cv2.boundingRect(mask)
        mask = mask[top : top + height, left : left + width]
        if rng.random() < 0.3:  # Cut by the frame on one side, with room on others.
            cut = int(rng.uniform(0, 0.3) * height)
            mask = np.pad(mask[cut:], np.array([(0, rng.integers(30)), rng.integers(2, size=2) * rng.integers(30)]))
        if 0 < mask.mean() < 1:
            examples.append(clues(mask))
    both = np.concatenate([examples, np.negative(examples)])
    answers = np.repeat([True, False], len(examples))
    model = LogisticRegression(fit_intercept=False).fit(both, answers)
    print(model.coef_[0].round(2).tolist(), f"right for {model.score(both, answers):.2%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
