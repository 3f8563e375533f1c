"""Alpha persistence through gudhi: any dimension, flat input, and spheres of several sizes."""

from typing import Any

import gudhi
import numpy as np

from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.diagram import Generators


def gudhi_bars(
    points: FloatArray, radii: FloatArray | None, dimensions: tuple[int, ...], generators: bool
) -> tuple[dict[int, FloatArray], dict[int, Generators]]:
    """Give the bars, in radii, and if asked the simplices behind them. Input must be finite."""
    # A power of two changes no digit, and keeps the squares clear of overflow.
    unit = 2.0 ** np.frexp(np.abs(points).max(initial=0))[1]
    if radii is None:
        rows = np.sort(np.unique(points, axis=0, return_index=True)[1])
        # "fast" precision, and AlphaComplex below "exact", give wrong bars on rotated lattices.
        complex_ = gudhi.DelaunayCechComplex(points=points[rows] / unit, precision="safe")
        shift = 0.0
    else:
        rows, weights = np.arange(len(points)), (radii / unit) ** 2
        complex_ = gudhi.AlphaComplex(points=points / unit, weights=weights, precision="exact")
        shift = weights.max()
    tree = complex_.create_simplex_tree()
    # Without this flag gudhi drops the top dimension, which for a single point is H0.
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)

    pairs = tree.persistence_pairs() if generators else []
    bars, simplices = {}, {}
    for k in dimensions:
        if generators:
            chosen = [pair for pair in pairs if len(pair[0]) == k + 1]
            powers = [[tree.filtration(s) if s else np.inf for s in pair] for pair in chosen]
            simplices[k] = Generators(*(_input_rows(chosen, end, k, rows) for end in (0, 1)))
        else:
            powers = tree.persistence_intervals_in_dimension(k)
        bars[k] = unit * np.sqrt(np.maximum(np.reshape(powers, (-1, 2)) + shift, 0))
    return bars, simplices


def _input_rows(pairs: list[Any], end: int, k: int, rows: IndexArray) -> IndexArray:
    width = k + 1 + end
    simplices = [np.sort(rows[pair[end]]) if pair[end] else [-1] * width for pair in pairs]
    return np.array(simplices, dtype=np.intp).reshape(-1, width)
