"""A statistic's distribution under a null model, by simulation.

Three independent samples of the null are drawn. A pilot sets the grid, a reference sets the means,
and the third is scored exactly as an observed sample will be. So an observed sample that comes
from the null is exchangeable with the third, and its p-value is exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from sktda_rank._parallel import POINTS_PER_BATCH, map_batches
from sktda_rank._typing import FloatArray
from sktda_rank.inference.multiple import least_simulations
from sktda_rank.inference.statistics import Statistic

PILOT, REFERENCE, SIMULATIONS = range(3)

# Keeps these streams apart from those that a user spawns from the same seed.
_STREAM = 0x72616E6B
# Equal statistics may differ in their last digits, and a tie must count against rejecting.
_TIE = 1e-9


class Null(ABC):
    """A model to simulate. Equal models share a calibration, so subclasses are frozen."""

    @property
    @abstractmethod
    def sample_size(self) -> int:
        """The work in one sample, as a number of points."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Sequence[Any]:
        """Draw independent samples."""

    def batch(self, entropy: int, stage: int, numbers: range) -> Sequence[Any]:
        """Draw the same samples whichever worker asks for them, and whenever."""
        seed = np.random.SeedSequence(entropy, spawn_key=(_STREAM, stage, numbers.start))
        return self.draw(len(numbers), np.random.default_rng(seed))


@dataclass(frozen=True)
class Plan:
    """How much to simulate, and how."""

    entropy: int
    n_mean: int
    n_simulations: int
    n_jobs: int | None
    verbose: bool


class Calibration:
    """The values of a statistic's parts on samples from a null model."""

    def __init__(
        self, null: Null, make_statistic: Callable[[Sequence[Any]], Statistic], plan: Plan
    ) -> None:
        self.null, self.plan = null, plan
        n_pilot = min(max(3000 // null.sample_size, 3), 32)
        self.statistic = make_statistic(null.batch(plan.entropy, PILOT, range(n_pilot)))
        self.statistic.learn(self._simulate(self.statistic.measure, REFERENCE, plan.n_mean))
        scores = self._simulate(self.statistic.score, SIMULATIONS, plan.n_simulations)
        self.values = dict(zip(self.statistic.parts, np.sort(scores, axis=0).T, strict=True))

    def pvalue(self, part: str, value: float) -> float:
        """Give (1 + k) / (1 + N), where k of the N simulations reach the value."""
        values = self.values[part]
        n_reaching = len(values) - np.searchsorted(values, value - _TIE * abs(value))
        return float((1 + n_reaching) / (1 + len(values)))

    def thresholds(self, alpha: float) -> dict[str, float]:
        """Give the value above which each deciding part rejects. They share `alpha` equally."""
        deciding = self.statistic.deciding
        n_rejected = int(alpha / len(deciding) * (self.plan.n_simulations + 1) + 1e-9)
        if not n_rejected:
            raise ValueError(
                f"n_simulations={self.plan.n_simulations} can never reach alpha={alpha}, which "
                f"{len(deciding)} dimensions share. Use at least "
                f"{least_simulations(alpha, len(deciding))}."
            )
        return {part: float(self.values[part][-n_rejected]) for part in deciding}

    @cached_property
    def rank_rows(self) -> FloatArray:
        """The rank functions of the simulations, which are drawn again rather than kept."""
        return self._simulate(self.statistic.rank_rows, SIMULATIONS, self.plan.n_simulations)

    def _simulate(
        self, function: Callable[[Sequence[Any]], FloatArray], stage: int, count: int
    ) -> FloatArray:
        size = min(max(POINTS_PER_BATCH // self.null.sample_size, 1), 250)
        results = map_batches(
            partial(_on_batch, function, self.null, self.plan.entropy, stage),
            (range(start, min(start + size, count)) for start in range(0, count, size)),
            n_jobs=self.plan.n_jobs,
            verbose=self.plan.verbose,
            total=count,
            label="Null mean" if stage == REFERENCE else "Null distribution",
        )
        return np.concatenate(list(results))


def _on_batch(
    function: Callable[[Sequence[Any]], FloatArray],
    null: Null,
    entropy: int,
    stage: int,
    numbers: range,
) -> FloatArray:
    return function(null.batch(entropy, stage, numbers))
