"""The bars of several diagrams, and what their counts are divided by."""

from collections.abc import Sequence

import numpy as np

from sktda_rank._checks import check_choice
from sktda_rank._typing import FloatArray
from sktda_rank.diagram import NO_BARS, Diagram


def known_size(diagrams: Sequence[Diagram]) -> str | None:
    """Name the measure of size that all diagrams know. An empty one needs none."""
    filled = [d for d in diagrams if any(map(len, d.bars.values()))] or diagrams
    if all(diagram.n_points is not None for diagram in filled):
        return "points"
    return "volume" if all(diagram.volume is not None for diagram in filled) else None


def divisors(diagrams: Sequence[Diagram], normalize: str | None) -> FloatArray:
    """Give each diagram's count of points, its volume, or 1."""
    check_choice(normalize, "normalize", ("points", "volume", None))
    if normalize is None:
        return np.ones(len(diagrams))
    sizes = [d.n_points if normalize == "points" else d.volume for d in diagrams]
    for index, (diagram, size) in enumerate(zip(diagrams, sizes, strict=True)):
        if size is None and any(map(len, diagram.bars.values())):
            remedy = "the diagram its n_points" if normalize == "points" else "it a window"
            raise ValueError(
                f"Diagram {index} cannot be normalised by its {normalize}, which it does not "
                f"know. Give {remedy}, or use normalize=None."
            )
    return np.array([size or 1.0 for size in sizes], dtype=np.float64)


def bars_of(diagrams: Sequence[Diagram], k: int) -> list[FloatArray]:
    """Give each diagram's bars of dimension `k`, which at least one of them must have."""
    present = sorted({dimension for diagram in diagrams for dimension in diagram.bars})
    if present and k not in present:
        raise ValueError(f"H{k} is asked for, but the diagrams have only {tuple(present)}.")
    return [diagram.bars.get(k, NO_BARS) for diagram in diagrams]
