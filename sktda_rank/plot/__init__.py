"""Figures. Each function takes ``ax=None`` and returns the axes. Needs the extra ``plot``."""

from sktda_rank.plot.components import scores
from sktda_rank.plot.functions import diagram, rank_function
from sktda_rank.plot.patterns import pattern

__all__ = ["diagram", "pattern", "rank_function", "scores"]
