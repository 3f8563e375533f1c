"""Pictures of a principal component analysis."""

from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike

from sktda_rank.plot._axes import Axes, axes_or_new, plain_text


def scores(
    scores: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw one principal component score against another, coloured by group.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_components)
        The scores.
    groups : array-like of shape (n_samples,), optional
        A label for each sample.
    components : (int, int), default=(0, 1)
        The columns to draw.
    ax : matplotlib Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sktda_rank import plot
    >>> ax = plot.scores([[0, 1], [1, 0], [2, 2]], ["fcc", "fcc", "liquid"])
    """
    values = np.asarray(scores, dtype=np.float64)
    if values.ndim != 2 or values.shape[1] <= max(components):
        raise ValueError(f"Scores of shape {values.shape} do not have the columns {components}.")
    ax = axes_or_new(ax)
    scatter_groups(ax, values[:, components[0]], values[:, components[1]], groups)
    ax.set(xlabel=f"PC{components[0] + 1}", ylabel=f"PC{components[1] + 1}")
    return ax


def scatter_groups(ax: Axes, x: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> None:
    """Draw points with a colour, a marker and a legend entry for each group."""
    x, y = np.asarray(x), np.asarray(y)
    if groups is None:
        ax.scatter(x, y, s=20)
        return
    labels = np.asarray(groups)
    if labels.shape != x.shape:
        raise ValueError(f"There are {len(x)} samples but groups of shape {labels.shape}.")
    names = list(dict.fromkeys(labels.tolist()))
    handles = [
        ax.scatter(x[labels == name], y[labels == name], s=20, marker=marker)
        for name, marker in zip(names, cycle("os^Dv<>"))
    ]
    ax.legend(handles, [plain_text(name) for name in names])
