"""Bars of the sublevel sets of an array, whose pixels are closed cubes."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from sktda_rank._checks import check_choice
from sktda_rank._extras import require
from sktda_rank._typing import FloatArray

MAX_GUDHI_VOXELS = 2**25  # 322³, at 400 bytes each
_LONGEST_CRIPSER_AXIS = 32_000  # It packs a coordinate into 15 bits.


def sublevel_bars(
    values: FloatArray,
    periodic: tuple[bool, ...],
    dimensions: tuple[int, ...] | None = None,
    engine: str = "auto",
) -> dict[int, FloatArray]:
    """Give the bars of positive length in each dimension, sorted by birth and then by death."""
    check_choice(engine, "engine", ("auto", "cripser", "gudhi"))
    dimensions = dimensions or tuple(range(values.ndim + all(periodic)))
    suits_cripser = not any(periodic) and max(values.shape) <= _LONGEST_CRIPSER_AXIS
    if engine == "cripser" and not suits_cripser:
        raise ValueError(
            f"cripser treats no periodic axis, and none over {_LONGEST_CRIPSER_AXIS:,} pixels. "
            'Use engine="auto".'
        )
    if engine == "cripser" or (engine == "auto" and suits_cripser and find_spec("cripser")):
        bar_sets = _cripser_bars(values, dimensions)
    else:
        bar_sets = _gudhi_bars(values, periodic, dimensions)
    return {k: in_order(bars) for k, bars in zip(dimensions, bar_sets, strict=True)}


def in_order(bars: Any) -> FloatArray:
    """Drop the bars of length zero and sort the others, so that all engines agree."""
    bars = np.reshape(bars, (-1, 2))
    bars = bars[bars[:, 0] < bars[:, 1]]
    return bars[np.lexsort(bars.T[::-1])]


def _cripser_bars(values: FloatArray, dimensions: tuple[int, ...]) -> list[FloatArray]:
    highest = min(max(dimensions), values.ndim - 1)
    table = require("cripser", "images").compute_ph(values, filtration="T", maxdim=highest)
    return [table[table[:, 0] == k, 1:3] for k in dimensions]


def _gudhi_bars(
    values: FloatArray, periodic: tuple[bool, ...], dimensions: tuple[int, ...]
) -> list[FloatArray]:
    import gudhi

    if values.size > MAX_GUDHI_VOXELS:
        raise ValueError(
            f"An array of shape {values.shape} is too large for gudhi, whose limit is "
            f"{MAX_GUDHI_VOXELS:,} voxels. The extra sktda-rank[images] treats larger ones, "
            "unless they are periodic."
        )
    if any(periodic):
        cubes = gudhi.PeriodicCubicalComplex(
            top_dimensional_cells=values, periodic_dimensions=list(periodic)
        )
    else:
        cubes = gudhi.CubicalComplex(top_dimensional_cells=values)
    cubes.compute_persistence(homology_coeff_field=2)
    return [cubes.persistence_intervals_in_dimension(k) for k in dimensions]
