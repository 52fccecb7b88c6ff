"""How well a specimen's group can be told from its shape."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import group_means, sum_of_squares

_FOLDS, _MOST_COMPONENTS = 10, 50


@dataclass(frozen=True)
class Discrimination:
    predicted: Array
    """Each specimen's group, by a model that has not seen it."""
    confusion: Array
    """A row for each true group, and a column for each predicted one."""
    components: int
    folds: int

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def recalls(self) -> Array:
        recalls: Array = np.diag(self.confusion) / self.confusion.sum(1)
        return recalls

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the groups. Guessing gives one in their number, however unequal they are."""
        return float(self.recalls.mean())


def discriminate(scores: Array, groups: Array, seed: int) -> Discrimination | None:
    """Linear discriminant analysis of principal components, with equal priors. None if the groups barely vary."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.metrics import confusion_matrix
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    sizes = np.bincount(groups)
    # A covariance matrix needs several specimens for each of its dimensions.
    points = scores[:, : np.clip((len(groups) - len(sizes)) // 3, 1, _MOST_COMPONENTS)]
    splitter = StratifiedKFold(min(_FOLDS, int(sizes.min())), shuffle=True, random_state=seed)
    folds = list(splitter.split(points, groups))
    for train, _ in folds:
        within = points[train] - group_means(points[train], groups[train])[groups[train]]
        if sum_of_squares(within) <= 1e-9 * sum_of_squares(points):
            return None
    model = LinearDiscriminantAnalysis(priors=np.full(len(sizes), 1 / len(sizes)))
    predicted = cross_val_predict(model, points, groups, cv=folds)
    return Discrimination(predicted, confusion_matrix(groups, predicted), points.shape[1], len(folds))
