"""Distances from a fitted model that allow for the fit."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg

from sktda_rank._typing import FloatArray


def residual_distances(blocks: Iterable[FloatArray], summaries: FloatArray) -> FloatArray:
    """Measure how far each sample's rows are from what its summaries predict.

    A model fitted to a sample is closer to it than to the model's own draws, in all that the fit
    looked at. Taking the summaries behind the fit out of every row, by regression, puts the
    sample and the draws back on equal terms.

    Parameters
    ----------
    blocks : iterable of ndarray of shape (n, n_cells)
        The columns of each homology dimension. Row 0 is the sample, and the rest are draws.
    summaries : ndarray of shape (n, n_summaries)

    Returns
    -------
    ndarray of shape (n, n_blocks)
        Squared distances, each column with a mean of 1, or all 0 if nothing varies.
    """
    # A sample unlike every draw would otherwise pull the regression through itself.
    summaries = summaries.clip(summaries[1:].min(axis=0), summaries[1:].max(axis=0))
    basis = linalg.orth(np.c_[np.ones(len(summaries)), summaries - summaries[0]])
    freedom = (1 - (basis**2).sum(axis=1)).clip(1e-9)
    columns = []
    for block in blocks:
        squares = ((block - basis @ (basis.T @ block)) ** 2).sum(axis=1)
        varies = squares.sum() > 1e-18 * (block**2).sum()
        squares /= freedom
        columns.append(squares / squares.mean() if varies else np.zeros(len(block)))
    return np.transpose(columns)
