"""Periodic boxes that hold a whole number of a crystal's cells."""

from typing import Any

import numpy as np

from sktda_rank._checks import as_floats
from sktda_rank._typing import FloatArray

MAX_PARTICLES = 2_000_000


def whole_cells(side: Any, cell: FloatArray, sites_per_cell: int, shortest_side: int) -> list[int]:
    """Count the cells along each axis of the smallest box with at least the given sides."""
    sides = as_floats(side, "side")
    if sides.shape not in ((), cell.shape) or not (sides >= shortest_side).all():
        raise ValueError(
            f"side must be one number or {len(cell)}, each at least {shortest_side}, not {side!r}."
        )
    counts = np.ceil(sides / cell)
    if counts.prod() * sites_per_cell > MAX_PARTICLES:
        raise ValueError(
            f"A box of side {side!r} holds about {counts.prod() * sites_per_cell:.3g} particles; "
            f"the limit is {MAX_PARTICLES:,}."
        )
    return [int(count) for count in counts]
