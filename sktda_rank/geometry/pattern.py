"""A point pattern, and the checks that turn a user's input into patterns."""

from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sktda_rank._checks import as_floats, each_sample
from sktda_rank._typing import FloatArray
from sktda_rank.geometry.polygon import as_window
from sktda_rank.geometry.window import Window


class PointPattern:
    """Points, with the window they were observed in and, for spheres, their radii.

    Parameters
    ----------
    points : array-like of shape (n, d)
        Finite coordinates, one point a row. They are copied.
    window : Box, Ball, Polygon or shapely polygon, optional
        Where the points could have been. Points outside a periodic box count as wrapped.
    radii : float or array-like of shape (n,), optional
        The radii of spheres centred on the points.

    Examples
    --------
    >>> from sktda_rank import Box, PointPattern
    >>> PointPattern([[0.1, 0.2], [0.7, 0.4]], Box([0, 0], [1, 1]))
    PointPattern(2 points in 2D, window=Box([0.0, 0.0], [1.0, 1.0]))
    """

    __slots__ = ("points", "radii", "window")

    def __init__(
        self, points: ArrayLike, window: Window | None = None, radii: ArrayLike | None = None
    ) -> None:
        self.points: FloatArray = _check_points(points)
        self.window = None if window is None else as_window(window)
        self.radii = None if radii is None else _check_radii(radii, len(self.points))
        if self.window is not None and self.window.dimension != self.dimension:
            raise ValueError(
                f"The points have {self.dimension} coordinates, but the window {self.window} has "
                f"{self.window.dimension} axes."
            )

    @property
    def n_points(self) -> int:
        """The number of points."""
        return len(self.points)

    @property
    def dimension(self) -> int:
        """The number of coordinates of a point."""
        return self.points.shape[1]

    @property
    def is_periodic(self) -> bool:
        """Whether the window wraps around along any axis."""
        return self.window is not None and any(self.window.periodic)

    def __repr__(self) -> str:
        window = "" if self.window is None else f", window={self.window}"
        radii = "" if self.radii is None else ", with radii"
        return f"PointPattern({self.n_points} points in {self.dimension}D{window}{radii})"


def trusted_pattern(points: FloatArray, window: Window | None) -> PointPattern:
    """Wrap points known to be valid, without the checks and the copy."""
    pattern = PointPattern.__new__(PointPattern)
    pattern.points, pattern.window, pattern.radii = points, window, None
    return pattern


def each_pattern(X: Any, window: Window | None = None) -> Iterator[PointPattern]:
    """Check the patterns of `X` one at a time, giving `window` to those that have none."""
    window = None if window is None else as_window(window)
    dimension = None
    for index, sample in enumerate(each_sample(X, "pattern")):
        if index == 0 and _is_one_point(sample):
            raise ValueError(
                "Pattern 0 is a row of numbers, so X seems to be a single (n, d) pattern. "
                "Wrap it in a list: [X]."
            )
        try:
            pattern = _with_window(sample, window)
        except ValueError as error:
            raise ValueError(f"Pattern {index}: {error}") from None
        dimension = dimension or pattern.dimension
        if pattern.dimension != dimension:
            raise ValueError(
                f"Pattern {index} is in {pattern.dimension} dimensions, but pattern 0 is in "
                f"{dimension}. Analyse them separately."
            )
        if pattern.window is not None:
            outside = int(np.count_nonzero(~pattern.window.contains(pattern.points)))
            if outside:
                raise ValueError(
                    f"Pattern {index} has {outside} point{'s' * (outside != 1)} outside the "
                    f"window {pattern.window}. Pass a window that holds them, or crop the pattern."
                )
        yield pattern


def as_patterns(X: Any, window: Window | None = None) -> list[PointPattern]:
    """Check all the patterns of `X`, giving `window` to those that have none."""
    return list(each_pattern(X, window))


def _is_one_point(sample: Any) -> bool:
    if isinstance(sample, np.ndarray):
        return sample.ndim == 1 and sample.size > 0
    return isinstance(sample, list | tuple) and len(sample) > 0 and isinstance(sample[0], Number)


def _with_window(sample: Any, window: Window | None) -> PointPattern:
    if not isinstance(sample, PointPattern):
        return PointPattern(sample, window)
    if sample.window is None and window is not None:
        return PointPattern(sample.points, window, sample.radii)
    return sample


def _check_points(values: ArrayLike) -> FloatArray:
    if isinstance(getattr(values, "bars", None), Mapping):
        raise ValueError("This is a diagram, but the points themselves are needed here.")
    points = as_floats(values, "The points")
    if points.ndim != 2 or not points.shape[1]:
        raise ValueError(f"The points must have shape (n, d), not {points.shape}.")
    if not np.isfinite(points).all():
        rows = np.flatnonzero(~np.isfinite(points).all(axis=1))
        raise ValueError(
            f"Row {rows[0]} has a NaN or infinite coordinate ({len(rows)} of {len(points)} rows "
            "do). Every coordinate must be finite."
        )
    return points


def _check_radii(values: ArrayLike, n_points: int) -> FloatArray:
    radii = as_floats(values, "The radii")
    if radii.shape not in ((), (n_points,)):
        raise ValueError(f"The pattern has {n_points} points but radii of shape {radii.shape}.")
    radii = np.broadcast_to(radii, n_points)
    bad = np.flatnonzero(~(np.isfinite(radii) & (radii >= 0)))
    if len(bad):
        raise ValueError(
            f"Row {bad[0]} of the pattern has radius {radii[bad[0]]}. Every radius must be "
            "finite and non-negative."
        )
    return radii
