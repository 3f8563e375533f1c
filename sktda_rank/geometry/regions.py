"""The part of a window that keeps a given distance from its edge."""

import numpy as np

from sktda_rank._checks import check_positive
from sktda_rank.geometry.ball import Ball
from sktda_rank.geometry.box import Box
from sktda_rank.geometry.pattern import PointPattern
from sktda_rank.geometry.polygon import Polygon, as_window
from sktda_rank.geometry.window import Window


def inner_window(window: Window, margin: float) -> Window:
    """Remove a margin from the edge of a window. A periodic axis has no edge.

    Parameters
    ----------
    window : Box, Ball or Polygon
        The window.
    margin : float
        The width to remove.

    Returns
    -------
    Box, Ball or Polygon

    Examples
    --------
    >>> from sktda_rank import Box, inner_window
    >>> inner_window(Box([0, 0], [10, 10], periodic=[True, False]), 2)
    Box([0.0, 2.0], [10.0, 8.0], periodic=(True, False))
    """
    window, margin = as_window(window), check_positive(margin, "margin", or_zero=True)
    if isinstance(window, Ball) and margin < window.radius:
        return Ball(window.center, window.radius - margin)
    if isinstance(window, Polygon) and not (region := window.geometry.buffer(-margin)).is_empty:
        return Polygon(region)
    if isinstance(window, Box):
        shares = window.shares(margin)
        shares[list(window.periodic)] = 0
        if shares.max() < 0.5 - 1e-12:
            vectors = window.vectors * (1 - 2 * shares)[:, None]
            origin = window.origin + shares @ window.vectors
            return Box.from_vectors(origin, vectors, window.periodic)
    raise ValueError(
        f"A margin of {margin:g} leaves nothing of the window {window}. Use a narrower margin."
    )


def required_window(pattern: PointPattern, purpose: str) -> Window:
    """Return the window of a pattern whose points all lie in it, or say what needs one."""
    window = pattern.window if isinstance(pattern, PointPattern) else None
    if window is None:
        raise ValueError(
            f"The pattern has no window, which {purpose} needs. Give it one, as in "
            "PointPattern(points, Box(lower, upper))."
        )
    outside = np.count_nonzero(~window.contains(pattern.points))
    if outside:
        raise ValueError(
            f"The window {window} leaves out {outside} of the pattern's points. Pass a window "
            "that holds them, or crop the pattern."
        )
    return window


def mean_spacing(pattern: PointPattern) -> float:
    """Give the side of the cube, or square, that holds one point on average."""
    volume = required_window(pattern, "a density").volume
    return (volume / max(pattern.n_points, 1)) ** (1 / pattern.dimension)
