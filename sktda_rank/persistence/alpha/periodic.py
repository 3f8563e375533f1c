"""The engine for periodic boxes.

The points and a layer of their copies are triangulated. One copy of each cell is kept, and faces
that differ by a period are identified, so that the complex is the torus itself. That holds for
any size of box: where it is small, a cell simply has several copies of one point as its vertices.
"""

from itertools import permutations, product
from math import comb, gamma, log, pi

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import BoolArray, FloatArray, IndexArray
from sktda_rank.geometry import Box
from sktda_rank.geometry.periodic import periodic_copies
from sktda_rank.persistence.alpha.bars import Frame, read_bars
from sktda_rank.persistence.alpha.delaunay.curve import curve_order
from sktda_rank.persistence.alpha.delaunay.triangulation import triangulate
from sktda_rank.persistence.alpha.limits import DONE, EXPLODED, INCONSISTENT, JITTER, most_points
from sktda_rank.persistence.alpha.open_space import Outcome, failure
from sktda_rank.persistence.alpha.placing import jittered, typical_gap
from sktda_rank.persistence.alpha.vectors import (
    Axes,
    Point,
    circumcenter,
    dot,
    minus,
    point_at,
    wedge,
)

_ATTEMPTS = 3


def periodic_bars(points: FloatArray, box: Box, generators: bool) -> Outcome:
    """Compute the diagram of one or more points in a box with at least one periodic axis."""
    axes = tuple(range(box.dimension))
    size = float(np.linalg.norm(box.upper - box.lower))
    unit = 2.0 ** np.frexp(size)[1]
    periods = _reduced(box.vectors[np.array(box.periodic)]) / unit
    moved = (points - box.origin) / unit
    moved -= np.floor(moved @ np.linalg.pinv(periods)) @ periods
    rows = curve_order(moved, axes)
    moved, frame = moved[rows], Frame(rows, unit, float(np.abs(points).max()))
    layer = _likely_layer(len(rows), box.volume / unit**box.dimension, box.dimension)
    betti_numbers = [comb(len(periods), k) for k in range(box.dimension + 1)]

    # Copies may break an exact tie in different ways, which the check below catches.
    for seed in range(_ATTEMPTS):
        status, cells, owners, shifts = _home_cells(moved, periods, layer, seed)
        if status != DONE:
            return failure(status)
        codes = shifts @ 256 ** np.arange(len(periods))
        copies = np.column_stack([owners, codes + 2**24]).astype(np.uint32)
        bars, starts, simplices, n_joined = read_bars(
            moved[owners] + shifts @ periods, cells, copies, frame, generators, axes
        )
        n_infinite = [np.isinf(part).sum() for part in np.split(bars[:, 1], starts[1:-1])]
        if n_infinite == betti_numbers and n_joined == len(rows):
            return DONE, bars, starts, simplices, size
    return failure(INCONSISTENT)


def _reduced(periods: FloatArray) -> FloatArray:
    """Shorten the periods against each other: the same lattice, which needs fewer copies."""
    periods, changed = periods.copy(), True
    while changed:
        changed = False
        for i, j in permutations(range(len(periods)), 2):
            overlap = periods[i] @ periods[j] / (periods[j] @ periods[j])
            if abs(overlap) > 0.51:
                periods[i] -= round(overlap) * periods[j]
                changed = True
        for i, j, k in permutations(range(len(periods)), 3):
            for signs in product((-1, 1), repeat=2):
                shorter = periods[i] + signs @ periods[[j, k]]
                if shorter @ shorter < 0.99 * periods[i] @ periods[i]:
                    periods[i], changed = shorter, True
    return periods


def _likely_layer(n_points: int, volume: float, dimension: int) -> float:
    """Give the diameter of an empty ball so large that a random pattern's faces rarely have one."""
    missing_points = 0.7 * log(n_points) + 4.5
    ball = pi ** (dimension / 2) / gamma(dimension / 2 + 1)
    return 2 * (missing_points * volume / n_points / ball) ** (1 / dimension)


def _home_cells(
    points: FloatArray, periods: FloatArray, layer: float, seed: int
) -> tuple[int, IndexArray, IndexArray, IndexArray]:
    """Give a status, one copy of each cell, and the point and the shift of each vertex."""
    axes = tuple(range(points.shape[1]))
    points, periods = _shaken(points, periods, min(layer, typical_gap(points, axes)), seed)
    duals = np.linalg.pinv(periods)
    fractions, gram = points @ duals, periods @ periods.T
    # Neighbours have touching Voronoi cells, each inside one of the lattice's own; so no
    # neighbour is further than this, in periods.
    full = np.abs(np.linalg.inv(gram)) @ np.diag(gram) + 1e-6
    thin = np.minimum(layer * np.linalg.norm(duals, axis=0), full)
    checked = np.ascontiguousarray(duals.T[thin < full]), thin[thin < full]

    # A cell wider than the layer has only vertices that the first pass finds `exposed`. So a
    # second pass with all their copies is certain.
    exposed = np.zeros(len(points), dtype=np.bool_)
    while True:
        owners, shifts = periodic_copies(fractions, np.where(exposed[:, None], full, thin))
        if len(owners) > 2 * most_points(len(axes)):
            return EXPLODED, owners, owners, shifts
        cover = points[owners] + shifts @ periods
        order = curve_order(cover, axes)
        status, cells, on_hull, _ = triangulate(cover[order], 0.0, axes)
        at_home, is_final = (
            np.count_nonzero(shifts, axis=1) == 0,
            exposed.any() or not len(checked[1]),
        )
        if status == DONE and not is_final:
            wide, escapes = _wide_cells(cover[order], cells, at_home[order], *checked, layer, axes)
            exposed[owners[order[(wide | on_hull) & at_home[order]]]] = True
            is_final = not (escapes or (on_hull & at_home[order]).any())
            is_final |= not exposed.any()
        elif not is_final:
            exposed[:] = True
        if is_final:
            return status, _first_at_home(cells, order, at_home), owners, shifts


def _shaken(
    points: FloatArray, periods: FloatArray, gap: float, seed: int
) -> tuple[FloatArray, FloatArray]:
    """Jitter points and periods onto a binary grid, so that copies are exact translates."""
    step = 2.0**-49
    amplitude = max(JITTER * gap, 64 * step)
    both = np.rint(jittered(np.vstack([points, periods]), amplitude, seed) / step) * step
    return both[: len(points)], both[len(points) :]


@kernel
def _first_at_home(cells: IndexArray, order: IndexArray, at_home: BoolArray) -> IndexArray:
    """Keep the cells whose first vertex is not shifted, in the numbering of the copies."""
    kept, count = np.empty_like(cells), 0
    for cell in range(len(cells)):
        first = order[cells[cell, 0]]
        for corner in range(cells.shape[1]):
            kept[count, corner] = order[cells[cell, corner]]
            first = min(first, kept[count, corner])
        count += at_home[first]
    return kept[:count]


@kernel
def _wide_cells(
    points: FloatArray,
    cells: IndexArray,
    at_home: BoolArray,
    duals: FloatArray,
    reach: FloatArray,
    layer: float,
    axes: Axes,
) -> tuple[BoolArray, bool]:
    """Mark the vertices of cells wider than the layer, and tell if one at home reaches past it."""
    wide, escapes = np.zeros(len(points), np.bool_), False
    for cell in range(len(cells)):
        to_center = _to_circumcenter(points, cells, cell, axes)
        # The margin covers the rounding of a flat cell's sphere.
        radius = 1.01 * np.sqrt(dot(to_center, to_center))
        if 2 * radius <= layer:
            continue
        touches_home = False
        for corner in range(len(axes) + 1):
            wide[cells[cell, corner]] = True
            touches_home |= at_home[cells[cell, corner]]
        for axis in range(len(reach) if touches_home else 0):
            dual = point_at(duals, axis, axes)
            center = dot(point_at(points, cells[cell, 0], axes), dual) + dot(to_center, dual)
            extent = abs(center - 0.5) + radius * np.sqrt(dot(dual, dual))
            escapes |= not extent <= 0.5 + reach[axis]
    return wide, escapes


@inlined
def _to_circumcenter(points: FloatArray, cells: IndexArray, cell: int, axes: Axes) -> Point:
    origin = point_at(points, cells[cell, 0], axes)
    u = minus(point_at(points, cells[cell, 1], axes), origin)
    v = minus(point_at(points, cells[cell, 2], axes), origin)
    if len(axes) == 2:
        squares, scale = (dot(u, u), dot(v, v)), 0.5 / wedge(u, v)
        return scale * wedge(squares, (u[1], v[1])), scale * wedge((u[0], v[0]), squares)
    return circumcenter(u, v, minus(point_at(points, cells[cell, 3], axes), origin))
