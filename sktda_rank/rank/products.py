"""Inner products of rank functions, as sums over pairs of bars.

⟨β_D, β_E⟩ = Σ G(min(d, d′) − max(b, b′)) over the bars (b, d) of D and (b′, d′) of E that
overlap, where G is `Weight.overlap`.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sktda_rank._parallel import in_batches, map_batches
from sktda_rank._typing import FloatArray
from sktda_rank.weights import Overlap

MAX_PAIRS = 10**12
# A block of pairs stays in the processor's cache.
_BLOCK_ROWS, _BLOCK_PAIRS = 32, 2**14
_BARS_PER_TASK = 512


def inner_products(
    left: Sequence[FloatArray],
    right: Sequence[FloatArray] | None,
    overlap: Overlap,
    n_jobs: int | None = None,
) -> FloatArray:
    """Give the product of each set of finite bars in `left` with each in `right`, or in `left`."""
    others = left if right is None else right
    births, deaths = np.ascontiguousarray(np.concatenate(others).T)
    counts = [len(bars) for bars in others]
    owners, starts = np.repeat(np.arange(len(others)), counts), np.cumsum([0, *counts])
    all_births = np.concatenate([births, *(bars[:, 0] for bars in left)])
    born_together = bool((all_births == all_births[:1]).all())
    n_pairs = len(births) * sum(map(len, left))
    if not born_together and n_pairs > MAX_PAIRS:
        raise ValueError(
            f"These diagrams have {n_pairs:.2g} pairs of bars; the limit is {MAX_PAIRS:.0g}. "
            "RankFunctionVectorizer gives the same distances on a grid, in linear time."
        )
    against = partial(_nested if born_together else _crossing, overlap=overlap)

    def rows(indices: list[int]) -> FloatArray:
        products = np.zeros((len(indices), len(others)))
        for row, index in zip(products, indices, strict=True):
            rest = slice(starts[index] if right is None else 0, None)
            sums = against(left[index], births[rest], deaths[rest])
            row[:] = np.bincount(owners[rest], sums, len(others))
        return products

    batches = in_batches(range(len(left)), lambda index: len(left[index]), _BARS_PER_TASK)
    products = np.concatenate(list(map_batches(rows, batches, n_jobs=n_jobs)))
    return products + np.triu(products, 1).T if right is None else products


def _crossing(
    bars: FloatArray, births: FloatArray, deaths: FloatArray, overlap: Overlap
) -> FloatArray:
    """Give the product of `bars` with each single other bar."""
    sums, bars = np.zeros(len(births)), bars[np.argsort(bars[:, 0])]
    for first in range(0, len(bars), _BLOCK_ROWS):
        born, dead = bars[first : first + _BLOCK_ROWS].T[:, :, None]
        # Bars born at about the same time miss most of the same others.
        met = np.flatnonzero((births < dead.max()) & (deaths > born[0]))
        width = _BLOCK_PAIRS // len(born)
        for start in range(0, len(met), width):
            block = met[start : start + width]
            lengths = np.minimum(dead, deaths[block]) - np.maximum(born, births[block])
            sums[block] += overlap(np.maximum(lengths, 0, out=lengths)).sum(axis=0)
    return sums


def _nested(
    bars: FloatArray, births: FloatArray, deaths: FloatArray, overlap: Overlap
) -> FloatArray:
    """Do the same for bars with one birth, as in H0, where two overlap by the shorter's length."""
    own, others = np.sort(bars[:, 1] - bars[:, 0]), deaths - births
    n_shorter = np.searchsorted(own, others)
    return np.r_[0, np.cumsum(overlap(own))][n_shorter] + (len(own) - n_shorter) * overlap(others)
