"""What the Monte Carlo tests of patterns and of images share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sktda_rank._checks import check_choice, check_count, check_positive, object_array
from sktda_rank._parallel import in_batches
from sktda_rank._typing import BoolArray, FloatArray, ObjectArray, Seed
from sktda_rank.inference.calibration import Calibration, Null, Plan
from sktda_rank.inference.multiple import adjust_pvalues, is_significant, least_simulations
from sktda_rank.inference.results import Case, RankTestResult
from sktda_rank.inference.statistics import Statistic

MAX_SIMULATIONS = 1_000_000


class MonteCarloTest(BaseEstimator, ABC):
    """A test that compares each sample with simulations of the null model that suits it.

    A subclass stores the parameters named below, and supplies `_cases` and `_statistic`.
    """

    alpha: float
    n_mean: int
    n_simulations: int
    random_state: Seed
    n_jobs: int | None
    verbose: bool

    @abstractmethod
    def _cases(self, X: Any) -> Iterator[Case]:
        """Check the samples of `X`, and give each its null."""

    @abstractmethod
    def _statistic(self, null: Null, pilot: Sequence[Any]) -> Statistic:
        """Make the statistic, with a vectorizer fitted to a few samples of the null."""

    def _first_null(self, X: Any) -> Null:
        """Check all of `X`, and give the null that `fit` simulates."""
        nulls = dict.fromkeys(case.null for case in self._cases(X))
        return next(iter(nulls))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Simulate the null of the first sample. Others get theirs when tested. `y` is ignored."""
        if not check_positive(self.alpha, "alpha") < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {self.alpha}.")
        n_mean = check_count(self.n_mean, "n_mean", 2)
        n_simulations = check_count(self.n_simulations, "n_simulations")
        if max(n_mean, n_simulations) > MAX_SIMULATIONS:
            raise ValueError(f"n_mean and n_simulations are limited to {MAX_SIMULATIONS:,}.")
        self._check_reachable(n_simulations, 1)
        entropy = int(np.random.default_rng(self.random_state).integers(2**63))
        self._plan = Plan(entropy, n_mean, n_simulations, self.n_jobs, self.verbose)
        self._calibrations: dict[Null, Calibration] = {}
        thresholds = self._calibration(self._first_null(X)).thresholds(self.alpha)
        self.thresholds_ = {
            int(part[1:]) if part[1:].isdigit() else part: value
            for part, value in thresholds.items()
        }
        return self

    def test(self, X: Any) -> ObjectArray:
        """Give a `RankTestResult` for each sample, in a 1-D array."""
        check_is_fitted(self, "thresholds_")
        return object_array(self._results(X))

    def pvalues(self, X: Any, *, correction: str | None = None) -> FloatArray:
        """Give each sample's p-value, adjusted if `correction` is "holm" or "bh".

        Unadjusted, it depends only on the sample, the parameters and `random_state`.
        """
        check_is_fitted(self, "thresholds_")
        check_choice(correction, "correction", (None, "holm", "bh"))
        pvalues = np.array([result.pvalue for result in self._results(X)])
        if correction == "holm":
            self._check_reachable(self._plan.n_simulations, len(pvalues) * len(self.thresholds_))
        return pvalues if correction is None else adjust_pvalues(pvalues, correction)

    def predict(self, X: Any, *, correction: str | None = None) -> BoolArray:
        """Give True for each sample that is flagged; see `pvalues`."""
        return is_significant(self.pvalues(X, correction=correction), self.alpha)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "thresholds_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _results(self, X: Any) -> Iterator[RankTestResult]:
        for null, cases in groupby(self._cases(X), lambda case: case.null):
            calibration = self._calibration(null)
            for batch in in_batches(cases, lambda case: case.null.sample_size):
                rows = calibration.statistic.measure([case.sample for case in batch])
                for case, row in zip(batch, rows, strict=True):
                    yield RankTestResult.judge(case, row, calibration, self.alpha)

    def _calibration(self, null: Null) -> Calibration:
        if null not in self._calibrations:
            self._calibrations[null] = Calibration(null, partial(self._statistic, null), self._plan)
        return self._calibrations[null]

    def _check_reachable(self, n_simulations: int, n_tests: int) -> None:
        needed = least_simulations(self.alpha, n_tests)
        if n_simulations < needed:
            shared = f", shared by {n_tests} tests" if n_tests > 1 else ""
            raise ValueError(
                f"n_simulations={n_simulations} can never reach alpha={self.alpha}{shared}. Use at "
                f"least {needed}."
            )
