"""Where groups of samples differ."""

from typing import Any

import numpy as np

from sktda_rank.inference.groups import GroupComparison
from sktda_rank.plot._axes import Axes, axes_or_new, plain_text
from sktda_rank.plot.functions import rank_function
from sktda_rank.rank.function import RankFunction


def group_differences(
    comparison: GroupComparison,
    dimension: int | None = None,
    *,
    group: Any = None,
    alpha: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """Map where groups differ, marking the cells whose corrected p-value is at most `alpha`.

    A function of b alone is drawn as the groups' mean curves, shaded where they differ. Any other
    is a map of the share of variance that lies between the groups, dotted where they differ.

    Parameters
    ----------
    comparison : GroupComparison
        The result of `compare_groups`.
    dimension : int, optional
        The homology dimension; by default, the highest.
    group : label, optional
        Draw this group's mean minus the average of the others' instead, to see the direction.
    alpha : float, default=0.05
        The chance of marking any cell at all when the groups do not differ.
    ax : matplotlib Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sktda_rank import Diagram, compare_groups
    >>> from sktda_rank.plot import group_differences
    >>> diagrams = [Diagram({1: [[1, death]]}) for death in [2] * 6 + [3] * 6]
    >>> ax = group_differences(compare_groups(diagrams, [0] * 6 + [1] * 6, random_state=0))
    """
    k = max(comparison.explained.dimensions) if dimension is None else dimension
    marked = comparison.local_pvalues.matrix(k).filled(np.inf) <= alpha
    grid, ax = comparison.explained.grids[k], axes_or_new(ax)
    if group is not None:
        label = f"H{k}: {plain_text(group)} minus the others"
        rank_function(_excess(comparison, group), k, diverging=True, label=label, ax=ax)
    elif grid.is_curve:
        curves = [
            ax.stairs(mean.values[k].filled(np.nan), grid.edges, baseline=None, linewidth=1.5)
            for mean in comparison.means.values()
        ]
        ax.legend(curves, [plain_text(label) for label in comparison.means])
        ax.set(xlabel="b", ylabel=f"mean H{k}")
    else:
        rank_function(comparison.explained, k, label=f"H{k}: share of variance explained", ax=ax)

    if grid.is_curve:
        for j in np.flatnonzero(marked[0]):
            ax.axvspan(*grid.edges[j : j + 2], color="0.88", linewidth=0, zorder=0)
    else:
        a, b = grid.centers[np.argwhere(marked).T]
        ax.scatter(a, b, s=4, color="black", edgecolors="white", linewidths=0.3, zorder=2)
    ax.set_title(f"p = {comparison.pvalue:.3g}; marked where local p ≤ {alpha:g}")
    return ax


def _excess(comparison: GroupComparison, group: Any) -> RankFunction:
    if group not in comparison.means:
        raise ValueError(f"The groups are {list(comparison.means)}, and {group!r} is not one.")
    own = comparison.means[group]
    others = RankFunction.mean(mean for mean in comparison.means.values() if mean is not own)
    return RankFunction(
        own.grids, {k: own.values[k] - others.values[k] for k in own.grids}, own.per
    )
