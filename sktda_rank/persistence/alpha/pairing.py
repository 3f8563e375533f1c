"""Which simplex destroys the feature that another creates, over Z2.

Pairs are rows of (creator, destroyer). Those of length zero are not listed.
"""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import BoolArray, IndexArray
from sktda_rank.persistence.alpha.filtration import Filtration

NEVER = 2**32 - 1


@kernel
def pair_components(
    edges: IndexArray, order: IndexArray, n_vertices: int, paired: BoolArray
) -> IndexArray:
    """Pair vertices with the edges, taken in order, that join two components; mark those edges."""
    parent = _singletons(n_vertices)
    pairs, count = np.empty((n_vertices, 2), np.uint32), 0
    for edge in order:
        left, right = _find(parent, edges[edge, 0]), _find(parent, edges[edge, 1])
        # Every vertex is born at radius 0, so either root may survive. Writing the pair whether
        # or not they differ saves a branch that cannot be predicted.
        parent[max(left, right)] = min(left, right)
        pairs[count, 0], pairs[count, 1] = max(left, right), edge
        paired[edge] = left != right
        count += left != right
    pairs[count, 0], pairs[count, 1] = 0, NEVER
    return pairs[: count + 1]


@kernel
def pair_voids(filtration: Filtration, order: IndexArray, paired: BoolArray) -> IndexArray:
    """Pair facets with cells, and mark those facets.

    With time reversed, a void is a component of the empty space. It appears with its largest
    cell, and is lost when a facet opens onto an older void.
    """
    values, cofaces = filtration.cell_values, filtration.cofaces
    parent = _singletons(len(values))
    pairs, count = np.empty((len(values), 2), np.uint32), 0
    for facet in order[::-1]:
        if paired[facet]:
            continue
        left, right = _find(parent, cofaces[facet, 0]), _find(parent, cofaces[facet, 1])
        if left != right:
            younger, elder = (left, right) if values[left] < values[right] else (right, left)
            parent[younger], paired[facet] = elder, True
            pairs[count, 0], pairs[count, 1] = facet, younger
            count += values[younger] > filtration.facet_values[facet]
    return pairs[:count]


@kernel
def pair_loops(
    filtration: Filtration,
    edge_order: IndexArray,
    triangle_order: IndexArray,
    edge_paired: BoolArray,
    triangle_paired: BoolArray,
) -> IndexArray:
    """Pair and mark the edges and triangles left over in 3D, by reducing the boundary matrix.

    A column lists its edges by their places in the order, latest first. Edges that joined
    components can never end a column, and are left out.
    """
    n_edges = len(edge_order)
    places = np.empty(n_edges, np.int32)
    for place, edge in enumerate(edge_order):
        places[edge] = -1 if edge_paired[edge] else place
    # Each reduced column is stored under its latest edge, without it, and closed by a -1.
    stored_at, store, n_stored = np.full(n_edges, -1), np.empty(4 * n_edges + 16, np.int32), 0
    column, spare = np.empty(n_edges + 4, np.int32), np.empty(n_edges + 4, np.int32)
    pairs, count = np.empty((n_edges, 2), np.uint32), 0
    for triangle in triangle_order:
        if triangle_paired[triangle]:
            continue
        length = _reduce(filtration.facets[triangle], places, stored_at, store, column, spare)
        if not length:
            continue
        if n_stored + length > len(store):
            store = np.concatenate((store, np.empty_like(store)))
        stored_at[column[0]] = n_stored
        for entry in range(length):
            store[n_stored + entry] = column[entry + 1]
        n_stored += length
        edge = edge_order[column[0]]
        edge_paired[edge] = triangle_paired[triangle] = True
        pairs[count, 0], pairs[count, 1] = edge, triangle
        count += filtration.facet_values[triangle] > filtration.edge_values[edge]
    return pairs[:count]


@inlined
def _reduce(
    sides: IndexArray,
    places: IndexArray,
    stored_at: IndexArray,
    store: IndexArray,
    column: IndexArray,
    spare: IndexArray,
) -> int:
    """Add stored columns to a triangle's boundary until its latest edge is new; give its length."""
    a, b, c = places[sides[0]], places[sides[1]], places[sides[2]]
    column[0], column[2], column[3] = max(a, b, c), min(a, b, c), -1
    column[1] = max(min(a, b), min(max(a, b), c))
    length = (a >= 0) + (b >= 0) + (c >= 0)
    while length and stored_at[column[0]] >= 0:
        mine, theirs, length = 1, stored_at[column[0]], 0
        while True:
            left, right = column[mine], store[theirs]
            spare[length] = max(left, right)
            if max(left, right) < 0:
                break
            mine, theirs = mine + (left >= right), theirs + (right >= left)
            length += left != right
        for entry in range(length + 1):
            column[entry] = spare[entry]
    return length


@kernel
def with_unpaired(pairs: IndexArray, paired: BoolArray) -> IndexArray:
    """Add the simplices that no pair took: they create the features that never die."""
    extended, count = np.empty((len(pairs) + len(paired), 2), np.uint32), len(pairs)
    for row in range(count):
        extended[row, 0], extended[row, 1] = pairs[row, 0], pairs[row, 1]
    for simplex in range(len(paired)):
        if not paired[simplex]:
            extended[count, 0], extended[count, 1] = simplex, NEVER
            count += 1
    return extended[:count]


@kernel
def _singletons(count: int) -> IndexArray:
    parent = np.empty(count, np.uint32)
    for item in range(count):
        parent[item] = item
    return parent


@inlined
def _find(parent: IndexArray, item: int) -> int:
    # Most roots are within two steps, and taking those blindly is faster than asking.
    start, item = item, parent[parent[item]]
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    parent[start] = item
    return item
