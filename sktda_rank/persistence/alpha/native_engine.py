"""Our own engine for 2D and 3D. Importing it imports numba."""

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.diagram import NO_BARS, Diagram, Generators, trusted_diagram
from sktda_rank.geometry import Box, PointPattern
from sktda_rank.persistence.alpha.limits import DONE, EXPLODED, FLAT, most_cells
from sktda_rank.persistence.alpha.open_space import Outcome, open_space_bars, open_triangulation
from sktda_rank.persistence.alpha.periodic import periodic_bars
from sktda_rank.persistence.alpha.placing import placed


def open_outcomes(point_sets: list[FloatArray], generators: bool) -> list[Outcome]:
    """Compute non-empty patterns of one dimension that do not wrap around."""
    bounds = np.cumsum([0, *map(len, point_sets)])
    axes = tuple(range(point_sets[0].shape[1]))
    return open_space_bars(np.concatenate(point_sets), bounds, generators, axes)


def periodic_outcome(pattern: PointPattern, generators: bool) -> Outcome:
    """Compute a non-empty pattern in a periodic box."""
    assert isinstance(pattern.window, Box)
    return periodic_bars(pattern.points, pattern.window, generators)


def check_triangulation_size(points: FloatArray) -> None:
    """Refuse points whose triangulation explodes, which gudhi would build until memory ran out."""
    axes = tuple(range(points.shape[1]))
    if open_triangulation(placed(points.copy(), axes)[0], axes)[0] == EXPLODED:
        raise _refusal(EXPLODED, len(points))


def as_diagram(
    outcome: Outcome, pattern: PointPattern, dimensions: tuple[int, ...], generators: bool
) -> Diagram:
    """Split an outcome by dimension, or raise the error that its status stands for."""
    status, bars, starts, simplices, horizon = outcome
    if status != DONE:
        raise _refusal(status, pattern.n_points)
    bars.setflags(write=False)
    bounds, found = starts.tolist(), None
    top = len(bounds) - 2
    by_dimension = {k: bars[bounds[k] : bounds[k + 1]] if k <= top else NO_BARS for k in dimensions}
    if generators:
        found = {}
        for k in dimensions:
            rows = (
                simplices[bounds[k] : bounds[k + 1]] if k <= top else np.empty((0, 2 * k + 3), int)
            )
            found[k] = Generators(np.sort(rows[:, : k + 1]), np.sort(rows[:, k + 1 : 2 * k + 3]))
            for part in found[k]:
                part.setflags(write=False)
    volume = None if pattern.window is None else pattern.window.volume
    return trusted_diagram(by_dimension, pattern.n_points, volume, horizon or None, found)


def _refusal(status: int, n_points: int) -> ValueError:
    if status == EXPLODED:
        return ValueError(
            f"Its triangulation explodes: {n_points:,} points need more than "
            f"{most_cells(n_points):,} cells, as when they lie along skew lines or curves in 3D. "
            "Thin the points along such lines."
        )
    if status == FLAT:
        return ValueError(
            "Its points and their periodic copies lie in one line or plane. Drop the axis that "
            "is not periodic, or add points."
        )
    return ValueError("Its triangulation failed a consistency check. Please report this pattern.")
