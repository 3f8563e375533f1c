"""The outcome of one test."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.inference.calibration import Calibration, Null
from sktda_rank.inference.envelopes import Envelope, extreme_rank_length
from sktda_rank.inference.multiple import is_significant
from sktda_rank.inference.statistics import Finding
from sktda_rank.rank.function import RankFunction


@dataclass(frozen=True)
class Case:
    """An observed sample, put in the frame of the null that it is compared with."""

    sample: Any
    null: Null
    unit: float = 1.0  # the data's length for a length of 1 in that frame
    n_points: int | None = None
    n_duplicates: int = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class RankTestResult:
    """What a test found for one sample.

    Attributes
    ----------
    pvalue : float
        (1 + k) / (1 + N), where k of the N simulations are at least as extreme.
    flagged : bool
        Whether ``pvalue <= alpha``.
    alpha : float
        The test's level.
    statistics, part_pvalues : dict from str to float
        The value of each part of the statistic, and the p-value it would have on its own.
    thresholds : dict from str to float
        The value above which each deciding part rejects.
    findings : tuple of Finding
        For a flagged sample: which parts rejected, in which direction, and at what radii.
    n_points, n_duplicates : int
        The pattern's points, and how many of them repeat an earlier one.
    notes : tuple of str
        What the test assumed or noticed.

    Examples
    --------
    >>> from sktda_rank import RankCSRTest, simulate
    >>> patterns = [simulate.strauss(100, 0.05, 0.1, random_state=0)]
    >>> (result,) = RankCSRTest(random_state=0).fit(patterns).test(patterns)
    >>> result.pvalue, result.findings[0].direction
    (0.001, 'more regular')
    """

    pvalue: float
    flagged: bool
    alpha: float
    statistics: dict[str, float]
    part_pvalues: dict[str, float]
    thresholds: dict[str, float]
    findings: tuple[Finding, ...]
    n_points: int | None
    n_duplicates: int
    notes: tuple[str, ...]
    _calibration: Calibration = field(compare=False)
    _measured: FloatArray = field(compare=False)
    _unit: float = field(compare=False)

    @classmethod
    def judge(
        cls, case: Case, measured: FloatArray, calibration: Calibration, alpha: float
    ) -> "RankTestResult":
        """Compare one sample's measurements with its calibration."""
        statistic, thresholds = calibration.statistic, calibration.thresholds(alpha)
        values = statistic.evaluate(measured[None])[0].tolist()
        statistics = dict(zip(statistic.parts, values, strict=True))
        pvalues = {part: calibration.pvalue(part, value) for part, value in statistics.items()}
        pvalue = min(1.0, len(thresholds) * min(pvalues[part] for part in thresholds))
        flagged = is_significant(pvalue, alpha)
        findings = tuple(
            Finding(part, direction, radii and (radii[0] * case.unit, radii[1] * case.unit))
            for part, direction, radii in (
                statistic.findings(measured, thresholds) if flagged else ()
            )
        )
        return cls(
            *(pvalue, flagged, alpha, statistics, pvalues, thresholds, findings),
            *(case.n_points, case.n_duplicates, case.notes, calibration, measured, case.unit),
        )

    @property
    def explanation(self) -> str:
        """The findings and the notes, in sentences."""
        verdict = "No departure from the null model was found"
        if self.flagged:
            verdict = "Against the null model: " + "; ".join(map(_phrase, self.findings))
        return " ".join([f"{verdict}.", *self.notes])

    @property
    def null_statistics(self) -> dict[str, FloatArray]:
        """Each part's values on the simulations, sorted."""
        return {part: values.copy() for part, values in self._calibration.values.items()}

    @cached_property
    def envelope(self) -> Envelope:
        """The global envelope. The first one of a calibration repeats its simulations."""
        simulated = self._calibration.rank_rows
        observed = self._measured[: simulated.shape[1]]
        pvalue, rows = extreme_rank_length(observed, simulated, self.alpha)
        vectorizer = self._calibration.statistic.vectorizer
        functions = vectorizer.inverse_transform(np.vstack([rows, simulated.mean(axis=0)]))
        grids = {k: replace(g, edges=g.edges * self._unit) for k, g in vectorizer.grids_.items()}
        observed_, lower, upper, mean = (RankFunction(grids, f.values, f.per) for f in functions)
        return Envelope(observed_, lower, upper, mean, pvalue)

    def __repr__(self) -> str:
        parts = ", ".join(
            f"{part}={value:.3g} (p={self.part_pvalues[part]:.3g})"
            for part, value in self.statistics.items()
        )
        head = f"RankTestResult(pvalue={self.pvalue:.3g}, flagged={self.flagged})"
        return f"{head}\n  {self.explanation}\n  {parts}"


def _phrase(finding: Finding) -> str:
    if finding.radii is None:
        return f"{finding.direction} in intensity"
    low, high = (f"{radius:.3g}" for radius in finding.radii)
    where = f"radius {low}" if low == high else f"radii {low} to {high}"
    return f"{finding.direction} at {where} ({finding.part})"
