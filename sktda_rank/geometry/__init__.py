"""Windows, and the point patterns observed in them."""

from sktda_rank.geometry.ball import Ball
from sktda_rank.geometry.box import Box
from sktda_rank.geometry.pattern import PointPattern, as_patterns, each_pattern
from sktda_rank.geometry.polygon import Polygon, as_window
from sktda_rank.geometry.window import Window

__all__ = [
    "Ball",
    "Box",
    "PointPattern",
    "Polygon",
    "Window",
    "as_patterns",
    "as_window",
    "each_pattern",
]
