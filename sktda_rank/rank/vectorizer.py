"""Diagrams to rows whose Euclidean geometry is that of their rank functions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from sktda_rank._checks import check_choice, check_count, check_dimensions, object_array
from sktda_rank._parallel import in_batches
from sktda_rank._typing import FloatArray, ObjectArray
from sktda_rank.conversion import as_diagrams
from sktda_rank.diagram import Diagram
from sktda_rank.rank.function import RankFunction
from sktda_rank.rank.placement import check_ranges, fit_grid, typical_lifetime
from sktda_rank.rank.samples import (
    bars_of,
    bulk,
    check_present,
    divisors,
    known_size,
    present_dimensions,
)
from sktda_rank.weights import WeightLike, as_weight

MAX_RESOLUTION = 2048
MAX_VALUES = 2**29  # 4 GiB of rows
_VALUES_PER_BATCH = 2**17


class RankFunctionVectorizer(TransformerMixin, BaseEstimator):
    """Turn persistence diagrams into rank functions on a grid.

    A column is a cell's value times √(∫φ over the cell). With ``normalize=None`` and
    ``balance=False``, the distance between rows is therefore the metric of Robins and Turner,
    d² = ∫∫ (f − h)² φ(b − a) da db, up to the grid.

    Parameters
    ----------
    homology_dimensions : int or sequence of int, optional
        The dimensions to use, one block of columns each. By default, all in the diagrams.
    weight : str, Weight or callable, default="uniform"
        The function φ of the lifetime; see `sktda_rank.weights`. The names "exponential",
        "gaussian" and "cutoff" take the typical lifetime of the training bars as their scale.
    resolution : int, default=32
        Cells along each side. A dimension has resolution (resolution + 1) / 2 columns, but H0
        has `resolution` columns when all its bars are born at 0.
    grid_range : "auto", (low, high) or one pair for each dimension, default="auto"
        A given range is cut into equal cells. "auto" covers the training bars, except those of
        stray points, with narrower cells where births and deaths are dense.
    sampling : {"average", "point"}, default="average"
        Take each cell's exact average, which is continuous in the bars, or read its centre.
    normalize : {"auto", "points", "volume", None}, default="auto"
        What to divide the counts by. "auto" takes the first that all training diagrams know.
        When dividing, a torus's own infinite bars are left out, as they would measure only its
        size, and its largest void becomes a finite bar.
    balance : bool, default=True
        Scale each dimension's block to a total variance of 1 on the training set.

    Attributes
    ----------
    grids_ : dict from int to Grid
        The grid of each dimension.
    masses_ : dict from int to ndarray of shape (n_cells,)
        The integral of φ over each cell.
    scales_ : dict from int to float
        What each block is divided by; 1 without `balance`.
    weight_ : Weight
        The weight used.
    normalize_ : {"points", "volume", None}
        The normalisation used.

    Examples
    --------
    >>> from sktda_rank import AlphaPersistence, RankFunctionVectorizer, simulate
    >>> patterns = [simulate.binomial(50, random_state=seed) for seed in range(5)]
    >>> diagrams = AlphaPersistence().transform(patterns)
    >>> RankFunctionVectorizer().fit_transform(diagrams).shape
    (5, 560)
    """

    def __init__(
        self,
        homology_dimensions: int | Sequence[int] | None = None,
        *,
        weight: WeightLike = "uniform",
        resolution: int = 32,
        grid_range: Any = "auto",
        sampling: str = "average",
        normalize: str | None = "auto",
        balance: bool = True,
    ) -> None:
        self.homology_dimensions = homology_dimensions
        self.weight = weight
        self.resolution = resolution
        self.grid_range = grid_range
        self.sampling = sampling
        self.normalize = normalize
        self.balance = balance

    def fit(self, X: Any, y: Any = None) -> Self:
        """Place the grids and find the scales from a sequence of diagrams. `y` is ignored."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> FloatArray:
        """Fit to a sequence of diagrams, and return their rows. `y` is ignored."""
        check_choice(self.sampling, "sampling", ("average", "point"))
        check_choice(self.normalize, "normalize", ("auto", "points", "volume", None))
        if check_count(self.resolution, "resolution") > MAX_RESOLUTION:
            raise ValueError(
                f"resolution={self.resolution} makes a grid too large for memory; the limit is "
                f"{MAX_RESOLUTION}. For no grid at all, use rank_distances."
            )
        diagrams = list(as_diagrams(X))
        self.normalize_ = known_size(diagrams) if self.normalize == "auto" else self.normalize
        diagrams = self._comparable(diagrams)
        dimensions = self._dimensions(diagrams)
        ranges = check_ranges(self.grid_range, dimensions)
        self.grids_ = {k: fit_grid(diagrams, k, self.resolution, ranges[k]) for k in dimensions}
        self._check_size(len(diagrams))
        self.weight_ = as_weight(self.weight, typical_lifetime(diagrams, dimensions))
        self.masses_ = {k: grid.masses(self.weight_) for k, grid in self.grids_.items()}
        if not any(masses.any() for masses in self.masses_.values()):
            raise ValueError(f"The weight {self.weight!r} is zero on the whole grid.")

        self.scales_ = dict.fromkeys(dimensions, 1.0)
        rows = self._rows(diagrams)
        if self.balance:
            for k, block in self.split(rows).items():
                self.scales_[k] = _spread(block)
                block /= self.scales_[k]
        return rows

    def transform(self, X: Any) -> FloatArray:
        """Give an (n_samples, n_columns) array for a sequence of diagrams."""
        check_is_fitted(self, "scales_")
        return self._rows(self._comparable(list(as_diagrams(X))))

    def inverse_transform(self, X: ArrayLike) -> ObjectArray:
        """Turn rows back into a 1-D array of `RankFunction`, without the weight and the scales."""
        check_is_fitted(self, "scales_")
        rows = check_array(X, dtype=np.float64)
        if rows.shape[1] != self._n_columns:
            raise ValueError(f"X has {rows.shape[1]} columns; this grid has {self._n_columns}.")
        values = {}
        for k, block in self.split(rows).items():
            unseen = self.masses_[k] == 0
            true_units = block * self.scales_[k] / np.sqrt(np.where(unseen, 1, self.masses_[k]))
            values[k] = np.ma.masked_array(true_units, np.tile(unseen, (len(rows), 1)))
        return object_array(
            RankFunction(self.grids_, {k: values[k][row] for k in values}, self.normalize_)
            for row in range(len(rows))
        )

    def split(self, rows: FloatArray) -> dict[int, FloatArray]:
        """Split one row or many into views of each homology dimension's columns."""
        bounds = np.cumsum([grid.n_cells for grid in self.grids_.values()])[:-1]
        return dict(zip(self.grids_, np.split(rows, bounds, axis=-1), strict=True))

    def get_feature_names_out(self, input_features: Any = None) -> ObjectArray:
        """Name each column by its dimension and its intervals, as in ``H1_a3_b7`` or ``H0_b2``."""
        check_is_fitted(self, "scales_")
        return object_array(
            f"H{k}_b{j}" if grid.is_curve else f"H{k}_a{i}_b{j}"
            for k, grid in self.grids_.items()
            for i, j in zip(*grid.cells, strict=True)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    @property
    def _n_columns(self) -> int:
        return sum(grid.n_cells for grid in self.grids_.values())

    def _comparable(self, diagrams: list[Diagram]) -> list[Diagram]:
        return diagrams if self.normalize_ is None else [bulk(diagram) for diagram in diagrams]

    def _dimensions(self, diagrams: list[Diagram]) -> tuple[int, ...]:
        present = present_dimensions(diagrams)
        # The one bar in a torus's top dimension has gone into its bulk.
        tops = {len(d.periodic) for d in diagrams if d.periodic and self.normalize_}
        usual = [k for k in present if k not in tops] or present or [0]
        wanted = check_dimensions(self.homology_dimensions) or tuple(usual)
        check_present(diagrams, wanted)
        return wanted

    def _check_size(self, n_samples: int) -> None:
        if n_samples * self._n_columns > MAX_VALUES:
            raise ValueError(
                f"{n_samples} rows of {self._n_columns} cells are too large for memory; the limit "
                f"is {MAX_VALUES * 8 / 2**30:g} GiB. Lower the resolution."
            )

    def _rows(self, diagrams: list[Diagram]) -> FloatArray:
        self._check_size(len(diagrams))
        sizes = divisors(diagrams, self.normalize_)
        width = self._n_columns
        rows = np.empty((len(diagrams), width))
        for k, block in self.split(rows).items():
            grid = self.grids_[k]
            bar_sets = bars_of(diagrams, k)
            if grid.is_curve:
                _check_born_at_zero(bar_sets)
            done = 0
            for batch in in_batches(bar_sets, lambda bars: len(bars) + width, _VALUES_PER_BATCH):
                block[done : done + len(batch)] = grid.ranks(batch, self.sampling)
                done += len(batch)
            block *= np.sqrt(self.masses_[k]) / self.scales_[k]
        rows /= sizes[:, None]
        return rows


def _check_born_at_zero(bar_sets: list[FloatArray]) -> None:
    if np.concatenate(bar_sets)[:, 0].any():
        index = next(index for index, bars in enumerate(bar_sets) if bars[:, 0].any())
        raise ValueError(
            f"Diagram {index} has H0 bars born away from 0, but those of the training set were all "
            "born at 0. Fit on diagrams of the same kind."
        )


def _spread(block: FloatArray) -> float:
    """Give the root of a block's total variance, or its size if only rounding varies."""
    deviation = np.sqrt(block.var(axis=0).sum())
    size = np.linalg.norm(block.mean(axis=0))
    return float(deviation if deviation > 1e-7 * size else size or 1.0)
