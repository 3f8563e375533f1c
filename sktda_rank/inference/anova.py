"""Analysis of variance by permutation, over all columns at once and in each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.inference.exchange import Design, class_means

_VALUES_PER_BATCH = 2**20
_ROUNDING = 1e-9


class Variation(NamedTuple):
    """The share of the variance that lies between groups, and its p-value: overall, by column."""

    share: float
    pvalue: float
    local_shares: FloatArray
    local_pvalues: FloatArray


def permutation_anova(
    blocks: Sequence[FloatArray], design: Design, n_permutations: int, rng: np.random.Generator
) -> Variation:
    """Compare the groups' mean rows. A column is judged against each shuffle's largest column.

    The rows come in blocks of columns, each of which counts equally.
    """
    deviations = np.hstack([_within_strata(block, design.strata) for block in blocks])
    if design.weights is not None:
        deviations *= np.sqrt(design.weights)[design.strata, None]
    between, expected = _sums_of_squares(deviations, design.groups[None])
    overall, by_column = _ratio(between.sum(), expected.sum()), _ratio(between, expected)[0]
    totals, largest = [np.atleast_1d(overall)], [by_column.max(keepdims=True)]
    batch = max(1, _VALUES_PER_BATCH // max(deviations.shape))
    for done in range(0, n_permutations, batch):
        shuffles = design.shuffles(min(batch, n_permutations - done), rng)
        found, by_chance = _sums_of_squares(deviations, shuffles)
        totals.append(_ratio(found.sum(axis=1), by_chance.sum(axis=1)))
        largest.append(_ratio(found, by_chance).max(axis=1))
    squares = (deviations**2).sum(axis=0)
    return Variation(
        share=float(_ratio(between.sum(), squares.sum())),
        pvalue=float(_share_reaching(np.concatenate(totals), overall)),
        local_shares=_ratio(between[0], squares),
        local_pvalues=_share_reaching(np.concatenate(largest), by_column),
    )


def _within_strata(rows: FloatArray, strata: IndexArray) -> FloatArray:
    deviations = rows - class_means(rows, strata)[strata]
    # Rounding must not pass for variation where all the samples agree.
    deviations[np.abs(deviations) <= _ROUNDING * np.abs(rows).max(axis=0)] = 0
    # Sparse strata are noisy. Equal spreads keep them from drowning the others.
    spreads = np.sqrt(class_means((deviations**2).sum(axis=1, keepdims=True), strata))
    return _ratio(deviations, spreads[strata])


def _sums_of_squares(deviations: FloatArray, labellings: IndexArray) -> FloatArray:
    """Give the sum of squares between groups, and what their own spreads lead one to expect.

    Judging one by the other keeps a small, noisy group from passing for a different one.
    """
    sums = np.zeros((2, len(labellings), deviations.shape[1]))
    for group, size in enumerate(np.bincount(labellings[0])):
        members = (labellings == group) / size
        sums[0] += size * (members @ deviations) ** 2
        sums[1] += (1 - size / len(deviations)) * (members @ deviations**2)
    return sums


def _ratio(numerator: Any, denominator: Any) -> Any:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _share_reaching(values: FloatArray, levels: Any) -> Any:
    """Give the share of `values` at or above each level, counting ties."""
    return (len(values) - np.searchsorted(np.sort(values), levels - _ROUNDING)) / len(values)
