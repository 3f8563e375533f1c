"""Rank functions kept as their bars, with the rules for infinite ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sktda_rank._typing import BoolArray, FloatArray
from sktda_rank.diagram import Diagram
from sktda_rank.rank.placement import check_ranges
from sktda_rank.rank.products import inner_products
from sktda_rank.rank.samples import bars_of, check_present, divisors
from sktda_rank.weights import Overlap, Weight

MAX_ENTRIES = 2**27  # 1 GiB a matrix
_CLIP_ADVICE = "Pass a grid_range=(low, high), which clips the bars."


def clipping_ranges(grid_range: Any, dimensions: Sequence[int]) -> dict[int, FloatArray | None]:
    """Give each dimension the (low, high) to which its bars are clipped, if any."""
    return dict.fromkeys(dimensions) if grid_range is None else check_ranges(grid_range, dimensions)


class ExactFunctions:
    """The rank functions of some diagrams and of a reference set, in one homology dimension.

    Infinite bars are cut at the last finite event. Their products then lack a constant, which
    cancels in every finite distance.
    """

    def __init__(
        self,
        diagrams: Sequence[Diagram],
        reference: Sequence[Diagram] | None,
        k: int,
        weight: Weight,
        limits: FloatArray | None,
        normalize: str | None,
    ) -> None:
        self.k, self.symmetric = k, reference is None
        self.left = slice(len(diagrams))
        self.right = self.left if reference is None else slice(len(diagrams), None)
        if len(diagrams) * len(reference or diagrams) > MAX_ENTRIES:
            raise ValueError(
                f"A matrix of {len(diagrams)} by {len(reference or diagrams)} is too large for "
                f"memory; the limit is {MAX_ENTRIES:,} entries. Use RankFunctionVectorizer."
            )
        self.sizes = np.r_[divisors(diagrams, normalize), divisors(reference or [], normalize)]
        check_present([*diagrams, *(reference or [])], [k])
        bar_sets = [*bars_of(diagrams, k), *bars_of(reference or [], k)]
        if limits is not None:
            bar_sets = [np.clip(bars, limits[0], limits[1]) for bars in bar_sets]
        events = np.concatenate(bar_sets).ravel()
        events = events[np.isfinite(events)]
        first, last = (events.min(), events.max()) if len(events) else (0.0, 0.0)
        longest = float(last - first) or 1.0
        cut = [np.minimum(bars, last) for bars in bar_sets]
        endless = [part[np.isinf(bars[:, 1])] for part, bars in zip(cut, bar_sets, strict=True)]
        self.n_endless = np.array([len(bars) for bars in endless]) / self.sizes

        overlap = weight.overlap(longest)
        self.terms: list[tuple[list[FloatArray], Overlap]] = [(cut, overlap)]
        if self.n_endless.any():
            total = weight.total(longest)
            if np.isinf(total):
                self._check_cancelling(endless)
            else:
                # Two infinite bars give −max(b, b′) ∫φ in place of the product of their stumps.
                self.terms.append((endless, lambda length: total * length - overlap(length)))

    def squared_distances(self, n_jobs: int | None) -> FloatArray:
        """Give the squared distance from each diagram to each of the reference set."""
        products = self._products(self.left, None if self.symmetric else self.right, n_jobs)
        if self.symmetric:
            norms = np.diag(products)
        else:
            alone = (slice(index, index + 1) for index in range(len(self.sizes)))
            norms = np.array([self._products(one, None, None).item() for one in alone])
        sums = norms[self.left, None] + norms[self.right]
        squares = sums - 2 * products
        squares[squares < 1e-14 * sums] = 0  # only rounding
        return np.where(self._comparable(), squares, np.inf)

    def check_finite(self) -> None:
        """Refuse functions that are infinitely far apart."""
        apart = np.argwhere(~self._comparable())
        if len(apart):
            raise ValueError(
                f"Diagram {apart[0, 0]} is infinitely far from training diagram {apart[0, 1]}: "
                f"their numbers of infinite H{self.k} bars differ, after normalising. "
                + _CLIP_ADVICE
            )

    def _products(self, left: slice, right: slice | None, n_jobs: int | None) -> FloatArray:
        products = sum(
            inner_products(bars[left], None if right is None else bars[right], overlap, n_jobs)
            for bars, overlap in self.terms
        )
        return products / np.outer(self.sizes[left], self.sizes[right or left])

    def _comparable(self) -> BoolArray:
        counts = self.n_endless
        return np.isclose(counts[self.left, None], counts[self.right], rtol=1e-12, atol=0)

    def _check_cancelling(self, endless: list[FloatArray]) -> None:
        """Refuse equally many infinite bars with other births, which this weight cannot cancel."""
        seen: dict[float, tuple[bytes, bytes]] = {}
        for index, bars in enumerate(endless):
            births, counts = np.unique(bars[:, 0] + 0.0, return_counts=True)
            steps = births.tobytes(), (counts / len(bars)).tobytes()
            if seen.setdefault(np.float32(self.n_endless[index]).item(), steps) != steps:
                name = index if index < self.left.stop else f"{index - self.left.stop} of Y"
                raise ValueError(
                    f"The infinite H{self.k} bars of diagram {name} are born at other radii than "
                    "those of another diagram, so their distance diverges under this weight. "
                    f"{_CLIP_ADVICE} Or use a weight with a finite integral."
                )
