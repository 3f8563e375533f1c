"""Metropolis moves of a Strauss process, on a cell list in the box's own coordinates."""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import BoolArray, FloatArray, IndexArray

# The box's edges in units of the radius, its periodic axes, and the cells along each axis.
Space = tuple[FloatArray, BoolArray, IndexArray]
# Each cell's first point, each point's successor in its cell, and the cells around each cell.
CellList = tuple[IndexArray, IndexArray, IndexArray]


@kernel
def move_points(
    fractions: FloatArray,
    first_move: int,
    proposals: FloatArray,
    chances: FloatArray,
    gamma: float,
    space: Space,
) -> None:
    """Offer each proposed position to the next point in turn."""
    cell_list = _cell_list(fractions, space)
    heads, successors, _ = cell_list
    for move in range(len(proposals)):
        point = (first_move + move) % len(fractions)
        gain = _close_points(proposals, move, point, fractions, cell_list, space)
        if gain > 0:
            gain -= _close_points(fractions, point, point, fractions, cell_list, space)
        if gain > 0 and chances[move] >= gamma**gain:
            continue
        cell = _cell_of(fractions, point, space[2])
        if heads[cell] == point:
            heads[cell] = successors[point]
        else:
            before = heads[cell]
            while successors[before] != point:
                before = successors[before]
            successors[before] = successors[point]
        for axis in range(fractions.shape[1]):
            fractions[point, axis] = proposals[move, axis]
        cell = _cell_of(fractions, point, space[2])
        successors[point], heads[cell] = heads[cell], point


@kernel
def has_close_pair(fractions: FloatArray, space: Space) -> bool:
    """Tell whether any two points are closer than the radius."""
    cell_list = _cell_list(fractions, space)
    for point in range(len(fractions)):
        if _close_points(fractions, point, point, fractions, cell_list, space):
            return True
    return False


@kernel
def _cell_list(fractions: FloatArray, space: Space) -> CellList:
    _, periodic, shape = space
    heads, successors = np.full(shape.prod(), -1), np.empty(len(fractions), np.int64)
    for point in range(len(fractions)):
        cell = _cell_of(fractions, point, shape)
        successors[point], heads[cell] = heads[cell], point
    around = np.empty((len(heads), 3 ** len(shape)), np.int32)
    for cell in range(len(heads)):
        for direction in range(around.shape[1]):
            neighbor, stride = 0, 1
            for axis in range(len(shape)):
                index = cell // stride % shape[axis] + direction // 3**axis % 3 - 1
                # With under three cells, wrapping would only list one of them twice.
                if periodic[axis] and shape[axis] > 2:
                    index %= shape[axis]
                if not 0 <= index < shape[axis]:
                    neighbor = -1
                    break
                neighbor += index * stride
                stride *= shape[axis]
            around[cell, direction] = neighbor
    return heads, successors, around


@inlined
def _cell_of(fractions: FloatArray, row: int, shape: IndexArray) -> int:
    cell, stride = 0, 1
    for axis in range(len(shape)):
        cell += stride * min(max(int(fractions[row, axis] * shape[axis]), 0), shape[axis] - 1)
        stride *= shape[axis]
    return cell


@inlined
def _close_points(
    places: FloatArray, row: int, skip: int, fractions: FloatArray, cells: CellList, space: Space
) -> int:
    """Count the points, other than `skip`, within the radius of ``places[row]``."""
    (vectors, periodic, shape), (heads, successors, around) = space, cells
    home, count = _cell_of(places, row, shape), 0
    for direction in range(around.shape[1]):
        other = heads[around[home, direction]] if around[home, direction] >= 0 else -1
        while other >= 0:
            squared = 0.0
            for component in range(len(shape)):
                length = 0.0
                for axis in range(len(shape)):
                    step = fractions[other, axis] - places[row, axis]
                    length += (step - periodic[axis] * np.rint(step)) * vectors[axis, component]
                squared += length * length
            count += squared < 1 and other != skip
            other = successors[other]
    return count
