"""ShapeEmbedder among scikit-learn's tools."""

import numpy as np
import pandas as pd
import pytest
from helpers import blob, mask_of
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import shapebeam
from shapebeam import ShapeEmbedder
from shapebeam.generated import generate

MASKS = np.stack([mask_of(generate(species, member, 160), 64, 4) for species in range(3) for member in range(4)])


class OfNumbers(ShapeEmbedder):
    """scikit-learn's checks make up rows of numbers. Each becomes an outline, so that they can run."""

    def _samples(self, X):
        return [blob(lobes=np.sum(row) % 5, count=24) for row in np.asarray(X)]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.no_validation = True  # Those checks are of NaN and of the number of columns.
        return tags


# These expect a fixed number of columns, which shapes do not have.
NOT_APPLICABLE = ("check_n_features_in", "check_fit1d", "check_fit2d_predict1d")


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(estimator, check, id=check.func.__name__)
        for estimator, check in estimator_checks.estimator_checks_generator(OfNumbers("hu"))
        if not check.func.__name__.startswith(NOT_APPLICABLE)
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_tuned_within_a_pipeline():
    pipeline = make_pipeline(ShapeEmbedder(), KNeighborsClassifier(1))
    choices = {"shapeembedder__features": ["embedding", ["fourier", "hu"]]}
    search = GridSearchCV(pipeline, choices, cv=2, error_score="raise").fit(MASKS, np.arange(12) // 4)
    assert search.cv_results_["mean_test_score"].min() > 0.7


def test_it_takes_stacks_flat_rows_and_a_tables_column_and_names_its_own():
    expected = ShapeEmbedder().transform(MASKS[:3])
    np.testing.assert_allclose(expected, shapebeam.embed(MASKS[:3]), atol=1e-6)
    flat = ShapeEmbedder(image_shape=(64, 64)).transform(MASKS[:3].reshape(3, -1))
    np.testing.assert_allclose(flat, expected, atol=1e-6)
    table = pd.DataFrame({"mask": list(MASKS[:3]), "weight": [1, 2, 3]})
    columns = ColumnTransformer([("shape", ShapeEmbedder("hu+embedding"), ["mask"])]).set_output(transform="pandas")
    result = columns.fit_transform(table)
    assert result.columns[6:8].tolist() == ["shape__hu6", "shape__embedding0"]
    np.testing.assert_allclose(result.iloc[:, 7:], expected, atol=1e-6)


def test_mistakes_are_named(pictures):
    with pytest.raises(ValueError, match="no descriptor 'fourrier'"):
        ShapeEmbedder("fourrier").fit(MASKS)
    with pytest.raises(ValueError, match="image_shape"):
        ShapeEmbedder("hu").transform(MASKS.reshape(12, -1))
    with pytest.raises(ValueError, match="a sample is a folder"):
        ShapeEmbedder("hu").transform([pictures / "leaf-1"])
