"""Lists of the close pairs in a periodic box, kept until the particles have moved too far.

The box's sides come as a tuple: its length is then known when a kernel is compiled, and the
loops over the axes unroll.
"""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray, IndexArray

Sides = tuple[float, ...]
# Particle i is paired with partners[starts[i]:starts[i + 1]]. Each pair is listed once.
PairList = tuple[IndexArray, IndexArray]


@inlined
def shortest(step: float, side: float) -> float:
    """Reduce a step along a periodic axis to that of the nearest image."""
    return step - side * np.rint(step * (1 / side))


@kernel
def close_pairs(points: FloatArray, sides: Sides, reach: float) -> PairList:
    """List the pairs closer than `reach`, which is at most half of every side."""
    n, d = len(points), len(sides)
    # With under three cells, wrapping would list a neighbouring cell twice.
    shape = np.array([int(side / reach) if side >= 3 * reach else 1 for side in sides])
    cells = np.zeros(n, np.int64)
    for i in range(n):
        for axis in range(d):
            index = int(np.floor(points[i, axis] / sides[axis] * shape[axis])) % shape[axis]
            cells[i] = cells[i] * shape[axis] + index
    members, bounds = _group(cells, shape.prod())

    starts, partners, count = np.zeros(n + 1, np.int64), np.empty(16 * n, np.int32), 0
    around = _cells_around(shape)
    for i in range(n):
        if count + n > len(partners):
            partners = np.concatenate((partners, partners))
        for cell in around[cells[i]]:
            if cell < cells[i]:
                continue
            for j in members[bounds[cell] : bounds[cell + 1]]:
                squared = 0.0
                for axis in range(d):
                    squared += shortest(points[i, axis] - points[j, axis], sides[axis]) ** 2
                partners[count] = j
                count += (squared < reach**2) & ((cell > cells[i]) | (j > i))
        starts[i + 1] = count
    return starts, partners


@kernel
def largest_move(points: FloatArray, before: FloatArray) -> float:
    """Give the farthest that any point has moved."""
    largest = 0.0
    for i in range(len(points)):
        squared = 0.0
        for axis in range(points.shape[1]):
            squared += (points[i, axis] - before[i, axis]) ** 2
        largest = max(largest, squared)
    return np.sqrt(largest)


@kernel
def _group(cells: IndexArray, n_cells: int) -> tuple[IndexArray, IndexArray]:
    """Sort the particles by cell, and tell where each cell starts."""
    bounds = np.zeros(n_cells + 1, np.int64)
    for cell in cells:
        bounds[cell + 1] += 1
    bounds = np.cumsum(bounds)
    members, free = np.empty(len(cells), np.int32), bounds.copy()
    for i in range(len(cells)):
        members[free[cells[i]]] = i
        free[cells[i]] += 1
    return members, bounds


@kernel
def _cells_around(shape: IndexArray) -> IndexArray:
    """List each cell and those that touch it."""
    spans = np.minimum(shape, 3)
    around = np.zeros((shape.prod(), spans.prod()), np.int32)
    for cell in range(len(around)):
        for direction in range(around.shape[1]):
            place, turn, stride = cell, direction, 1
            for axis in range(len(shape) - 1, -1, -1):
                around[cell, direction] += (place + turn % spans[axis] - 1) % shape[axis] * stride
                place, turn = place // shape[axis], turn // spans[axis]
                stride *= shape[axis]
    return around
