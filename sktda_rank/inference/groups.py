"""A permutation test of whether groups of samples have different rank functions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from sktda_rank._checks import check_count, each_sample
from sktda_rank._typing import FloatArray, Seed
from sktda_rank.conversion import as_diagrams
from sktda_rank.geometry import PointPattern, as_patterns
from sktda_rank.inference.anova import Variation, permutation_anova
from sktda_rank.inference.exchange import (
    class_means,
    design_of,
    encode,
    matched_counts,
    thinned,
)
from sktda_rank.persistence.alpha import AlphaPersistence
from sktda_rank.rank.function import RankFunction
from sktda_rank.rank.vectorizer import RankFunctionVectorizer


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """The result of `compare_groups`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that the labels are exchangeable.
    effect_size : float
        The share of the rank functions' variance that lies between the groups.
    means : dict from label to RankFunction
        Each group's mean.
    explained : RankFunction
        The share of the variance that lies between the groups, cell by cell.
    local_pvalues : RankFunction
        A p-value for each cell, corrected for looking at all cells of all dimensions.
    mean_counts : dict from label to float, or None
        The mean number of points that were compared, if the diagrams know it.
    permuted : {"samples", "whole blocks", "samples within blocks"}
        What traded labels.
    counts_matched : bool
        Whether the effect of the counts was removed.

    Examples
    --------
    >>> from sktda_rank import Diagram, compare_groups
    >>> diagrams = [Diagram({1: [[1, death]]}) for death in (2, 2, 2, 3, 3, 3)]
    >>> result = compare_groups(diagrams, list("aaabbb"), random_state=0)
    >>> round(result.means["b"].evaluate(1, 1.5, 2.5), 6)
    1.0
    """

    pvalue: float
    effect_size: float
    means: Mapping[Any, RankFunction]
    explained: RankFunction
    local_pvalues: RankFunction
    mean_counts: Mapping[Any, float] | None
    permuted: str
    counts_matched: bool

    def __repr__(self) -> str:
        lines = [
            f"{len(self.means)} groups explain {self.effect_size:.1%} of the variance: "
            f"p = {self.pvalue:.3g}, from permuting {self.permuted}."
        ]
        if self.mean_counts is not None:
            counts = ", ".join(f"{label} {count:.4g}" for label, count in self.mean_counts.items())
            lines.append(f"Mean counts{' after thinning' * self.counts_matched}: {counts}.")
            if not self.counts_matched and len(set(self.mean_counts.values())) > 1:
                lines.append("Counts alone can make groups differ; match_counts=True removes that.")
        return "\n".join(lines)


def compare_groups(
    diagrams: Any,
    labels: Any,
    *,
    blocks: Any = None,
    match_counts: bool = False,
    n_thinnings: int = 1,
    persistence: Any = None,
    vectorizer: RankFunctionVectorizer | None = None,
    n_permutations: int = 999,
    random_state: Seed = None,
) -> GroupComparison:
    """Test whether groups differ in their rank functions, by permuting the labels.

    The hypothesis is that all groups come from one distribution. Denser patterns have their bars
    at smaller radii, so groups that differ only in their counts do differ, unless `match_counts`
    is set.

    Parameters
    ----------
    diagrams : sequence of Diagram or of PointPattern
        The samples. With `match_counts` or `persistence`, plain arrays are samples too.
    labels : sequence
        The group of each sample.
    blocks : sequence, optional
        The subject, site or batch of each sample. If every block lies in one group, blocks are
        averaged and trade labels whole. Otherwise samples trade labels within their block.
    match_counts : bool, default=False
        Compare the arrangement of the points, whatever their number: patterns are thinned at
        random to the intensity of those that they trade labels with. This needs the patterns.
    n_thinnings : int, default=1
        With `match_counts`, average each rank function over this many thinnings. One gives an
        exact test for Poisson patterns. More give a stronger test that depends less on the seed,
        but rejects somewhat too often. The local p-values always come from one.
    persistence : transformer, optional
        Turns the samples into diagrams. By default `AlphaPersistence`.
    vectorizer : RankFunctionVectorizer, optional
        Sets the dimensions, the weight and the grid. A copy is fitted, without the labels.
    n_permutations : int, default=999
        The number of random permutations.
    random_state : int or Generator, optional
        The seed of the permutations and the thinning.

    Returns
    -------
    GroupComparison

    Examples
    --------
    >>> from sktda_rank import compare_groups, simulate
    >>> random = [simulate.binomial(60, random_state=seed) for seed in range(12)]
    >>> regular = [simulate.strauss(60, 0.08, 0.1, random_state=seed) for seed in range(12)]
    >>> compare_groups(random + regular, [0] * 12 + [1] * 12, random_state=0).pvalue
    0.001
    """
    check_count(n_permutations, "n_permutations")
    rng = np.random.default_rng(random_state)
    samples = list(each_sample(diagrams, "diagram"))
    names, groups = encode(labels, "labels", len(samples))
    if len(names) < 2:
        raise ValueError(f"There is a single group, {names[0]!r}. A comparison needs two or more.")
    design = design_of(groups, None if blocks is None else encode(blocks, "blocks", len(groups))[1])
    if len(design.groups) == len(names):
        raise ValueError(
            "Every group has only one sample or block, so nothing shows how much a group varies."
        )
    n_rounds = check_count(n_thinnings, "n_thinnings") if match_counts else 1
    if match_counts:
        patterns = _patterns(samples, persistence)
        targets, design = matched_counts(patterns, design)
        pairs = list(zip(patterns, targets, strict=True))
        samples = [thinned(pattern, count, rng) for pattern, count in pairs * n_rounds]
    if persistence is not None or isinstance(samples[0], PointPattern):
        step = AlphaPersistence() if persistence is None else persistence
        samples = list(step.transform(samples))
    samples = list(as_diagrams(samples))
    vectorizer = RankFunctionVectorizer() if vectorizer is None else clone(vectorizer)
    all_rows = vectorizer.fit_transform(samples)

    def analyse(rows: FloatArray) -> Variation:
        by_dimension = list(vectorizer.split(rows).values()) if vectorizer.balance else [rows]
        return permutation_anova(by_dimension, design, n_permutations, rng)

    rows = class_means(all_rows, np.tile(design.units, n_rounds))
    variation = local = analyse(rows)
    if n_rounds > 1:
        # Averaging fills the rare cells of thinned patterns only, which a single cell would betray.
        local = analyse(class_means(all_rows[: len(groups)], design.units))
    counts = np.array([[diagram.n_points] for diagram in samples], dtype=np.float64)
    mean_counts = class_means(counts, np.tile(groups, n_rounds))[:, 0].tolist()
    means = vectorizer.inverse_transform(class_means(rows, design.groups))
    return GroupComparison(
        pvalue=variation.pvalue,
        effect_size=variation.share,
        means=dict(zip(names, means, strict=True)),
        explained=_on_grids(variation.local_shares, vectorizer),
        local_pvalues=_on_grids(local.local_pvalues, vectorizer),
        mean_counts=None if np.isnan(counts).any() else dict(zip(names, mean_counts, strict=True)),
        permuted=design.description,
        counts_matched=bool(match_counts),
    )


def _patterns(samples: list[Any], persistence: Any) -> list[PointPattern]:
    if any(hasattr(sample, "bars") for sample in samples):
        raise ValueError("match_counts thins the points, so pass the patterns, not their diagrams.")
    return as_patterns(samples, getattr(persistence, "window", None))


def _on_grids(cells: FloatArray, vectorizer: RankFunctionVectorizer) -> RankFunction:
    masses = vectorizer.masses_
    values = {k: np.ma.masked_array(b, masses[k] == 0) for k, b in vectorizer.split(cells).items()}
    return RankFunction(vectorizer.grids_, values)
