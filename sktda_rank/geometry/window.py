"""What every observation window offers."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from sktda_rank._typing import BoolArray, FloatArray, Seed

# As a share of a window's size: a point on the edge stays inside when stored in single precision.
EDGE_TOLERANCE = 1e-7


class Window(ABC):
    """The region in which a pattern was observed: a `Box`, a `Ball` or a `Polygon`.

    Attributes
    ----------
    lower, upper : ndarray of shape (d,)
        Corners of the smallest axis-aligned box that holds the window.
    volume : float
        The area in 2D, the volume in 3D.
    periodic : tuple of bool
        For each axis, whether the window wraps around.

    Examples
    --------
    >>> from sktda_rank import Ball, Window
    >>> isinstance(Ball([0, 0], 1), Window)
    True
    """

    lower: FloatArray
    upper: FloatArray
    volume: float
    periodic: tuple[bool, ...]

    @property
    def dimension(self) -> int:
        """The number of coordinates of a point."""
        return len(self.lower)

    @property
    @abstractmethod
    def signature(self) -> bytes:
        """Bytes that are equal for equal windows, in any process."""

    @abstractmethod
    def contains(self, points: ArrayLike) -> BoolArray:
        """Mark the rows of an (n, d) array that lie inside the window or on its edge."""

    @abstractmethod
    def sample(self, n_points: int, random_state: Seed = None) -> FloatArray:
        """Draw an (n_points, d) array of independent uniform points."""

    def wrap(self, points: ArrayLike) -> FloatArray:
        """Move points into the window along its periodic axes."""
        return np.asarray(points, dtype=np.float64)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.signature == other.signature

    def __hash__(self) -> int:
        return hash(self.signature)
