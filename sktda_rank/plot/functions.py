"""Pictures on the (birth, death) plane."""

import numpy as np

from sktda_rank._checks import check_dimensions
from sktda_rank.diagram import NO_BARS, Diagram
from sktda_rank.plot._axes import Axes, axes_or_new
from sktda_rank.rank.function import RankFunction


def diagram(diagram: Diagram, dimension: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a persistence diagram, with infinite bars on a dashed line at the top.

    Parameters
    ----------
    diagram : Diagram
        The diagram.
    dimension : int, optional
        The homology dimension; by default, all.
    ax : matplotlib Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sktda_rank import Diagram, plot
    >>> ax = plot.diagram(Diagram({0: [[0, 1], [0, float("inf")]], 1: [[1, 2]]}))
    """
    dimensions = check_dimensions(dimension) or diagram.dimensions
    if not set(dimensions) <= set(diagram.dimensions):
        raise ValueError(f"This diagram has the dimensions {diagram.dimensions}, not {dimension}.")
    ax = axes_or_new(ax)
    ends = np.concatenate([NO_BARS, *(diagram.bars[k] for k in dimensions)])
    finite = ends[np.isfinite(ends)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    top = high + 0.1 * ((high - low) or 1.0)
    ax.plot([low, top], [low, top], color="0.6", linewidth=0.8)
    if np.isinf(ends).any():
        ax.axhline(top, color="0.6", linewidth=0.8, linestyle="--")
        ax.annotate("∞", (top, top), xytext=(-14, -12), textcoords="offset points", color="0.4")
    for k in dimensions:
        births, deaths = np.minimum(diagram.bars[k], top).T
        ax.scatter(births, deaths, s=12, color=f"C{k}", label=f"H{k}")
    if dimensions:
        ax.legend(loc="lower right")
    ax.set(xlabel="birth", ylabel="death", aspect="equal")
    return ax


def rank_function(
    function: RankFunction,
    dimension: int | None = None,
    *,
    diverging: bool | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a rank function, a mean, a variance or a component. One of b alone is a curve.

    Parameters
    ----------
    function : RankFunction
        What to draw.
    dimension : int, optional
        The homology dimension; by default, the highest.
    diverging : bool, optional
        Centre the colours on zero. By default, if any value is negative.
    label : str, optional
        The name of the values.
    ax : matplotlib Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sktda_rank import Diagram, RankFunctionVectorizer, plot
    >>> vectorizer = RankFunctionVectorizer()
    >>> rows = vectorizer.fit_transform([Diagram({1: [[1, 3], [2, 4]]})])
    >>> ax = plot.rank_function(vectorizer.inverse_transform(rows)[0], dimension=1)
    """
    k = max(function.dimensions) if dimension is None else dimension
    matrix, grid = function.matrix(k), function.grids[k]
    if label is None:
        label = f"H{k}" + {"points": " per point", "volume": " per unit volume"}.get(
            str(function.per), ""
        )
    ax = axes_or_new(ax)
    if grid.is_curve:
        ax.axhline(0, color="0.6", linewidth=0.8)
        ax.stairs(function.values[k].filled(np.nan), grid.edges, baseline=None, linewidth=1.5)
        ax.set(xlabel="b", ylabel=label)
        return ax
    limit = float(np.abs(matrix.filled(0)).max()) or 1.0
    if diverging is None:
        diverging = bool(matrix.filled(0).min() < -1e-9 * limit)
    colors, low = ("RdBu_r", -limit) if diverging else ("viridis", 0)
    mesh = ax.pcolormesh(grid.edges, grid.edges, matrix.T, cmap=colors, vmin=low, vmax=limit)
    # Cells on the diagonal are triangles: hide their lower halves.
    ax.fill(grid.edges[[0, -1, -1]], grid.edges[[0, 0, -1]], color=ax.get_facecolor(), zorder=1.5)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.set(xlabel="a", ylabel="b", aspect="equal")
    return ax
