"""Readers of point patterns, images and windows. Files need the extra ``io``."""

from sktda_rank.io.images import read_image
from sktda_rank.io.objects import from_ase, from_freud, from_gsd
from sktda_rank.io.patterns import iter_frames, iter_patterns, read_patterns
from sktda_rank.io.polygons import read_polygon

__all__ = [
    "from_ase",
    "from_freud",
    "from_gsd",
    "iter_frames",
    "iter_patterns",
    "read_image",
    "read_patterns",
    "read_polygon",
]
