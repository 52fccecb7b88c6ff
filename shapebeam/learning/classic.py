"""The papers' classifiers, fitted by scikit-learn: an RBF SVM, and linear discriminant analysis."""

from collections.abc import Callable

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from shapebeam.base.arrays import Array
from shapebeam.learning.optimiser import climb
from shapebeam.learning.sampling import tuning_sample
from shapebeam.model.classifier import Classifier, sharpness
from shapebeam.model.features import Features
from shapebeam.splitting.splits import folds, sample

_TUNING_ROWS = 1500
_WEIGHED_FEATURES = 12  # With no more than these, each gets a weight of its own.
Fit = Callable[[Array, Array], dict[str, Array]]


def fit_svm(features: Features, labels: Array, groups: Array, inputs: tuple[str, ...], tune: bool = True) -> Classifier:
    """Untuned, it has libsvm's C = 1 and gamma = 1 / features, on the features as they are."""
    x = features.joined(inputs)
    width = x.shape[1]
    if not tune:
        return _calibrated(inputs, x, labels, groups, lambda x, y: _svm(x, y, 1, np.full(width, width**-0.5)))
    # A root of the spread evens the features out without making the noisiest as loud as the rest.
    scale = 1 / (x.std(0) + 1e-9) ** (1 if width <= _WEIGHED_FEATURES or len(inputs) > 1 else 0.5)
    scale /= np.sqrt((x * scale).var(0).sum() + 1e-12)
    rows, y = tuning_sample(labels, _TUNING_ROWS)
    parts = folds(y, groups[rows], 4)

    def scales(parameters: Array) -> Array:
        weighed: Array = scale * np.sqrt(parameters[1]) * (parameters[2:] if len(parameters) > 2 else 1)
        return weighed

    def accuracy(parameters: Array) -> float:
        some = x[rows] * scales(parameters)
        models = ((SVC(C=parameters[0], gamma=1).fit(some[~test], y[~test]), test) for test in parts)
        return float(sum((model.predict(some[test]) == y[test]).sum() for model, test in models))

    best = climb(accuracy, np.array([30.0, 1.0]), 4)
    if width <= _WEIGHED_FEATURES:
        best = climb(accuracy, np.r_[best, np.ones(width)], 3, step=0.8)
    return _calibrated(inputs, x, labels, groups, lambda x, y: _svm(x, y, best[0], scales(best)))


def _svm(x: Array, labels: Array, cost: float, scale: Array) -> dict[str, Array]:
    shift = -x.mean(0) * scale
    model = SVC(C=cost, gamma=1).fit(x * scale + shift, labels)
    sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn flips libsvm's signs for two classes.
    return {
        "scale": scale,
        "shift": shift,
        "centres": model.support_vectors_,
        "weights": sign * model.dual_coef_,
        "bias": sign * model.intercept_,
        "counts": model.n_support_,
    }


def fit_lda(features: Features, labels: Array, groups: Array, inputs: tuple[str, ...]) -> Classifier:
    return _calibrated(inputs, features.joined(inputs), labels, groups, _lda)


def _lda(x: Array, labels: Array) -> dict[str, Array]:
    scale = 1 / (x.std(0, dtype=np.float64) + 1e-9)
    shift = -x.mean(0) * scale
    # Without shrinkage, more features than shapes would make the covariance singular.
    crowded = x.shape[1] > len(x) / 2
    model = LinearDiscriminantAnalysis("lsqr", shrinkage=0.05) if crowded else LinearDiscriminantAnalysis()
    model.fit(x * scale + shift, labels)
    weights, bias = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:
        weights, bias = np.c_[-weights, weights] / 2, np.r_[-bias, bias] / 2
    return {"scale": scale, "shift": shift, "weights": weights, "bias": bias}


def _calibrated(inputs: tuple[str, ...], x: Array, labels: Array, groups: Array, fit: Fit) -> Classifier:
    """Fitted on all the rows, with probabilities calibrated on folds."""
    rows = sample(labels, 2 * _TUNING_ROWS)
    scores, truths = [], []
    for test in folds(labels[rows], groups[rows], 3):
        train = rows[~test]
        if len(np.unique(labels[train])) == labels.max() + 1 < len(train):
            scores.append(Classifier(inputs, fit(x[train], labels[train])).scores_of(x[rows[test]]))
            truths.append(labels[rows[test]])
    factor = sharpness(np.concatenate(scores), np.concatenate(truths)) if scores else np.ones(1)
    return Classifier(inputs, fit(x, labels) | {"sharpness": factor})
