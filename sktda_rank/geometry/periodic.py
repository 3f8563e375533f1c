"""Periodic images of points."""

import numpy as np

from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.geometry.box import Box
from sktda_rank.geometry.window import Window

MAX_IMAGES = 100_000_000


def images_within(
    points: FloatArray, window: Window | None, reach: float
) -> tuple[FloatArray, IndexArray]:
    """Give the points and their images up to `reach` around the window, with the row of each."""
    if not isinstance(window, Box) or not any(window.periodic):
        return points, np.arange(len(points))
    images, rows = window.wrap(points), np.arange(len(points))
    shares = reach * np.linalg.norm(np.linalg.inv(window.vectors), axis=0) + 1e-6
    if max(len(points), 1) * np.prod(1 + 2 * shares, where=window.periodic) > MAX_IMAGES:
        raise ValueError(f"A reach of {reach:g} spans too many copies of the periodic {window}.")
    for axis in np.flatnonzero(window.periodic):
        turns = np.arange(-np.ceil(shares[axis]), np.ceil(shares[axis]) + 1)
        from_middle = window.fractions(images)[:, axis] + turns[:, None] - 0.5
        turn, source = np.nonzero(np.abs(from_middle) <= 0.5 + shares[axis])
        images, rows = images[source] + turns[turn, None] * window.vectors[axis], rows[source]
    return images, rows


def shortest_steps(steps: FloatArray, window: Window | None) -> FloatArray:
    """Replace each step between two nearby points by that to the nearest periodic image."""
    if not isinstance(window, Box) or not any(window.periodic):
        return steps
    turns = np.rint(steps @ np.linalg.inv(window.vectors)) * window.periodic
    return steps - turns @ window.vectors
