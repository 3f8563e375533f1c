"""The distance of an image's rank functions from those of a null that may be fitted to it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.inference.statistics import Finding, Persistence, Statistic
from sktda_rank.rank.vectorizer import RankFunctionVectorizer


class FieldStatistic(Statistic):
    """Each dimension's squared distance from the expected rank function, and their sum.

    A null fitted to an image matches its `summaries` better than those of the null's own draws,
    which would make the test conservative. So the expectation is a regression on the summaries,
    and only what they leave unexplained counts. This also cancels small errors of the fit.
    """

    deciding = ("combined",)

    def __init__(
        self,
        persistence: Persistence,
        vectorizer: RankFunctionVectorizer,
        summaries: Callable[[Sequence[Any]], FloatArray] | None,
    ) -> None:
        super().__init__(persistence, vectorizer)
        self.summaries = summaries
        self.parts = (*self.deciding, *(f"H{k}" for k in self.blocks))
        self.n_cells = max(block.stop for block in self.blocks.values())

    def measure(self, samples: Sequence[Any]) -> FloatArray:
        """Give each image's rank functions, and then its summaries."""
        rows = self.rank_rows(samples)
        return rows if self.summaries is None else np.c_[rows, self.summaries(samples)]

    def learn(self, reference: FloatArray) -> None:
        """Regress the rank functions on the summaries, and find each dimension's usual distance."""
        super().learn(reference)
        rows, summaries = self._deviations(reference)
        inverse = np.linalg.pinv(summaries, rtol=1e-9)
        self.slopes, self.precision = inverse @ rows, inverse @ inverse.T
        usual = self._distances(reference).mean(axis=0)
        # A dimension that the null never varies in still counts when the image differs there.
        self.usual = usual.clip(1e-3 * usual.max() or 1.0)

    def evaluate(self, measured: FloatArray) -> FloatArray:
        """Give the sum, and then each dimension's distance in multiples of its usual one."""
        parts = self._distances(measured) / self.usual
        return np.c_[parts.sum(axis=1), parts]

    def findings(self, measured: FloatArray, thresholds: dict[str, float]) -> list[Finding]:
        """Describe each dimension that holds at least an even share of the threshold."""
        parts = dict(zip(self.blocks, self.evaluate(measured[None])[0, 1:], strict=True))
        past = [k for k in parts if parts[k] * len(parts) >= thresholds["combined"]]
        adjusted = self.mean.copy()
        adjusted[: self.n_cells] += self._residuals(measured[None])[0]
        return [self.rank_finding(adjusted, k) for k in sorted(past, key=lambda k: -parts[k])]

    def _deviations(self, measured: FloatArray) -> list[FloatArray]:
        return np.split(measured - self.mean, [self.n_cells], axis=1)

    def _residuals(self, measured: FloatArray) -> FloatArray:
        rows, summaries = self._deviations(measured)
        # The regression's own error grows away from its centre, where the image lies.
        leverages = (summaries @ self.precision * summaries).sum(axis=1, keepdims=True)
        return (rows - summaries @ self.slopes) / np.sqrt(1 + leverages)

    def _distances(self, measured: FloatArray) -> FloatArray:
        squares = self._residuals(measured) ** 2
        return np.column_stack([squares[:, block].sum(axis=1) for block in self.blocks.values()])
