"""What the transformers from samples to diagrams share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sktda_rank._typing import ObjectArray


class DiagramTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A stateless step whose ``transform`` returns a 1-D object array of `Diagram`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing: this step learns nothing from the data."""
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of output. Diagrams are not columns, so they stay an array."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> ObjectArray:
        """Name the single output, so that a pipeline can name its later ones."""
        return np.array(["diagram"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags
