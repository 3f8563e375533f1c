"""Points made ready for the triangulation: near the origin, of size 1, and without exact ties."""

import math

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray, Index
from sktda_rank.persistence.alpha.bars import Frame
from sktda_rank.persistence.alpha.delaunay.curve import curve_order
from sktda_rank.persistence.alpha.limits import HORIZON
from sktda_rank.persistence.alpha.vectors import Axes, point_at, squared_distance

_SAMPLE = 20


@kernel
def placed(points: FloatArray, axes: Axes) -> tuple[FloatArray, Frame]:
    """Order the distinct points along the curve, then shift and scale them without rounding."""
    rows = curve_order(points, axes)
    shifts, offset, size = np.zeros(len(axes)), 0.0, 0.0
    for axis in axes:
        low, high = np.inf, -np.inf
        for row in range(len(points)):
            low, high = min(low, points[row, axis]), max(high, points[row, axis])
        # A difference of two floats within a factor of two is exact.
        if high / 2 <= low or low / 2 >= high:
            shifts[axis] = low
        offset = max(offset, low, -high)
        size = max(size, abs(low - shifts[axis]), abs(high - shifts[axis]))
    unit = math.ldexp(0.5, math.frexp(size)[1])
    moved = np.empty((len(rows), len(axes)))
    for slot, row in enumerate(rows):
        for axis in range(len(axes)):
            moved[slot, axis] = (points[row, axis] - shifts[axis]) / unit
    return moved, Frame(rows, unit, offset)


@kernel
def typical_gap(points: FloatArray, axes: Axes) -> float:
    """Estimate the median distance between points that follow each other on the curve."""
    gaps = np.empty(min(len(points) - 1, _SAMPLE))
    for slot in range(len(gaps)):
        row = slot * (len(points) - 1) // len(gaps)
        gap = squared_distance(point_at(points, row, axes), point_at(points, row + 1, axes))
        _insert_sorted(gaps, slot, gap)
    return np.sqrt(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0


@kernel
def horizon(points: FloatArray, axes: Axes) -> float:
    """Estimate the radius beyond which only stray points cause deaths."""
    values, squared = np.empty(min(len(points), _SAMPLE)), 0.0
    for axis in axes:
        for slot in range(len(values)):
            row = (2 * slot + 1) * len(points) // (2 * len(values))
            _insert_sorted(values, slot, points[row, axis])
        squared += (values[-1 - len(values) // 10] - values[len(values) // 10]) ** 2
    return HORIZON * np.sqrt(squared)


@kernel
def jittered(points: FloatArray, amplitude: float, seed: Index) -> FloatArray:
    """Move each coordinate by up to `amplitude`, the same way on every run.

    Only the choice of cells sees these points. They spare a lattice the slow exact predicates.
    """
    moved, state = np.empty_like(points), seed
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            state = state * 6364136223846793005 + 1442695040888963407
            moved[row, axis] = points[row, axis] + amplitude * (state >> 11) * 2.0**-52
    return moved


@inlined
def _insert_sorted(values: FloatArray, count: int, value: float) -> None:
    for slot in range(count):
        values[slot], value = min(values[slot], value), max(values[slot], value)
    values[count] = value
