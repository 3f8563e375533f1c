"""Weights φ(t) on the lifetime t = b − a, which set the metric between rank functions.

The squared distance between rank functions f and h is ∫∫ (f − h)² φ(b − a) da db over a < b
(Robins and Turner, equation 2.2).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from sktda_rank._checks import check_choice, check_positive
from sktda_rank._typing import FloatArray

__all__ = ["Cutoff", "Exponential", "Gaussian", "Uniform", "Weight"]


class Weight(BaseEstimator):
    """Base class of weights. Their parameters can be searched, and they can be pickled.

    Examples
    --------
    >>> from sktda_rank.weights import Exponential
    >>> Exponential(0.1).get_params()
    {'scale': 0.1}
    """

    @property
    def support(self) -> float:
        """The lifetime beyond which φ is zero."""
        return np.inf

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        raise NotImplementedError


class Uniform(Weight):
    """φ(t) = 1: every lifetime counts alike.

    Examples
    --------
    >>> from sktda_rank.weights import Uniform
    >>> Uniform()([0, 5])
    array([1., 1.])
    """

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        return np.ones(np.shape(t))


class Exponential(Weight):
    """φ(t) = exp(−t / scale).

    Parameters
    ----------
    scale : float, default=1.0
        A radius, in the data's unit.

    Examples
    --------
    >>> from sktda_rank.weights import Exponential
    >>> Exponential(2)([0, 2]).round(3)
    array([1.   , 0.368])
    """

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = scale

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        return np.exp(-np.asarray(t) / check_positive(self.scale, "The weight's scale"))


class Gaussian(Weight):
    """φ(t) = exp(−t² / (2 scale²)).

    Parameters
    ----------
    scale : float, default=1.0
        A radius, in the data's unit.

    Examples
    --------
    >>> from sktda_rank.weights import Gaussian
    >>> Gaussian(2)([0, 2]).round(3)
    array([1.   , 0.607])
    """

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = scale

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        return np.exp(
            -0.5 * (np.asarray(t) / check_positive(self.scale, "The weight's scale")) ** 2
        )


class Cutoff(Weight):
    """φ(t) = 1 up to `width`, and 0 beyond.

    Parameters
    ----------
    width : float, default=1.0
        A radius, in the data's unit.

    Examples
    --------
    >>> from sktda_rank.weights import Cutoff
    >>> Cutoff(2)([0, 2, 3])
    array([1., 1., 0.])
    """

    def __init__(self, width: float = 1.0) -> None:
        self.width = width

    @property
    def support(self) -> float:
        """The lifetime beyond which φ is zero."""
        return check_positive(self.width, "The weight's width")

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        return (np.asarray(t) <= self.support).astype(np.float64)


class CallableWeight(Weight):
    """A user's function of arrays or of single numbers, checked at every evaluation."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, t: ArrayLike) -> FloatArray:
        """Evaluate φ at the lifetimes `t`."""
        t = np.asarray(t, dtype=np.float64)
        try:
            values = np.broadcast_to(np.asarray(self.function(t), dtype=np.float64), t.shape)
        except (TypeError, ValueError):
            values = np.vectorize(self.function, otypes=[np.float64])(t)
        bad = ~(np.isfinite(values) & (values >= 0))
        if bad.any():
            raise ValueError(
                f"The weight must be finite and non-negative, but it is {values[bad][0]:g} at "
                f"t = {t[bad][0]:g}."
            )
        return values


WeightLike = str | Callable[[Any], Any]
_SCALED = {"exponential": Exponential, "gaussian": Gaussian, "cutoff": Cutoff}


def as_weight(weight: WeightLike, typical_lifetime: float) -> Weight:
    """Resolve a name, a weight or a function. A name takes `typical_lifetime` as its scale."""
    if type(weight) in (Uniform, *_SCALED.values()):
        return clone(weight)
    if isinstance(weight, type):
        raise ValueError(f"weight must be an instance, such as {weight.__name__}(), not a class.")
    if callable(weight):
        return CallableWeight(weight)
    check_choice(weight, "A weight that is not a function", ("uniform", *_SCALED))
    return Uniform() if weight == "uniform" else _SCALED[weight](typical_lifetime)
