"""The level of a test, and its correction for testing many samples at once."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control

from sktda_rank._checks import as_floats, check_choice
from sktda_rank._typing import FloatArray


def adjust_pvalues(pvalues: ArrayLike, method: str = "holm") -> FloatArray:
    """Adjust p-values for the number of tests.

    Parameters
    ----------
    pvalues : array-like of shape (n_tests,)
        One p-value for each test.
    method : {"holm", "bh"}, default="holm"
        Holm's method bounds the chance of any false alarm. Benjamini and Hochberg's bounds the
        expected share of false alarms among the flagged.

    Returns
    -------
    ndarray of shape (n_tests,)
        Compare these with alpha.

    Examples
    --------
    >>> from sktda_rank import adjust_pvalues
    >>> adjust_pvalues([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    check_choice(method, "The correction", ("holm", "bh"))
    raw = as_floats(pvalues, "pvalues")
    if raw.ndim != 1 or not ((raw >= 0) & (raw <= 1)).all():
        raise ValueError("pvalues must be a flat sequence of numbers from 0 to 1.")
    if method == "bh":
        return np.array(false_discovery_control(raw), ndmin=1)
    order, adjusted = np.argsort(raw), np.empty(len(raw))
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1)


def is_significant(pvalues: Any, alpha: float) -> Any:
    """Tell whether p ≤ alpha, where rounding must not undo a p-value that equals it."""
    return pvalues <= alpha * (1 + 1e-12)


def least_simulations(alpha: float, n_tests: int) -> int:
    """Give the fewest simulations with which one of `n_tests` that share `alpha` can reject."""
    return ceil(n_tests / alpha - 1e-9) - 1
