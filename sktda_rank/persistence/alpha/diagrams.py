"""Diagrams of checked patterns, each from the engine that suits it."""

from multiprocessing.pool import ThreadPool

import numpy as np

from sktda_rank._checks import naming
from sktda_rank._typing import FloatArray
from sktda_rank.diagram import Diagram
from sktda_rank.geometry import PointPattern
from sktda_rank.persistence.alpha.gudhi_engine import gudhi_diagram
from sktda_rank.persistence.alpha.limits import FLAT, most_cells, most_points

# From this size, one pattern takes long enough for a user to press Ctrl-C.
_SLOW_POINTS = 50_000


def alpha_diagrams(
    batch: list[tuple[int, PointPattern]],
    dimensions: tuple[int, ...] | None = None,
    engine: str = "auto",
    generators: bool = False,
) -> list[Diagram]:
    """Compute the diagram of each numbered pattern. All are in one dimension."""
    if all(pattern.n_points < _SLOW_POINTS for _, pattern in batch):
        return _compute(batch, dimensions, engine, generators)
    # Compiled code ignores signals, but a thread that waits for it does not.
    with ThreadPool(1) as pool:
        return pool.apply(_compute, (batch, dimensions, engine, generators))


def _compute(
    batch: list[tuple[int, PointPattern]],
    dimensions: tuple[int, ...] | None,
    engine: str,
    generators: bool,
) -> list[Diagram]:
    d = batch[0][1].dimension
    is_native = engine == "auto" and d in (2, 3)
    together = {
        index: pattern.points
        for index, pattern in batch
        if is_native
        and d < pattern.n_points <= most_points(d)
        and not pattern.is_periodic
        and _unequal_radii(pattern) is None
    }
    if is_native:
        from sktda_rank.persistence.alpha import native_engine
    listed = native_engine.open_outcomes(list(together.values()), generators) if together else []
    outcomes = dict(zip(together, listed, strict=True))
    usual = tuple(sorted(dimensions or range(d)))

    diagrams = []
    for index, pattern in batch:
        if index in outcomes and outcomes[index][0] != FLAT:
            with naming("Pattern", index):
                diagrams.append(
                    native_engine.as_diagram(outcomes[index], pattern, usual, generators)
                )
            continue
        on_torus = pattern.window is not None and all(pattern.window.periodic)
        wanted = usual if dimensions or not on_torus else (*usual, d)
        with naming("Pattern", index):
            _check_supported(pattern, is_native)
            if pattern.is_periodic and pattern.n_points:
                outcome = native_engine.periodic_outcome(pattern, generators)
                diagrams.append(native_engine.as_diagram(outcome, pattern, wanted, generators))
            else:
                _check_no_explosion(pattern)
                diagrams.append(gudhi_diagram(pattern, _unequal_radii(pattern), wanted, generators))
    return diagrams


def _unequal_radii(pattern: PointPattern) -> FloatArray | None:
    radii = pattern.radii
    return None if radii is None or (radii == radii[:1]).all() else radii


def _check_supported(pattern: PointPattern, is_native: bool) -> None:
    d = pattern.dimension
    if d > 3 and pattern.n_points > most_points(d):
        # gudhi works within the span of the points.
        d = max(int(np.linalg.matrix_rank(pattern.points - pattern.points[0])), 1)
    if pattern.n_points > most_points(d):
        raise ValueError(
            f"It has {pattern.n_points:,} points, and the limit in {d} dimensions is "
            f"{most_points(d):,}. Cut it into sub-boxes or, in many dimensions, use "
            "RipsPersistence."
        )
    if pattern.is_periodic and not is_native:
        raise ValueError('A periodic box needs engine="auto", and 2 or 3 dimensions.')
    if pattern.is_periodic and _unequal_radii(pattern) is not None:
        raise ValueError(
            "Spheres of unequal radii cannot be treated in a periodic box. Leave out the radii, "
            "or make the box not periodic."
        )


def _check_no_explosion(pattern: PointPattern) -> None:
    if pattern.dimension == 3 and pattern.n_points**2 / 2 > most_cells(pattern.n_points):
        from sktda_rank.persistence.alpha import native_engine

        native_engine.check_triangulation_size(pattern.points)
