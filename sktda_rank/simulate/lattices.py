"""Crystals with thermal noise."""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from sktda_rank._checks import check_choice, check_count, check_positive
from sktda_rank._typing import Seed
from sktda_rank.geometry import Box, PointPattern
from sktda_rank.simulate._common import check_size

# For nearest neighbours 1 apart: the sides of a rectangular cell, and its sites as shares of them.
_CELLS: dict[str, tuple[list[float], list[list[float]]]] = {
    "square": ([1, 1], [[0, 0]]),
    "hexagonal": ([1, sqrt(3)], [[0, 0], [1 / 2, 1 / 2]]),
    "cubic": ([1, 1, 1], [[0, 0, 0]]),
    "bcc": ([2 / sqrt(3)] * 3, [[0, 0, 0], [1 / 2, 1 / 2, 1 / 2]]),
    "fcc": ([sqrt(2)] * 3, [[0, 0, 0], [1 / 2, 1 / 2, 0], [1 / 2, 0, 1 / 2], [0, 1 / 2, 1 / 2]]),
    "hcp": (
        [1, sqrt(3), sqrt(8 / 3)],
        [[0, 0, 0], [1 / 2, 1 / 2, 0], [1 / 2, 1 / 6, 1 / 2], [0, 2 / 3, 1 / 2]],
    ),
}


def lattice(
    kind: str,
    n_cells: int | Sequence[int],
    *,
    spacing: float = 1.0,
    noise: float = 0.0,
    periodic: bool | Sequence[bool] = False,
    random_state: Seed = None,
) -> PointPattern:
    """Draw a lattice whose sites are displaced by independent normal noise.

    Parameters
    ----------
    kind : {"square", "hexagonal", "cubic", "bcc", "fcc", "hcp"}
        The lattice. Its rectangular cell holds 1, 2, 1, 2, 4 or 4 sites.
    n_cells : int or sequence of int
        Cells along every axis, or along each.
    spacing : float, default=1.0
        The distance between nearest neighbours.
    noise : float, default=0.0
        The standard deviation of the displacement along each axis, as a share of `spacing`.
    periodic : bool or sequence of bool, default=False
        The box's periodicity. Either way, a point displaced out of it enters on the other side.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> from sktda_rank import simulate
    >>> simulate.lattice("fcc", 3, noise=0.05, random_state=0).points.shape
    (108, 3)
    """
    check_choice(kind, "kind", _CELLS)
    sides, sites = map(np.array, _CELLS[kind])
    if np.shape(n_cells) not in ((), sides.shape):
        raise ValueError(f"n_cells must be one number or {len(sides)} for {kind}, not {n_cells}.")
    shape = [check_count(count, "n_cells") for count in np.broadcast_to(n_cells, sides.shape)]
    check_size(prod(shape) * len(sites))
    sides = sides * check_positive(spacing, "spacing")
    corners = np.indices(shape).reshape(len(shape), -1).T
    centered = sites + (1 - sites.max(axis=0)) / 2
    points = (corners[:, None] + centered).reshape(-1, len(shape)) * sides
    deviation = spacing * check_positive(noise, "noise", or_zero=True)
    points += np.random.default_rng(random_state).normal(scale=deviation, size=points.shape)
    return PointPattern(points % (sides * shape), Box(0 * sides, sides * shape, periodic))
