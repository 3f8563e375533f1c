"""The faces of a triangulation, each with the squared radius of its smallest enclosing ball.

This Delaunay-Čech filtration has the diagram of the alpha filtration (Bauer and Edelsbrunner
2017). Unlike circumradii, its values stay accurate on flat cells.
"""

from typing import Any, NamedTuple

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray, Index, IndexArray
from sktda_rank.persistence.alpha.vectors import (
    Axes,
    Point,
    circumcenter,
    cross,
    dot,
    minus,
    point_at,
    scaled,
    squared_distance,
)

_NONE = 2**32 - 1
_CELLS_IN_CACHE = 5000


class Filtration(NamedTuple):
    """Edges, facets and cells. In 2D the facets are the edges."""

    edges: IndexArray  # two vertices, and on a torus the step between their copies
    edge_values: FloatArray
    facets: IndexArray  # in 3D, the edges ab, ac and bc
    facet_values: FloatArray
    cofaces: IndexArray  # the cells on the two sides of a facet; len(cells) is the outside
    cell_values: FloatArray  # with infinity for the outside, last


class _Faces(NamedTuple):
    """Rows of three numbers, in a chained hash table."""

    rows: IndexArray
    values: FloatArray
    heads: IndexArray
    successors: IndexArray
    n_used: IndexArray  # one number, which a tuple could not let grow


@kernel
def sort_cells(cells: IndexArray, n_vertices: int, axes: Axes) -> None:
    """Sort each cell's vertices and then, so that near faces get near numbers, the cells."""
    starts = np.zeros(n_vertices + 1, np.uint32)
    for cell in range(len(cells)):
        _sort_row(cells, cell, axes)
        starts[cells[cell, 0] + 1] += 1
    if len(cells) < _CELLS_IN_CACHE:
        return
    for vertex in range(n_vertices):
        starts[vertex + 1] += starts[vertex]
    unsorted = cells.copy()
    for cell in range(len(cells)):
        first = unsorted[cell, 0]
        for corner in range(len(axes) + 1):
            cells[starts[first], corner] = unsorted[cell, corner]
        starts[first] += 1


@kernel
def filter_cells(
    points: FloatArray, cells: IndexArray, copies: IndexArray | None, axes: Axes
) -> Filtration:
    """List and measure the faces of cells that `sort_cells` has ordered.

    On a torus, ``copies[v]`` holds the point that vertex v copies and a code for its shift, and
    faces that differ by a shift are one face.
    """
    n_cells = len(cells)
    # Room for the worst case costs nothing until it is written.
    edges = _no_faces(3 * (len(axes) - 1) * n_cells, 2 * n_cells)
    facets = edges if len(axes) == 2 else _no_faces(4 * n_cells, 2 * n_cells)
    cofaces, cell_values = np.empty((len(facets.rows), 2), np.uint32), np.empty(n_cells + 1)
    cell_values[n_cells], n_seen = np.inf, 0
    for cell in range(n_cells):
        a, b, c = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        ab, ac = _edge(edges, points, a, b, copies, axes), _edge(edges, points, a, c, copies, axes)
        bc = _edge(edges, points, b, c, copies, axes)
        if len(axes) == 2:
            sides = (ab, ac, bc)
            value = _triangle_value(edges.values[ab], edges.values[ac], edges.values[bc])
        else:
            d = cells[cell, 3]
            ad = _edge(edges, points, a, d, copies, axes)
            bd = _edge(edges, points, b, d, copies, axes)
            cd = _edge(edges, points, c, d, copies, axes)
            sides = (  # type: ignore[assignment]
                _triangle(facets, edges.values, ab, ac, bc),
                _triangle(facets, edges.values, ab, ad, bd),
                _triangle(facets, edges.values, ac, ad, cd),
                _triangle(facets, edges.values, bc, bd, cd),
            )
            value = _tetrahedron_value(
                point_at(points, a, axes),
                point_at(points, b, axes),
                point_at(points, c, axes),
                point_at(points, d, axes),
            )
        for facet in sides:
            value = max(value, facets.values[facet])
            is_new = facet == n_seen
            cofaces[facet, 1] = n_cells
            cofaces[facet, 1 - is_new] = cell
            n_seen += is_new
        cell_values[cell] = value
    n_edges = edges.n_used[0]
    return Filtration(
        edges.rows[:n_edges],
        edges.values[:n_edges],
        facets.rows[:n_seen],
        facets.values[:n_seen],
        cofaces[:n_seen],
        cell_values,
    )


@kernel
def _no_faces(room: int, least_slots: int) -> _Faces:
    slots = 16
    while slots < least_slots:
        slots *= 2
    heads, successors = np.full(slots, _NONE, np.uint32), np.empty(room, np.uint32)
    count = np.zeros(1, np.int64)
    return _Faces(np.empty((room, 3), np.uint32), np.empty(room), heads, successors, count)


@inlined
def _number(faces: _Faces, first: int, second: int, third: Index, stride: int) -> tuple[Any, bool]:
    """Give a face's number, and whether it is new."""
    # Faces near in space have near numbers, and this hash keeps them near in memory.
    slot = np.uint32((stride * first + second) & (len(faces.heads) - 1))
    face, rows = faces.heads[slot], faces.rows
    while face != _NONE:
        if (rows[face, 0] == first) & (rows[face, 1] == second) & (rows[face, 2] == third):
            return face, False
        face = faces.successors[face]
    face = np.uint32(faces.n_used[0])
    faces.n_used[0] += 1
    rows[face, 0], rows[face, 1], rows[face, 2] = first, second, third
    faces.successors[face], faces.heads[slot] = faces.heads[slot], face
    return face, True


@inlined
def _edge(
    edges: _Faces, points: FloatArray, a: int, b: int, copies: IndexArray | None, axes: Axes
) -> int:
    stride = 5 if len(axes) == 2 else 15
    if copies is None:
        edge, is_new = _number(edges, a, b, 0, stride)
    else:
        step = np.uint32(copies[b, 1] - copies[a, 1])
        edge, is_new = _number(edges, copies[a, 0], copies[b, 0], step, stride)
    if is_new:
        edges.values[edge] = (
            squared_distance(point_at(points, a, axes), point_at(points, b, axes)) / 4
        )
    return edge


@inlined
def _triangle(triangles: _Faces, edge_values: FloatArray, ab: int, ac: int, bc: int) -> int:
    triangle, is_new = _number(triangles, ab, ac, bc, 3)
    if is_new:
        value = _triangle_value(edge_values[ab], edge_values[ac], edge_values[bc])
        triangles.values[triangle] = value
    return triangle


@inlined
def _sort_row(cells: IndexArray, cell: int, axes: Axes) -> None:
    for last in range(len(axes), 0, -1):
        for place in range(last):
            left, right = cells[cell, place], cells[cell, place + 1]
            cells[cell, place], cells[cell, place + 1] = min(left, right), max(left, right)


# The squared radius is the greatest variance of the corners under any convex weights, and the
# circumcentre's weights reach it if they are convex. Weights spoilt by rounding only lower the
# variance, and then a face's value, which is as good, takes over.


@inlined
def _triangle_value(ab: float, ac: float, bc: float) -> float:
    """Measure a triangle from the values of its edges."""
    a, b, c = bc * (ab + ac - bc), ac * (ab + bc - ac), ab * (ac + bc - ab)
    variance = 4 * (a * b * ab + a * c * ac + b * c * bc) / (a + b + c) ** 2
    return max(ab, ac, bc, variance if min(a, b, c) > 0 else 0.0)


@inlined
def _tetrahedron_value(a: Point, b: Point, c: Point, d: Point) -> float:
    """Measure a tetrahedron that holds its circumcentre, and give 0 for any other."""
    if squared_distance(a, b) > 1e4 * squared_distance(c, d):
        # Seen from a far corner, the others would all lie in one direction.
        a, c = c, a
    u, v, w = minus(b, a), minus(c, a), minus(d, a)
    uu, vv, ww = dot(u, u), dot(v, v), dot(w, w)
    center = scaled(circumcenter(u, v, w), 1 / dot(u, cross(v, w)))
    at_b, at_c, at_d = dot(center, cross(v, w)), dot(center, cross(w, u)), dot(center, cross(u, v))
    at_a = 1 - at_b - at_c - at_d
    variance = at_a * (at_b * uu + at_c * vv + at_d * ww) + at_c * at_d * squared_distance(v, w)
    variance += at_b * (at_c * squared_distance(u, v) + at_d * squared_distance(u, w))
    return variance if (at_a > 0) & (at_b > 0) & (at_c > 0) & (at_d > 0) else 0.0
