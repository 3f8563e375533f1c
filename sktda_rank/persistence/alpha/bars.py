"""The bars of a triangulation, and the vertices behind them."""

from typing import NamedTuple

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.persistence.alpha.filtration import Filtration, filter_cells, sort_cells
from sktda_rank.persistence.alpha.limits import shortest_bar
from sktda_rank.persistence.alpha.pairing import (
    NEVER,
    pair_components,
    pair_loops,
    pair_voids,
    with_unpaired,
)
from sktda_rank.persistence.alpha.sorting import argsort
from sktda_rank.persistence.alpha.vectors import Axes

_shortest_bar = inlined(shortest_bar)


class Frame(NamedTuple):
    """How the engine's points relate to the input."""

    rows: IndexArray  # the input row of each point
    unit: float  # the input's length for a length of 1
    offset: float  # the input's distance from its origin


@kernel
def read_bars(
    points: FloatArray,
    cells: IndexArray,
    copies: IndexArray | None,
    frame: Frame,
    generators: bool,
    axes: Axes,
) -> tuple[FloatArray, IndexArray, IndexArray, int]:
    """Give all bars, the row at which each dimension starts, and the number of points joined.

    The third result has a row for each bar if `generators` is set: the input rows of the birth
    simplex and then of the death simplex, padded with -1.
    """
    d = len(axes)
    sort_cells(cells, len(points), axes)
    filtration = filter_cells(points, cells, copies, axes)
    pairs = _all_pairs(filtration, len(frame.rows), axes)
    n_pairs = 0
    for listed in pairs:
        n_pairs += len(listed)
    bars, starts = np.empty((n_pairs, 2)), np.zeros(d + 2, np.int64)
    simplices = np.full((n_pairs if generators else 0, 2 * d + 3), -1)
    median_edge = pairs[0][(len(pairs[0]) - 1) // 2, 1]
    # A single point on a torus has no neighbour but its own copies.
    median_edge = 0 if median_edge == NEVER else median_edge
    spacing = frame.unit * _radius(filtration, 1, median_edge, d)
    count = 0
    for k, listed in enumerate(pairs):
        for row in range(len(listed)):
            creator, destroyer = listed[row, 0], listed[row, 1]
            birth, death = frame.unit * _radius(filtration, k, creator, d), np.inf
            if destroyer != NEVER:
                death = frame.unit * _radius(filtration, k + 1, destroyer, d)
                if death - birth <= _shortest_bar(death, spacing, frame.offset):
                    continue
            bars[count, 0], bars[count, 1] = birth, death
            if generators:
                for place in range(k + 1 if destroyer == NEVER else 2 * k + 3):
                    end = (k, creator, place) if place <= k else (k + 1, destroyer, place - k - 1)
                    vertex = _vertex(filtration, cells, copies, *end)
                    simplices[count, place] = frame.rows[vertex]
            count += 1
        starts[k + 1] = count
    return bars[:count], starts, simplices[:count], len(pairs[0])


@kernel
def _all_pairs(filtration: Filtration, n_points: int, axes: Axes) -> list[IndexArray]:
    """Give the pairs of each dimension from 0 to d."""
    edge_order = argsort(filtration.edge_values.view(np.int64))
    edge_paired = np.empty(len(edge_order), np.bool_)
    components = pair_components(filtration.edges, edge_order, n_points, edge_paired)
    if len(axes) == 2:
        voids = pair_voids(filtration, edge_order, edge_paired)
        return [components, with_unpaired(voids, edge_paired), _whole_space(filtration)]
    facet_order = argsort(filtration.facet_values.view(np.int64))
    facet_paired = np.zeros(len(facet_order), np.bool_)
    voids = pair_voids(filtration, facet_order, facet_paired)
    loops = pair_loops(filtration, edge_order, facet_order, edge_paired, facet_paired)
    loops, voids = with_unpaired(loops, edge_paired), with_unpaired(voids, facet_paired)
    return [components, loops, voids, _whole_space(filtration)]


@kernel
def _whole_space(filtration: Filtration) -> IndexArray:
    """Give the cell that closes a torus, or nothing if the cells have an outside."""
    values = filtration.cell_values
    for facet in range(len(filtration.cofaces)):
        if filtration.cofaces[facet, 1] == len(values) - 1:
            return np.empty((0, 2), np.uint32)
    pair, last = np.full((1, 2), NEVER, np.uint32), 0
    for cell in range(len(values) - 1):
        if values[cell] > values[last]:
            last = cell
    pair[0, 0] = last
    return pair


@inlined
def _radius(filtration: Filtration, k: int, simplex: int, d: int) -> float:
    if k == 0:
        return 0.0
    if k == d:
        return np.sqrt(filtration.cell_values[simplex])
    return np.sqrt(filtration.edge_values[simplex] if k == 1 else filtration.facet_values[simplex])


@inlined
def _vertex(
    filtration: Filtration,
    cells: IndexArray,
    copies: IndexArray | None,
    k: int,
    simplex: int,
    place: int,
) -> int:
    """Give one vertex of a simplex of dimension k."""
    if k == 0:
        return simplex
    if k == 1:
        return filtration.edges[simplex, place]
    if k < cells.shape[1] - 1:
        # The triangle's edges are ab, ac and bc.
        return filtration.edges[filtration.facets[simplex, place // 2], min(place, 1)]
    return cells[simplex, place] if copies is None else copies[cells[simplex, place], 0]
