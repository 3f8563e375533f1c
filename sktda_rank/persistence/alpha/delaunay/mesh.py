"""The cells of a growing triangulation, and the steps that insert one point (Bowyer, Watson).

Row c of a mesh holds the d + 1 vertices of cell c, positively oriented, and then its d + 1
neighbours, each opposite the vertex in the same place and written as 4 × cell + side. Each facet
of the convex hull is joined to the vertex `INFINITY`, so that every cell has all its neighbours.
"""

import numpy as np

from sktda_rank._compile import inlined
from sktda_rank._typing import FloatArray, Index, IndexArray
from sktda_rank.persistence.alpha.delaunay.predicates import in_sphere, orientation
from sktda_rank.persistence.alpha.vectors import Axes, Point, point_at

INFINITY = 2**32 - 1

# The places of the facet opposite each vertex, ordered so that (facet, vertex) is positive.
_EDGES = np.array([[1, 2], [2, 0], [0, 1]], dtype=np.uint8)
_TRIANGLES = np.array([[2, 1, 3], [0, 2, 3], [1, 0, 3], [0, 1, 2]], dtype=np.uint8)


@inlined
def facet_of(mesh: IndexArray, cell: int, side: int, axes: Axes) -> tuple[int, ...]:
    """Give the vertices of the facet opposite one vertex of a cell."""
    if len(axes) == 2:
        return mesh[cell, _EDGES[side, 0]], mesh[cell, _EDGES[side, 1]]
    first, second, third = _TRIANGLES[side, 0], _TRIANGLES[side, 1], _TRIANGLES[side, 2]
    return mesh[cell, first], mesh[cell, second], mesh[cell, third]


@inlined
def _across(mesh: IndexArray, cell: Index, side: int, axes: Axes) -> int:
    return int(np.int64(mesh[cell, len(axes) + 1 + side]))


@inlined
def infinite_side(mesh: IndexArray, cell: int, axes: Axes) -> int:
    """Give the place of the vertex at infinity, or -1 for a finite cell."""
    for side in range(len(axes) + 1):
        if mesh[cell, side] == INFINITY:
            return side
    return -1


@inlined
def facet_orientation(points: FloatArray, facet: tuple[int, ...], p: Point, axes: Axes) -> float:
    """Be positive if `p` is on the side of a facet where the rest of its cell is."""
    a, b = point_at(points, facet[0], axes), point_at(points, facet[1], axes)
    if len(axes) == 2:
        return orientation((a, b), p)
    return orientation((a, b, point_at(points, facet[2], axes)), p)


@inlined
def locate(points: FloatArray, mesh: IndexArray, cell: int, p: Point, axes: Axes) -> int:
    """Walk to the cell that holds `p`, or to an infinite one whose hull facet `p` is beyond."""
    corners = len(axes) + 1
    side = infinite_side(mesh, cell, axes)
    if side >= 0:
        cell = _across(mesh, cell, side, axes) >> 2
    side, untested = len(axes), corners
    while untested:
        if facet_orientation(points, facet_of(mesh, cell, side, axes), p, axes) < 0:
            neighbor = _across(mesh, cell, side, axes)
            cell, side, untested = neighbor >> 2, neighbor & 3, corners
            if mesh[cell, side] == INFINITY:
                break
        side = side - 1 if side else len(axes)
        untested -= 1
    return cell


@inlined
def in_conflict(points: FloatArray, mesh: IndexArray, cell: int, p: Point, axes: Axes) -> bool:
    """Tell whether `p` is strictly inside a cell's circumsphere."""
    side = infinite_side(mesh, cell, axes)
    if side >= 0:
        # The sphere is the half space beyond the hull facet, and the facet's own circumdisc.
        height = facet_orientation(points, facet_of(mesh, cell, side, axes), p, axes)
        if height != 0:
            return height > 0
        cell = _across(mesh, cell, side, axes) >> 2
        if is_free(mesh, cell):
            return True
    a, b = point_at(points, mesh[cell, 0], axes), point_at(points, mesh[cell, 1], axes)
    c = point_at(points, mesh[cell, 2], axes)
    if len(axes) == 2:
        return in_sphere((a, b, c), p) > 0
    return in_sphere((a, b, c, point_at(points, mesh[cell, 3], axes)), p) > 0


@inlined
def dig_cavity(
    points: FloatArray,
    mesh: IndexArray,
    p: Point,
    free: IndexArray,
    n_free: int,
    walls: IndexArray,
    axes: Axes,
) -> tuple[int, int]:
    """Free the cells in conflict with `p`, spreading from the one last put in `free`.

    Each wall of the cavity is listed as the 4 × cell + side that faces it from outside.
    Returns the new number of free cells, and the number of walls.
    """
    corners, n_walls, visited = len(axes) + 1, 0, n_free - 1
    _mark_free(mesh, free[visited])
    while visited < n_free:
        for side in range(corners):
            neighbor = _across(mesh, np.int64(free[visited]), side, axes)
            cell = neighbor >> 2
            if is_free(mesh, cell):
                continue
            if in_conflict(points, mesh, cell, p, axes):
                _mark_free(mesh, cell)
                free[n_free] = cell
                n_free += 1
            else:
                walls[n_walls] = neighbor
                n_walls += 1
        visited += 1
    return n_free, n_walls


@inlined
def _mark_free(mesh: IndexArray, cell: int) -> None:
    mesh[cell, 0] = mesh[cell, 1] = INFINITY


@inlined
def is_free(mesh: IndexArray, cell: int) -> bool:
    """Tell whether a row of the mesh holds no cell."""
    return mesh[cell, 0] == mesh[cell, 1]


@inlined
def raise_cell(mesh: IndexArray, cell: int, wall: int, apex: int, axes: Axes) -> None:
    """Make `cell` the cone from a wall to the apex, and the neighbour of the wall's owner."""
    d = len(axes)
    facet = facet_of(mesh, wall >> 2, wall & 3, axes)
    # Seen from the other side, the facet has the opposite orientation.
    mesh[cell, 0], mesh[cell, 1] = facet[1], facet[0]
    if len(axes) == 3:
        mesh[cell, 2] = facet[2]
    mesh[cell, d], mesh[cell, 2 * d + 1] = apex, wall
    mesh[wall >> 2, d + 1 + (wall & 3)] = 4 * cell + d


@inlined
def link_triangles(mesh: IndexArray, cells: IndexArray, starting_at: IndexArray) -> None:
    """Join a fan of new triangles: each is followed by the one that starts where it ends."""
    spare = len(starting_at) - 1
    for cell in cells:
        starting_at[min(mesh[cell, 0], spare)] = cell
    for cell in cells:
        following = starting_at[min(mesh[cell, 1], spare)]
        mesh[cell, 3], mesh[following, 4] = 4 * following + 1, 4 * cell


@inlined
def link_tetrahedra(mesh: IndexArray, cells: IndexArray, table: IndexArray, stamp: int) -> None:
    """Join a star of new tetrahedra: two that share an edge run along it in opposite senses.

    `table` hashes each edge to a stamp and 4 × cell + side. An earlier stamp marks an empty row.
    """
    mask = len(table) - 1
    for cell in cells:
        for side in range(3):
            edge = _directed_edge(mesh[cell, (side + 1) % 3], mesh[cell, (side + 2) % 3])
            slot = _hash(edge) & mask
            while table[slot, 1] >> 32 == stamp:
                slot = (slot + 1) & mask
            table[slot, 0], table[slot, 1] = edge, stamp << 32 | (4 * cell + side)
    for cell in cells:
        for side in range(3):
            edge = _directed_edge(mesh[cell, (side + 2) % 3], mesh[cell, (side + 1) % 3])
            slot = _hash(edge) & mask
            while table[slot, 0] != edge:
                slot = (slot + 1) & mask
            mesh[cell, 4 + side] = table[slot, 1] & INFINITY


@inlined
def _directed_edge(start: int, end: int) -> int:
    return int(np.int64(start) << 32 | np.int64(end))


@inlined
def _hash(edge: int) -> int:
    return (edge * 0x2545F4914F6CDD1D) >> 36
