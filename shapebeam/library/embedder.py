"""Shapes as the features of a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location
from shapebeam.descriptors import column_of, only_descriptors
from shapebeam.geometry.shapes import Shapes
from shapebeam.inputs.arrays import as_array, unstacked
from shapebeam.inputs.items import Inputs, split
from shapebeam.library.reading import Reading
from shapebeam.library.rows import rows_of
from shapebeam.matching.methods import VECTORS
from shapebeam.model.features import Features


class ShapeEmbedder(TransformerMixin, BaseEstimator):
    """Turns each sample into a row of features. It learns nothing, so it may be used without `fit`.

    A sample is whatever `shapebeam.embed` takes for one shape. `features` names the embedding, descriptors or both,
    which are joined in the form that suits Euclidean distance. With `image_shape`, such as (28, 28), the samples are
    flat rows of pixels. The other parameters are those of `embed`.
    """

    def __init__(
        self,
        features: Sequence[str] | str = "embedding",
        *,
        model: Location | None = None,
        image_shape: tuple[int, ...] | None = None,
        silhouette: str = "auto",
        invert: bool = False,
        segmenter: Location | None = None,
        y_up: bool | None = None,
        errors: str = "raise",
        device: str = "auto",
    ) -> None:
        self.features = features
        self.model = model
        self.image_shape = image_shape
        self.silhouette = silhouette
        self.invert = invert
        self.segmenter = segmenter
        self.y_up = y_up
        self.errors = errors
        self.device = device

    def fit(self, X: Inputs, y: object = None) -> Self:
        """Checks the parameters, and reads no sample."""
        _refuse_sparse(X)
        self.transform([])
        return self

    def transform(self, X: Inputs) -> Array:
        """A float32 matrix with a row for each sample."""
        _refuse_sparse(X)
        names, samples = self._names(), self._samples(X)
        options = {name: getattr(self, name) for name in ("silhouette", "invert", "segmenter", "y_up")}
        found = Reading(iter(samples), self.errors, self.device, options).shapes(one_each=True)
        rows = rows_of(found, lambda shapes: {"joined": Features(shapes, self._vectors).joined(names)})["joined"]
        if len(rows) != len(samples):
            raise UsageError("a sample is a folder or an archive; list its shapes with `silhouette`, and give those")
        return rows

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Such as `embedding0` and `hu6`."""
        features = Features(Shapes.of([]), self._vectors)
        names = [f"{column_of(name)}{i}" for name in self._names() for i in range(features[name].shape[1])]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False  # A matrix of just any numbers holds no shapes.
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _names(self) -> list[str]:
        named = self.features.replace("+", ",").split(",") if isinstance(self.features, str) else self.features
        names: list[str] = []
        for name in map(str.strip, named):
            names += [name] if name in VECTORS else only_descriptors(name)
        if not names:
            raise UsageError("`features` names 'embedding', or one descriptor at least")
        return names

    def _vectors(self, shapes: Shapes) -> dict[str, Array]:
        from shapebeam.library.models import open_model  # Descriptors alone need no PyTorch.

        return open_model(self.model, self.device).vectors(shapes)

    def _samples(self, X: Inputs) -> list[Any]:
        """The first axis always counts samples here, so nothing about it is ambiguous."""
        if self.image_shape is not None:
            return _folded(as_array(X), self.image_shape)
        if isinstance(X, list | tuple):
            return list(X)
        if getattr(X, "ndim", 0) > 2:
            return list(unstacked(as_array(X)))
        items, is_list = split(X)
        if not is_list:
            raise UsageError(
                "X must be a list or a stack of samples. For a single one, give [X]; "
                "for flat rows of pixels, set `image_shape`"
            )
        return [item.value for item in items]


def _refuse_sparse(samples: Inputs) -> None:
    if issparse(samples):
        raise UsageError("a sparse matrix is not read; give X.toarray(), and set `image_shape`")


def _folded(rows: Array, image_shape: tuple[int, ...]) -> list[Array]:
    try:
        return [row.reshape(image_shape) for row in rows]
    except (TypeError, ValueError):
        raise UsageError(f"the rows of X, of shape {rows.shape}, are not pictures of {image_shape}") from None
