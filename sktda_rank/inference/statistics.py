"""Test statistics, and the one of Robins and Turner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.diagram import Diagram
from sktda_rank.rank.vectorizer import RankFunctionVectorizer

Persistence = Callable[[Sequence[Any]], Sequence[Diagram]]

_FEATURES = {0: "components", 1: "loops", 2: "cavities"}


class Finding(NamedTuple):
    """One way in which a sample departs from the null."""

    part: str
    """The part of the statistic that shows it."""
    direction: str
    """Words to quote, such as "more regular", "more clustered", "a void" or "a trend"."""
    radii: tuple[float, float] | None
    """Where in the filtration it shows; None for a trend."""


class Statistic(ABC):
    """Numbers that grow as a sample departs from the null, one for each of its `parts`.

    The test rejects on the `deciding` parts. `vectorizer` is already fitted.
    """

    parts: tuple[str, ...]
    deciding: tuple[str, ...]

    def __init__(self, persistence: Persistence, vectorizer: RankFunctionVectorizer) -> None:
        self.persistence, self.vectorizer = persistence, vectorizer
        self.blocks, start = {}, 0
        for k, grid in vectorizer.grids_.items():
            self.blocks[k] = slice(start, start + grid.n_cells)
            start += grid.n_cells

    def rank_rows(self, samples: Sequence[Any]) -> FloatArray:
        """Give the rank function of each sample as a row."""
        return self.vectorizer.transform(self.persistence(samples))

    def measure(self, samples: Sequence[Any]) -> FloatArray:
        """Give all that is measured on each sample as a row, which starts with `rank_rows`."""
        return self.rank_rows(samples)

    def learn(self, reference: FloatArray) -> None:
        """Take what is typical from the measurements of a sample of the null."""
        self.mean = reference.mean(axis=0)

    @abstractmethod
    def evaluate(self, measured: FloatArray) -> FloatArray:
        """Give a column for each part."""

    @abstractmethod
    def findings(self, measured: FloatArray, thresholds: dict[str, float]) -> list[Finding]:
        """Say why one row of measurements was rejected, the main reason first."""

    def score(self, samples: Sequence[Any]) -> FloatArray:
        """Measure and evaluate samples."""
        return self.evaluate(self.measure(samples))

    def squared_distance(self, measured: FloatArray, k: int) -> FloatArray:
        """Give the squared distance of each rank function of dimension `k` from the null mean."""
        block = self.blocks[k]
        return ((measured[:, block] - self.mean[block]) ** 2).sum(axis=1)

    def rank_finding(self, measured: FloatArray, k: int) -> Finding:
        """Describe the cells where one rank function is furthest from the null mean."""
        grid, excess = self.vectorizer.grids_[k], (measured - self.mean)[self.blocks[k]]
        peak = excess[np.abs(excess).argmax()]
        first, last = (cells[excess * peak >= peak**2 / 2] for cells in grid.cells)
        low = grid.edges[(last if grid.is_curve else first).min()]
        direction = f"{'more' if peak > 0 else 'fewer'} {_FEATURES.get(k, 'features')}"
        return Finding(f"H{k}", direction, (float(low), float(grid.edges[last.max() + 1])))


class DistanceStatistic(Statistic):
    """The squared distance to the null's mean rank function, in each dimension on its own."""

    def __init__(self, persistence: Persistence, vectorizer: RankFunctionVectorizer) -> None:
        super().__init__(persistence, vectorizer)
        self.parts = self.deciding = tuple(f"H{k}" for k in self.blocks)

    def evaluate(self, measured: FloatArray) -> FloatArray:
        """Give a column for each dimension."""
        return np.column_stack([self.squared_distance(measured, k) for k in self.blocks])

    def findings(self, measured: FloatArray, thresholds: dict[str, float]) -> list[Finding]:
        """Describe each dimension that is past its threshold."""
        values = dict(zip(self.blocks, self.evaluate(measured[None])[0], strict=True))
        past = [k for k in values if values[k] > thresholds[f"H{k}"]]
        past.sort(key=lambda k: thresholds[f"H{k}"] / values[k])
        return [self.rank_finding(measured, k) for k in past]
