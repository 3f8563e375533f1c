"""Sizes, tolerances and outcomes that the two engines share. Plain Python, which numba can take."""

from typing import Any

DONE, FLAT, EXPLODED, INCONSISTENT = range(4)

# Points this share of their spacing from where they were have no exact ties left to break.
JITTER = 1e-11

# The horizon is this share of the diagonal of the box between the axes' 10 and 90% quantiles.
HORIZON = 0.6

_MOST_POINTS = {
    1: 20_000_000,
    2: 20_000_000,
    3: 10_000_000,
    4: 50_000,
    5: 5000,
    6: 800,
    7: 200,
    8: 80,
    9: 50,
    10: 35,
}


def most_points(dimension: int) -> int:
    """Give the largest pattern accepted: about 10 GB of simplices, or less."""
    return _MOST_POINTS.get(dimension, 20)


def most_cells(n_points: int) -> int:
    """Give the largest triangulation accepted. Random points in 3D have 6.8 cells each."""
    return 12 * n_points + 2_000_000


def shortest_bar(death: Any, spacing: float, offset: float) -> Any:
    """Give the length up to which a bar is an artefact of rounding, and is dropped.

    `spacing` is the median H0 death, and `offset` the pattern's distance from the origin.
    """
    return 1e-10 * spacing + 1e-14 * death + 1e-15 * offset
