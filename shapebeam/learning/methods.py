"""The classifiers that `train` and `evaluate` name."""

from collections.abc import Iterable
from dataclasses import dataclass

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.descriptors import column_of
from shapebeam.learning.fusion import INPUTS, fit_fusion
from shapebeam.matching.methods import parse_method
from shapebeam.model.classifier import Classifier
from shapebeam.model.features import Features

_INPUTS = {"fusion": INPUTS, "svm": ("boxes",), "lda": ("distance_statistics",), "cascade": ("fourier",), "scn": ()}


@dataclass(frozen=True)
class Learner:
    method: str
    inputs: tuple[str, ...]
    tune: bool = True

    @classmethod
    def named(cls, method: str, features: Iterable[str] | str | None, tune: bool = True) -> "Learner":
        if method not in _INPUTS:
            raise UsageError(f"there is no classifier {method!r}; choose from {', '.join(_INPUTS)}")
        named = "+".join([features] if isinstance(features, str) else features or []).replace(",", "+")
        inputs = tuple(parse_method(named)) if named else _INPUTS[method]
        if named and (method in ("scn", "cascade") or any(column_of(name).startswith("cid") for name in inputs)):
            raise UsageError(f"{method} cannot learn from {named}")
        return cls(method, inputs, tune)

    def fit(self, features: Features, labels: Array, groups: Array) -> Classifier:
        """Any method but SCN, which learns from views."""
        if self.method == "fusion":
            return fit_fusion(features, labels, groups, self.inputs)
        from shapebeam.learning.classic import fit_lda, fit_svm  # scikit-learn takes a second to import.

        if self.method == "lda":
            return fit_lda(features, labels, groups, self.inputs)
        return fit_svm(features, labels, groups, self.inputs, self.tune)
