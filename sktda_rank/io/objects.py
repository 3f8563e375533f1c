"""Patterns from the objects of ase, gsd and freud, none of which is imported here."""

from typing import Any

import numpy as np

from sktda_rank._checks import as_floats
from sktda_rank.geometry import PointPattern
from sktda_rank.io._boxes import cell_box, hoomd_box


def from_ase(atoms: Any) -> PointPattern:
    """Convert ase's ``Atoms``, with its cell and periodicity.

    Parameters
    ----------
    atoms : ase.Atoms
        The atoms. With no cell, the pattern has no window.

    Returns
    -------
    PointPattern
        In 3D, with radii if the atoms have an array named ``radius``.

    Examples
    --------
    >>> from ase.build import bulk
    >>> from sktda_rank.io import from_ase
    >>> from_ase(bulk("Cu", a=3.6, cubic=True))
    PointPattern(4 points in 3D, window=Box([0.0, 0.0, 0.0], [3.6, 3.6, 3.6], periodic=True))
    """
    _check_kind(atoms, "get_celldisp", "an ase Atoms object")
    points = PointPattern(atoms.positions).points
    box = cell_box(np.ravel(atoms.get_celldisp()), atoms.cell.array, list(atoms.pbc), points)
    return PointPattern(points, box, atoms.arrays.get("radius"))


def from_gsd(frame: Any) -> PointPattern:
    """Convert a frame from ``gsd.hoomd``, with its periodic box.

    Parameters
    ----------
    frame : gsd.hoomd.Frame
        The frame. Diameters that are all 1, which is gsd's default, give no radii.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> import gsd.hoomd
    >>> from sktda_rank.io import from_gsd
    >>> frame = gsd.hoomd.Frame()
    >>> frame.configuration.box = [4, 2, 0, 0, 0, 0]
    >>> frame.particles.position = [[0, 0, 0], [1, 0.5, 0]]
    >>> from_gsd(frame)
    PointPattern(2 points in 2D, window=Box([-2.0, -1.0], [2.0, 1.0], periodic=True))
    """
    _check_kind(frame, "configuration", "a gsd.hoomd.Frame")
    box, diameters = frame.configuration.box, frame.particles.diameter
    is_flat = frame.configuration.dimensions == 2 or (box is not None and box[2] == 0)
    points = PointPattern(frame.particles.position).points[:, : 2 if is_flat else 3]
    sizes = as_floats(1 if diameters is None else diameters, "The diameters")
    window = None if box is None else hoomd_box(box, points)
    return PointPattern(points, window, None if (sizes == 1).all() else sizes / 2)


def from_freud(system: Any) -> PointPattern:
    """Convert freud's ``(box, points)``.

    Parameters
    ----------
    system : (freud.box.Box, array-like of shape (n, 3)), or a freud NeighborQuery
        The box and the points in it.

    Returns
    -------
    PointPattern

    Examples
    --------
    >>> import freud
    >>> from sktda_rank.io import from_freud
    >>> from_freud(freud.data.UnitCell.square().generate_system(4))
    PointPattern(16 points in 2D, window=Box([-2.0, -2.0], [2.0, 2.0], periodic=True))
    """
    is_pair = isinstance(system, tuple | list) and len(system) == 2
    if not is_pair:
        _check_kind(system, "box", "a (box, points) pair")
    box, positions = system if is_pair else (system.box, system.points)
    _check_kind(box, "is2D", "a freud.box.Box")
    points = PointPattern(positions).points[:, : 2 if box.is2D else 3]
    parameters = [box.Lx, box.Ly, box.Lz, box.xy, box.xz, box.yz]
    return PointPattern(points, hoomd_box(parameters, points, list(box.periodic)))


def _check_kind(value: Any, attribute: str, kind: str) -> None:
    if not hasattr(value, attribute):
        raise ValueError(f"Expected {kind}, not a {type(value).__name__}.")
