"""The engine for patterns that do not wrap around."""

import numpy as np

from sktda_rank._compile import kernel
from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.persistence.alpha.bars import read_bars
from sktda_rank.persistence.alpha.delaunay.triangulation import triangulate
from sktda_rank.persistence.alpha.limits import DONE, FLAT, INCONSISTENT, JITTER
from sktda_rank.persistence.alpha.placing import horizon, jittered, placed, typical_gap
from sktda_rank.persistence.alpha.vectors import Axes

# The status, then `read_bars`' bars, starts and simplices, then the horizon.
Outcome = tuple[int, FloatArray, IndexArray, IndexArray, float]

_LEAST_THICKNESS = 1e-9
# Below this share of the pattern's size, the predicates' products would underflow.
_LEAST_GAP = 1e-15


@kernel
def open_space_bars(
    stacked: FloatArray, bounds: IndexArray, generators: bool, axes: Axes
) -> list[Outcome]:
    """Compute the patterns stacked between `bounds`, in one call so that threads run freely."""
    outcomes = []
    for index in range(len(bounds) - 1):
        points, frame = placed(stacked[bounds[index] : bounds[index + 1]], axes)
        status, cells, n_repeated = open_triangulation(points, axes)
        if status != DONE:
            outcomes.append(failure(status))
            continue
        reach = frame.unit * horizon(points, axes)
        bars, starts, simplices, n_joined = read_bars(points, cells, None, frame, generators, axes)
        # Every distinct point must be in the triangulation.
        status = DONE if n_joined + n_repeated == len(frame.rows) else INCONSISTENT
        outcomes.append((status, bars, starts, simplices, reach))
    return outcomes


@kernel
def failure(status: int) -> Outcome:
    """Give an outcome without bars."""
    return status, np.empty((0, 2)), np.empty(0, np.int64), np.empty((0, 2), np.int64), 0.0


@kernel
def open_triangulation(points: FloatArray, axes: Axes) -> tuple[int, IndexArray, int]:
    """Give a status, the cells, and the number of repeated points, for points already placed."""
    gap = typical_gap(points, axes)
    if gap < _LEAST_GAP:
        return FLAT, np.empty((0, len(axes) + 1), np.uint32), 0
    moved = jittered(points, JITTER * gap, np.int64(0))
    status, cells, _, n_repeated = triangulate(moved, np.float64(_LEAST_THICKNESS), axes)
    return status, cells, n_repeated
