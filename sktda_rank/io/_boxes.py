"""Simulation cells as windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space

from sktda_rank._typing import FloatArray
from sktda_rank.geometry import Box


def cell_box(
    origin: ArrayLike, vectors: ArrayLike, periodic: Sequence[bool], points: FloatArray
) -> Box | None:
    """Make the window of a 3D cell, or of its base for 2D points.

    Simulations let particles stray past a wall, and a slab's cell may have no height at all, so
    the box is stretched along its non-periodic edges until it holds the points.
    """
    d = points.shape[1]
    corner, edges = np.array(origin, dtype=float)[:d], np.array(vectors, dtype=float)[:d, :d]
    wraps = np.array(periodic[:d], dtype=bool)
    absent = ~edges.any(axis=1) & ~wraps
    if absent.any():
        if not wraps.any():
            return None
        edges[absent] = null_space(edges[~absent]).T[: absent.sum()]
    box = Box.from_vectors(corner, edges, wraps.tolist())
    if box.contains(points).all():
        return box
    fractions = box.fractions(points)
    low = np.where(wraps, 0, fractions.min(axis=0, initial=0))
    high = np.where(wraps, 1, fractions.max(axis=0, initial=1))
    return Box.from_vectors(corner + low @ edges, edges * (high - low)[:, None], wraps.tolist())


def hoomd_box(
    parameters: ArrayLike, points: FloatArray, periodic: Sequence[bool] = (True, True, True)
) -> Box | None:
    """Make the window of HOOMD's (Lx, Ly, Lz, xy, xz, yz): centred, with tilts as slopes."""
    lx, ly, lz, xy, xz, yz = np.asarray(parameters, dtype=np.float64)
    vectors = np.array([[lx, 0, 0], [xy * ly, ly, 0], [xz * lz, yz * lz, lz]])
    return cell_box(-vectors[: points.shape[1]].sum(axis=0) / 2, vectors, periodic, points)
