"""What the simulators of point processes share."""

from typing import Any

from sktda_rank._checks import check_count
from sktda_rank.geometry import Box, Window, as_window

MAX_POINTS = 50_000_000


def window_or_unit_square(window: Any) -> Window:
    """Return the window, or the unit square for None."""
    return Box([0, 0], [1, 1]) if window is None else as_window(window)


def check_size(expected: float) -> None:
    """Refuse to draw more points than memory holds."""
    if expected > MAX_POINTS:
        raise ValueError(
            f"This would draw about {expected:.3g} points; the limit is {MAX_POINTS:,}. Check "
            "that intensities and lengths are in the window's unit."
        )


def check_n_points(n_points: Any) -> int:
    """Return a count of points that can be drawn."""
    count = check_count(n_points, "n_points", 0)
    check_size(count)
    return count
