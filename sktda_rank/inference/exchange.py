"""Which samples may trade labels in a permutation test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.geometry import PointPattern


@dataclass(frozen=True, eq=False)
class Design:
    """Samples form units, each unit has a group, and units trade groups within their stratum."""

    units: IndexArray
    """The unit of each sample."""
    groups: IndexArray
    """The group of each unit."""
    strata: IndexArray
    """The stratum of each unit."""
    description: str
    weights: FloatArray | None = None
    """How much each stratum counts, if not all equally."""

    def shuffles(self, count: int, rng: np.random.Generator) -> IndexArray:
        """Draw `count` assignments of groups to the units, one a row."""
        order = np.argsort(self.strata + rng.random((count, len(self.groups))), axis=1)
        shuffled = np.empty_like(order)
        shuffled[:, np.argsort(self.strata)] = self.groups[order]
        return shuffled


def encode(values: Any, name: str, n_samples: int) -> tuple[list[Any], IndexArray]:
    """Give the distinct values in order of appearance, and each sample's place among them."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    if len(listed) != n_samples:
        raise ValueError(f"{name} must hold one value for each of the {n_samples} samples.")
    codes: dict[Any, int] = {}
    for index, value in enumerate(listed):
        try:
            codes.setdefault(value, len(codes))
            known = value is not None and bool(value == value)
        except TypeError:
            known = False
        if not known:
            raise ValueError(f"{name} has no usable value for sample {index}: {value!r}.")
    distinct = [value.item() if isinstance(value, np.generic) else value for value in codes]
    return distinct, np.array([codes[value] for value in listed])


def design_of(groups: IndexArray, blocks: IndexArray | None) -> Design:
    """Shuffle whole blocks if each lies in one group, and otherwise shuffle within the blocks."""
    samples = np.arange(len(groups))
    if blocks is None:
        return Design(samples, groups, np.zeros_like(groups), "samples")
    block_groups = groups[np.unique(blocks, return_index=True)[1]]
    if np.array_equal(block_groups[blocks], groups):
        return Design(blocks, block_groups, np.zeros_like(block_groups), "whole blocks")
    return Design(samples, groups, blocks, "samples within blocks")


def matched_counts(patterns: Sequence[PointPattern], design: Design) -> tuple[IndexArray, Design]:
    """Find the counts that give equal intensities to the patterns that may trade labels."""
    windows = [pattern.window for pattern in patterns]
    if len({window is None for window in windows}) > 1:
        raise ValueError("To match counts, either every pattern has a window or none has.")
    volumes = np.array([1.0 if window is None else window.volume for window in windows])
    intensities = np.array([pattern.n_points for pattern in patterns]) / volumes
    if not design.strata.any():
        strata = _strata_by_rank(_lowest(intensities, design.units), design.groups)
        design = replace(design, strata=strata)
    sample_strata = design.strata[design.units]
    counts = np.round(_lowest(intensities, sample_strata)[sample_strata] * volumes).astype(int)
    return counts, replace(design, weights=class_means(counts[:, None], sample_strata)[:, 0])


def thinned(pattern: PointPattern, count: int, rng: np.random.Generator) -> PointPattern:
    """Keep `count` of the points, at random."""
    kept = rng.choice(pattern.n_points, count, replace=False)
    radii = None if pattern.radii is None else pattern.radii[kept]
    return PointPattern(pattern.points[kept], pattern.window, radii)


def class_means(rows: FloatArray, classes: IndexArray) -> FloatArray:
    """Average the rows of each class. Classes are numbered from 0, and none is empty."""
    sizes = np.bincount(classes)
    starts = np.cumsum(sizes) - sizes
    return np.add.reduceat(rows[np.argsort(classes, kind="stable")], starts) / sizes[:, None]


def _lowest(values: FloatArray, classes: IndexArray) -> FloatArray:
    lowest = np.full(classes.max() + 1, np.inf)
    np.minimum.at(lowest, classes, values)
    return lowest


def _strata_by_rank(values: FloatArray, groups: IndexArray) -> IndexArray:
    """Put the sparsest of every group together, then the next, so that few points are lost.

    Each stratum gets two or more units of every group: with fewer there is too little to shuffle.
    """
    sizes = np.bincount(groups)
    n_strata = max(1, sizes.min() // 2)
    order = np.lexsort((values, groups))
    strata = np.empty_like(groups)
    strata[order] = np.concatenate([np.arange(size) * n_strata // size for size in sizes])
    return strata
