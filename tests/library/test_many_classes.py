"""Training on more classes than settings can be tuned on."""

import numpy as np
import pytest

from shapebeam.geometry.shapes import Shapes
from shapebeam.learning import ridge
from shapebeam.learning.fusion import fit_fusion
from shapebeam.learning.sampling import held_out_rows, tuning_sample
from shapebeam.model.features import Features


@pytest.mark.parametrize("centres", [3000, 600], ids=["exact", "through a sample"])
def test_probabilities_are_calibrated(centres, monkeypatch):
    monkeypatch.setattr(ridge, "_CENTRES", centres)
    monkeypatch.setattr("shapebeam.learning.sampling._MOST_CLASSES", 20)
    rng, labels = np.random.default_rng(0), np.arange(300).repeat(4)
    means = rng.standard_normal((300, 16))
    train, test = (
        Features(Shapes.of([]), dict, {"embedding": means[labels] + 0.55 * rng.standard_normal((1200, 16))})
        for _ in range(2)
    )
    chances = fit_fusion(train, labels, np.arange(1200), ("embedding",)).probabilities(test)
    accuracy = (chances.argmax(1) == labels).mean()
    assert accuracy > 0.7
    assert chances.max(1).mean() == pytest.approx(accuracy, abs=0.08)


def test_tuning_takes_whole_classes_and_holding_out_empties_none():
    labels = np.r_[np.arange(1000).repeat(3), np.arange(1000, 3000)]
    rows, renumbered = tuning_sample(labels, 1500)
    assert set(np.bincount(renumbered)) == {3}
    assert len(set(zip(labels[rows], renumbered, strict=True))) == renumbered.max() + 1
    groups = np.arange(len(labels)) // 2
    held_out = held_out_rows(labels, groups)
    assert held_out.sum() > 300
    assert len(np.unique(labels[~held_out])) == 3000
    assert not set(groups[held_out]) & set(groups[~held_out])
