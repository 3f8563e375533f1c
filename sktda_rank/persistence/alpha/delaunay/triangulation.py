"""The Delaunay triangulation of points that are already in the order of a space-filling curve."""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import BoolArray, FloatArray, IndexArray
from sktda_rank.persistence.alpha.delaunay.mesh import (
    INFINITY,
    dig_cavity,
    facet_of,
    facet_orientation,
    in_conflict,
    infinite_side,
    is_free,
    link_tetrahedra,
    link_triangles,
    locate,
    raise_cell,
)
from sktda_rank.persistence.alpha.limits import DONE, EXPLODED, FLAT, most_cells
from sktda_rank.persistence.alpha.vectors import Axes, dot, minus, point_at, scaled

# Each round of insertion takes this many times the points of the round before.
_GROWTH = 8

_most_cells = inlined(most_cells)


@kernel
def triangulate(
    points: FloatArray, least_thickness: float, axes: Axes
) -> tuple[int, IndexArray, BoolArray, int]:
    """Give a status, the cells' vertices, a mask of the hull's, and the number of repeated points.

    Points whose thickness is at most the share `least_thickness` of their extent count as flat.
    """
    n_points, capacity = len(points), (2 if len(axes) == 2 else 8) * len(points) + 16
    on_hull = np.zeros(n_points, np.bool_)
    first = _first_simplex(points, least_thickness, axes)
    if first[-1] == INFINITY:
        return FLAT, np.empty((0, len(axes) + 1), np.uint32), on_hull, 0
    while True:
        mesh = np.empty((capacity, 2 * len(axes) + 2), np.uint32)
        n_rows, n_repeated = _insert_all(points, mesh, first, axes)
        if n_rows:
            return DONE, _finite_cells(mesh[:n_rows], on_hull, axes), on_hull, n_repeated
        if capacity == _most_cells(n_points):
            return EXPLODED, np.empty((0, len(axes) + 1), np.uint32), on_hull, 0
        capacity = min(8 * capacity, _most_cells(n_points))


@kernel
def _first_simplex(points: FloatArray, least_thickness: float, axes: Axes) -> IndexArray:
    """Choose each corner as far as possible from the span of those before it."""
    corners, basis = np.zeros(len(axes) + 1, np.uint32), np.zeros((len(axes), len(axes)))
    origin, extent, height = point_at(points, 0, axes), 0.0, 0.0
    for found in range(len(axes)):
        height = 0.0
        for row in range(len(points)):
            step = minus(point_at(points, row, axes), origin)
            for known in range(found):
                unit = point_at(basis, known, axes)
                step = minus(step, scaled(unit, dot(step, unit)))
            if dot(step, step) > height:
                corners[found + 1], height = row, dot(step, step)
                for axis in range(len(axes)):
                    basis[found, axis] = step[axis]
        for axis in range(len(axes)):
            basis[found, axis] /= np.sqrt(height)
        extent = max(extent, height)
    base = facet_of(corners.reshape(1, -1), 0, len(axes), axes)
    sign = facet_orientation(points, base, point_at(points, corners[-1], axes), axes)
    if sign < 0:
        corners[0], corners[1] = corners[1], corners[0]
    if sign == 0 or height <= least_thickness**2 * extent:
        corners[-1] = INFINITY
    return corners


@kernel
def _insert_all(
    points: FloatArray, mesh: IndexArray, first: IndexArray, axes: Axes
) -> tuple[int, int]:
    """Fill the mesh. Give the rows used, 0 if they ran out, and the number of repeated points."""
    n_points, corners = len(points), len(axes) + 1
    free, walls = np.empty(len(mesh), np.uint32), np.empty(2 * len(mesh) + 2, np.uint32)
    starting_at = np.empty(n_points + 1 if len(axes) == 2 else 0, np.uint32)
    table = np.full((0 if len(axes) == 2 else 1024, 2), -1)
    # The first cell's outside is a cavity like any other, whose apex is at infinity.
    for side in range(corners):
        mesh[0, side], walls[side] = first[side], side
    n_rows, n_free, n_repeated, cell = 1, 0, -corners, 0
    for step, apex in enumerate(_insertion_order(n_points)):
        n_walls = corners
        if step:
            p = point_at(points, apex, axes)
            cell = locate(points, mesh, cell, p, axes)
            if not in_conflict(points, mesh, cell, p, axes):
                # Only its own vertices lie both in a cell and on its sphere.
                n_repeated += 1
                continue
            free[n_free] = cell
            n_free, n_walls = dig_cavity(points, mesh, p, free, n_free + 1, walls, axes)
        if n_rows + n_walls - n_free > len(mesh):
            return 0, 0
        while n_free < n_walls:
            free[n_free] = n_rows
            n_free, n_rows = n_free + 1, n_rows + 1
        n_free -= n_walls
        for wall in range(n_walls):
            raise_cell(mesh, free[n_free + wall], int(np.int64(walls[wall])), apex, axes)
        if len(axes) == 2:
            link_triangles(mesh, free[n_free : n_free + n_walls], starting_at)
        else:
            while len(table) < 8 * n_walls:
                table = np.full((4 * len(table), 2), -1)
            link_tetrahedra(mesh, free[n_free : n_free + n_walls], table, step)
        cell = int(np.int64(free[n_free]))
    return n_rows, n_repeated


@kernel
def _insertion_order(n_points: int) -> IndexArray:
    """Give infinity, then ever finer samples of the curve: walks stay short, cavities small."""
    order = np.empty(n_points + 1, np.uint32)
    order[0], order[1], filled, stride = INFINITY, 0, 2, 1
    while stride * _GROWTH < n_points:
        stride *= _GROWTH
    while stride:
        for step in range(1, (n_points - 1) // stride + 1):
            if step % _GROWTH:
                order[filled] = step * stride
                filled += 1
        stride //= _GROWTH
    return order


@kernel
def _finite_cells(mesh: IndexArray, on_hull: BoolArray, axes: Axes) -> IndexArray:
    cells, count = np.empty((len(mesh), len(axes) + 1), np.uint32), 0
    for cell in range(len(mesh)):
        side = infinite_side(mesh, cell, axes)
        if side < 0:
            for corner in range(len(axes) + 1):
                cells[count, corner] = mesh[cell, corner]
            count += 1
        elif not is_free(mesh, cell):
            for vertex in facet_of(mesh, cell, side, axes):
                on_hull[vertex] = True
    return cells[:count]
