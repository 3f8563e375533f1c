"""The bars of several diagrams, and what their counts are divided by."""

from collections.abc import Sequence

import numpy as np

from sktda_rank._checks import check_choice
from sktda_rank._typing import FloatArray
from sktda_rank.diagram import NO_BARS, Diagram, trusted_diagram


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


def present_dimensions(diagrams: Sequence[Diagram]) -> tuple[int, ...]:
    """Give the homology dimensions that any of the diagrams has."""
    return tuple(sorted({k for diagram in diagrams for k in diagram.bars}))


def check_present(diagrams: Sequence[Diagram], dimensions: Sequence[int]) -> None:
    """Refuse a dimension that none of the diagrams has."""
    present = present_dimensions(diagrams)
    for k in dimensions:
        if present and k not in present:
            raise ValueError(f"H{k} is asked for, but the diagrams have only {present}.")


def bars_of(diagrams: Sequence[Diagram], k: int) -> list[FloatArray]:
    """Give each diagram's bars of dimension `k`, unless they were not computed."""
    for index, diagram in enumerate(diagrams):
        # Other libraries leave out an empty dimension. Ours, which know their size, do not.
        if k not in diagram.bars and diagram.bars and (diagram.n_points or diagram.volume):
            raise ValueError(
                f"H{k} was not computed for diagram {index}, which has {diagram.dimensions}. "
                "Compute all alike, or choose homology_dimensions."
            )
    return [diagram.bars.get(k, NO_BARS) for diagram in diagrams]


def bulk(diagram: Diagram) -> Diagram:
    """Give a periodic sample the bars of its endless tiling, which do not depend on the box's size.

    The torus's own infinite bars are as many in any box, so per point they measure only its size.
    They are dropped, but for one: that is the largest void, which dies when the torus closes.
    """
    if not diagram.periodic:
        return diagram
    bars, top = dict(diagram.bars), len(diagram.periodic)
    for k in set(bars) - {0, top}:
        is_endless = np.isinf(bars[k][:, 1])
        closing = bars.get(top, NO_BARS)[:, :1] if k == top - 1 else NO_BARS[:, :1]
        last_born = np.full_like(closing, bars[k][is_endless, 0].max(initial=-np.inf))
        bars[k] = np.r_[bars[k][~is_endless], np.c_[last_born, closing]]
    return trusted_diagram(
        bars, diagram.n_points, diagram.volume, diagram.horizon, diagram.periodic
    )
