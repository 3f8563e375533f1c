"""Where the cells of a grid go."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sktda_rank._checks import as_floats
from sktda_rank._typing import FloatArray
from sktda_rank.diagram import NO_BARS, Diagram
from sktda_rank.rank.grid import Grid

_MARGIN = 0.05
_DENSITY_BINS = 1024


def check_ranges(grid_range: Any, dimensions: Sequence[int]) -> dict[int, FloatArray | None]:
    """Give each dimension its (low, high), or None where the data decide."""
    if isinstance(grid_range, str) and grid_range == "auto":
        return dict.fromkeys(dimensions)
    problem = ValueError(
        'grid_range must be "auto", a finite (low, high) with low < high, or one such pair for '
        f"each of the dimensions {tuple(dimensions)}; got {grid_range!r}."
    )
    if isinstance(grid_range, Mapping):
        grid_range = [grid_range.get(k) for k in dimensions]
    try:
        ranges = np.broadcast_to(as_floats(grid_range, "grid_range"), (len(dimensions), 2))
    except ValueError:
        raise problem from None
    if not (np.isfinite(ranges).all() and (ranges[:, 0] < ranges[:, 1]).all()):
        raise problem
    return dict(zip(dimensions, ranges, strict=True))


def fit_grid(
    diagrams: Sequence[Diagram], k: int, resolution: int, grid_range: FloatArray | None
) -> Grid:
    """Make equal cells on a given range, or else cells that follow the bars of dimension `k`."""
    births = np.concatenate([diagram.bars.get(k, NO_BARS)[:, 0] for diagram in diagrams])
    from_zero = k == 0 and not births.any()
    if grid_range is None:
        edges = _following_edges(core_bars(diagrams, k), resolution, from_zero)
    else:
        edges = np.linspace(grid_range[0], grid_range[1], resolution + 1)
    return Grid(edges, is_curve=bool(from_zero and edges[0] >= 0))


def core_bars(diagrams: Sequence[Diagram], k: int) -> FloatArray:
    """Pool the bars of dimension `k`, without those that stray points cause."""
    kept = []
    for diagram in diagrams:
        bars = diagram.bars.get(k, NO_BARS)
        last_event = np.where(np.isfinite(bars[:, 1]), bars[:, 1], bars[:, 0])
        kept.append(bars[last_event <= _horizon(diagram)])
    return np.concatenate(kept)


def typical_lifetime(diagrams: Sequence[Diagram], dimensions: Sequence[int]) -> float:
    """Give the mean lifetime, each bar weighted by its own so that noise does not count."""
    lifetimes = np.concatenate([np.diff(core_bars(diagrams, k))[:, 0] for k in dimensions])
    lifetimes = lifetimes[np.isfinite(lifetimes)]
    return float(np.average(lifetimes, weights=lifetimes)) if lifetimes.any() else 1.0


def _horizon(diagram: Diagram) -> float:
    """Take a diagram's own horizon, or estimate that of a point cloud from its H0."""
    if diagram.horizon is not None:
        return diagram.horizon
    births, deaths = diagram.bars.get(0, NO_BARS).T
    deaths = np.sort(deaths[np.isfinite(deaths)])
    if births.any() or len(deaths) < 10:
        return np.inf
    # A few points are strays if their gap dwarfs all shorter gaps taken together.
    reaches = 3 * np.sqrt(np.cumsum(deaths**2))
    first = len(deaths) - 1 - max(1, len(deaths) // 20)
    jumps = np.flatnonzero(deaths[first + 1 :] > reaches[first:-1])
    return float(reaches[first + jumps[0]]) if len(jumps) else np.inf


def _following_edges(bars: FloatArray, resolution: int, from_zero: bool) -> FloatArray:
    """Spread half of the cells evenly, and half where births and deaths are dense.

    The even half gives a rare large void its cells. The other half resolves the narrow bands of
    a crystal and the small scale of tight clusters.
    """
    ends = bars[np.isfinite(bars)]
    low, high = (ends.min(), ends.max()) if len(ends) else (0.0, 0.0)
    if high - low <= 1e-9 * abs(high):
        return np.linspace(low, low + (abs(low) or 1.0), resolution + 1)
    high += _MARGIN * (high - low)
    finite = bars[np.isfinite(bars[:, 1])]
    events = finite[:, 1:] if from_zero else finite
    importance = np.broadcast_to(np.sqrt(np.diff(finite)), events.shape).ravel()
    # Sharing each event between two bins keeps the edges continuous in the bars.
    share, bins = np.modf((events.ravel() - low) / (high - low) * (_DENSITY_BINS - 1))
    density = np.bincount(
        np.r_[bins, bins + 1].astype(np.intp),
        np.r_[importance * (1 - share), importance * share],
        _DENSITY_BINS,
    )
    cumulative = np.r_[0, np.cumsum(density + (density.mean() or 1.0))]
    steps = np.linspace(0, cumulative[-1], resolution + 1)
    return np.interp(steps, cumulative, np.linspace(low, high, _DENSITY_BINS + 1))
