"""Processes whose points come in groups."""

from collections.abc import Callable

import numpy as np

from sktda_rank._checks import check_count, check_positive
from sktda_rank._typing import FloatArray, Seed
from sktda_rank.geometry import Ball, Box, PointPattern, Window
from sktda_rank.simulate._common import check_n_points, check_size, window_or_unit_square

_MAX_REDRAWS = 20_000
Scatter = Callable[[int, int, np.random.Generator], FloatArray]


def matern_cluster(
    parent_intensity: float,
    radius: float,
    mean_offspring: float,
    window: Window | None = None,
    *,
    n_points: int | None = None,
    random_state: Seed = None,
) -> PointPattern:
    """Draw Matérn's cluster process: offspring uniform in a ball around each Poisson parent.

    Parameters
    ----------
    parent_intensity : float
        Parents per unit volume. Those outside the window also send offspring into it.
    radius : float
        The radius of a cluster.
    mean_offspring : float
        The mean of each parent's Poisson number of offspring.
    window : Box, Ball or Polygon, optional
        By default the unit square.
    n_points : int, optional
        Condition on this count, by redrawing.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> from sktda_rank import simulate
    >>> simulate.matern_cluster(10, 0.05, 10, n_points=100, random_state=0).n_points
    100
    """
    radius = check_positive(radius, "radius")

    def scatter(count: int, dimension: int, rng: np.random.Generator) -> FloatArray:
        return Ball(np.zeros(dimension), radius).sample(count, rng)

    return _clustered(
        parent_intensity, mean_offspring, scatter, radius, window, n_points, random_state
    )


def thomas(
    parent_intensity: float,
    scale: float,
    mean_offspring: float,
    window: Window | None = None,
    *,
    n_points: int | None = None,
    random_state: Seed = None,
) -> PointPattern:
    """Draw Thomas's cluster process: offspring normal around each Poisson parent.

    Parameters
    ----------
    parent_intensity : float
        Parents per unit volume. Those outside the window also send offspring into it.
    scale : float
        The standard deviation of an offspring's displacement along each axis.
    mean_offspring : float
        The mean of each parent's Poisson number of offspring.
    window : Box, Ball or Polygon, optional
        By default the unit square.
    n_points : int, optional
        Condition on this count, by redrawing.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> from sktda_rank import simulate
    >>> simulate.thomas(10, 0.03, 10, n_points=100, random_state=0).n_points
    100
    """
    scale = check_positive(scale, "scale")

    def scatter(count: int, dimension: int, rng: np.random.Generator) -> FloatArray:
        return rng.normal(scale=scale, size=(count, dimension))

    return _clustered(
        parent_intensity, mean_offspring, scatter, 5 * scale, window, n_points, random_state
    )


def baddeley_silverman(
    tiles: int = 10,
    window: Box | None = None,
    *,
    n_points: int | None = None,
    random_state: Seed = None,
) -> PointPattern:
    """Draw Baddeley and Silverman's process, whose K function is that of a Poisson process.

    Each tile gets 0, 1 or 10 uniform points, with probabilities 1/10, 8/9 and 1/90.

    Parameters
    ----------
    tiles : int, default=10
        The number of tiles along each axis.
    window : Box, optional
        By default the unit square.
    n_points : int, optional
        Condition on this count, by redrawing.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> from sktda_rank import simulate
    >>> simulate.baddeley_silverman(10, n_points=100, random_state=0).n_points
    100
    """
    box, rng = window_or_unit_square(window), np.random.default_rng(random_state)
    if not isinstance(box, Box):
        raise ValueError(f"The Baddeley-Silverman process tiles a Box, not {box}.")
    shape = (check_count(tiles, "tiles"),) * box.dimension
    check_size(tiles**box.dimension)
    corners = np.indices(shape).reshape(box.dimension, -1).T

    def draw() -> FloatArray:
        counts = rng.choice([0, 1, 10], len(corners), p=[1 / 10, 8 / 9, 1 / 90])
        starts = np.repeat(corners, counts, axis=0)
        return box.origin + (starts + rng.random(starts.shape)) / tiles @ box.vectors

    return PointPattern(_conditioned(draw, n_points, len(corners)), box)


def _clustered(
    parent_intensity: float,
    mean_offspring: float,
    scatter: Scatter,
    reach: float,
    window: Window | None,
    n_points: int | None,
    random_state: Seed,
) -> PointPattern:
    window, rng = window_or_unit_square(window), np.random.default_rng(random_state)
    intensity = check_positive(parent_intensity, "parent_intensity")
    mean_offspring = check_positive(mean_offspring, "mean_offspring")
    nursery = _grown(window, reach)
    check_size(intensity * nursery.volume * max(mean_offspring, 1))

    def draw() -> FloatArray:
        parents = nursery.sample(rng.poisson(intensity * nursery.volume), rng)
        centers = np.repeat(parents, rng.poisson(mean_offspring, len(parents)), axis=0)
        points = centers + scatter(len(centers), window.dimension, rng)
        return points[window.contains(points)]

    points = _conditioned(draw, n_points, intensity * window.volume * mean_offspring)
    return PointPattern(window.wrap(points), window)


def _grown(window: Window, reach: float) -> Box:
    """Make a box that holds every point within `reach` of the window."""
    if not isinstance(window, Box):
        return Box(window.lower - reach, window.upper + reach)
    margins = window.shares(reach)
    margins[np.array(window.periodic)] = 0
    vectors = window.vectors * (1 + 2 * margins)[:, None]
    return Box.from_vectors(window.origin - margins @ window.vectors, vectors)


def _conditioned(draw: Callable[[], FloatArray], n_points: int | None, mean: float) -> FloatArray:
    if n_points is None:
        return draw()
    check_n_points(n_points)
    counts: list[int] = []
    while len(counts) < _MAX_REDRAWS:
        points = draw()
        if len(points) == n_points:
            return points
        counts.append(len(points))
        if len(counts) == 200 and abs(n_points - mean) > 6 * np.std(counts) + 3:
            break
    raise ValueError(
        f"None of {len(counts)} draws had exactly {n_points} points; these parameters give "
        f"{mean:.4g} on average. Match them to the count, or leave n_points out."
    )
