"""What the transformers from samples to diagrams share."""

from collections.abc import Callable, Iterable, Sized
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sktda_rank._checks import object_array
from sktda_rank._parallel import in_batches, map_batches
from sktda_rank._typing import ObjectArray
from sktda_rank.diagram import Diagram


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


def diagrams_in_batches(
    compute: Callable[[list[tuple[int, Any]]], list[Diagram]],
    X: Any,
    samples: Iterable[Any],
    cost: Callable[[Any], int],
    *,
    n_jobs: int | None,
    verbose: bool = False,
) -> ObjectArray:
    """Run `compute` on batches of the numbered `samples`, which are those of `X` once checked."""
    results = map_batches(
        compute,
        in_batches(enumerate(samples), lambda item: cost(item[1])),
        n_jobs=n_jobs,
        verbose=verbose,
        total=len(X) if isinstance(X, Sized) else None,
        label="Diagrams",
    )
    return object_array(chain.from_iterable(results))
