"""Axes to draw on. matplotlib is imported only when a figure is made."""

from typing import TYPE_CHECKING, Any

from sktda_rank._extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any


def axes_or_new(ax: Axes | None, projection: str | None = None) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    figure = require("matplotlib.pyplot", "plot").figure(layout="constrained")
    return figure.add_subplot(projection=projection)


def plain_text(label: object) -> str:
    """Keep matplotlib from reading a user's label as a formula."""
    return str(label).replace("$", r"\$")
