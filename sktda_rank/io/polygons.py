"""Polygonal windows from files."""

from functools import reduce
from pathlib import Path

from sktda_rank._extras import require
from sktda_rank.geometry import Polygon
from sktda_rank.io._files import FilePath, naming_file, read_text, reading_as, suffix_of
from sktda_rank.io._frames import Request
from sktda_rank.io.patterns import reader_for


def read_polygon(path: FilePath) -> Polygon:
    r"""Read a window from a table of vertices, GeoJSON or WKT. Needs the extra ``polygon``.

    Parameters
    ----------
    path : str or path-like
        A ``.geojson``, ``.json`` or ``.wkt`` file, whose polygons are united. Any other is a
        table of vertices in order. A column named ``ring`` or ``part`` splits it into rings,
        and a ring inside another is a hole.

    Returns
    -------
    Polygon

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sktda_rank.io import read_polygon
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plot.csv")
    ...     _ = path.write_text("x,y\n0,0\n4,0\n0,3\n")
    ...     read_polygon(path)
    Polygon(3 vertices, area 6)
    """
    shapely = require("shapely", "polygon")
    file = Path(path)
    with naming_file(path):
        if suffix_of(file) in (".geojson", ".json", ".wkt"):
            text, is_wkt = read_text(file), suffix_of(file) == ".wkt"
            with reading_as("WKT" if is_wkt else "GeoJSON"):
                shape = shapely.from_wkt(text) if is_wkt else shapely.from_geojson(text)
            parts = [Polygon(part).geometry for part in shapely.get_parts(shape)]
            return Polygon(shapely.union_all(parts))
        request = Request(file, frame_names=("ring", "part"))
        rings = [Polygon(load().points).geometry for _, load in reader_for(file)(request)]
        return Polygon(reduce(shapely.symmetric_difference, rings, shapely.Polygon()))
