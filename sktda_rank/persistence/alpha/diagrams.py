"""Diagrams of checked patterns."""

import numpy as np

from sktda_rank.diagram import Diagram
from sktda_rank.geometry import PointPattern
from sktda_rank.persistence.alpha.gudhi_engine import gudhi_bars


def alpha_diagrams(
    batch: list[tuple[int, PointPattern]],
    dimensions: tuple[int, ...] | None = None,
    engine: str = "auto",
    generators: bool = False,
) -> list[Diagram]:
    """Compute the diagram of each numbered pattern."""
    diagrams = []
    for index, pattern in batch:
        if pattern.is_periodic:
            raise ValueError(f"Pattern {index} is in a periodic box, which gudhi cannot treat.")
        wanted = dimensions or tuple(range(pattern.dimension))
        bars, simplices = gudhi_bars(pattern.points, pattern.radii, wanted, generators)
        kept = {k: bars[k][:, 0] < bars[k][:, 1] * (1 - 1e-10) for k in bars}
        core = np.quantile(pattern.points, [0.1, 0.9], axis=0) if pattern.n_points else [0, 0]
        diagrams.append(
            Diagram(
                {k: bars[k][kept[k]] for k in bars},
                n_points=pattern.n_points,
                volume=None if pattern.window is None else pattern.window.volume,
                horizon=float(np.linalg.norm(core[1] - core[0])) * 0.75 or None,
                generators={k: (s.birth[kept[k]], s.death[kept[k]]) for k, s in simplices.items()}
                or None,
            )
        )
    return diagrams
