"""Points in the order of a Z-shaped space-filling curve, so that neighbours are near in memory."""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.persistence.alpha.sorting import argsort
from sktda_rank.persistence.alpha.vectors import Axes, point_at

_CROWD = 32


@kernel
def curve_order(points: FloatArray, axes: Axes) -> IndexArray:
    """List the rows along the curve. A row equal to the one before it is left out."""
    order = np.empty(len(points), np.uint32)
    for row in range(len(points)):
        order[row] = row
    runs = [(0, len(points))]
    while runs:
        start, stop = runs.pop()
        rows = order[start:stop].copy()
        keys = _curve_keys(points, rows, axes)
        by_key, tie = argsort(keys), 0
        for slot in range(len(rows)):
            order[start + slot] = rows[by_key[slot]]
            if slot + 1 == len(rows) or keys[by_key[slot + 1]] != keys[by_key[slot]]:
                # A cluster far from the rest falls in one cell of the curve: zoom in on it.
                if _CROWD < slot + 1 - tie < len(rows):
                    runs.append((start + tie, start + slot + 1))
                tie = slot + 1
    kept = 1
    for row in order[1:]:
        if point_at(points, row, axes) != point_at(points, order[kept - 1], axes):
            order[kept] = row
            kept += 1
    return order[:kept]


@kernel
def _curve_keys(points: FloatArray, rows: IndexArray, axes: Axes) -> IndexArray:
    lower, extent = np.empty(len(axes)), 0.0
    for axis in axes:
        low, high = np.inf, -np.inf
        for row in rows:
            low, high = min(low, points[row, axis]), max(high, points[row, axis])
        lower[axis], extent = low, max(extent, high - low)
    keys = np.empty(len(rows), np.int64)
    steps = (2.0**21 - 1) / max(extent, 1e-290)
    for slot in range(len(rows)):
        key = 0
        for axis in range(len(axes)):
            key |= _spread(int((points[rows[slot], axis] - lower[axis]) * steps), axes) << axis
        keys[slot] = key
    return keys


@inlined
def _spread(bits: int, axes: Axes) -> int:
    """Move bit i of a 21-bit number to place i × dimension."""
    if len(axes) == 2:
        bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
        bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
        bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
        bits = (bits | bits << 2) & 0x3333333333333333
        return (bits | bits << 1) & 0x5555555555555555
    bits = (bits | bits << 32) & 0x001F00000000FFFF
    bits = (bits | bits << 16) & 0x001F0000FF0000FF
    bits = (bits | bits << 8) & 0x100F00F00F00F00F
    bits = (bits | bits << 4) & 0x10C30C30C30C30C3
    return (bits | bits << 2) & 0x1249249249249249
