"""Diagrams of part of a sample, computed with the help of the points around it."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from sktda_rank._checks import check_positive, naming, object_array
from sktda_rank._typing import FloatArray, IndexArray, ObjectArray
from sktda_rank.diagram import Diagram
from sktda_rank.geometry import Ball, PointPattern, Window, each_pattern, inner_window
from sktda_rank.geometry.periodic import images_within, shortest_steps
from sktda_rank.geometry.regions import mean_spacing, required_window
from sktda_rank.geometry.window import EDGE_TOLERANCE
from sktda_rank.persistence.alpha import AlphaPersistence
from sktda_rank.persistence.base import DiagramTransformer, diagrams_in_batches

MAX_LOCAL_POINTS = 50_000_000
_AUTO_MARGIN = 1.5  # in mean spacings


class EdgeCorrectedPersistence(DiagramTransformer):
    """Alpha persistence that counts only the features away from the window's edge.

    Near an edge, loops and voids lack the neighbours that would close or fill them, so the rank
    function of a small window is biased. This step computes the diagram of all the points, and
    keeps the finite bars that lie in the `inner_window`. A loop or void lies at the centroid of
    the simplex that fills it, and a bar of H0 at the point that it joins to the rest. The
    diagram's ``n_points`` and ``volume`` are those of the inner window.

    Parameters
    ----------
    homology_dimensions : int or sequence of int, optional
        By default 0 to d − 1.
    margin : float or "auto", default="auto"
        The width of the edge that is not counted. It should exceed the radius of the largest
        voids of interest. "auto" is 1.5 mean spacings of each pattern. After
        ``sub_boxes(pattern, side, margin=margin)``, the inner windows are the cubes themselves.
    window : Box, Ball or Polygon, optional
        The window of the patterns that have none of their own.
    n_jobs : int, optional
        Patterns computed at once, on threads unless joblib is configured otherwise.

    Examples
    --------
    >>> from sktda_rank import EdgeCorrectedPersistence, simulate
    >>> lattice = simulate.lattice("square", 10)
    >>> (diagram,) = EdgeCorrectedPersistence(margin=1.75).transform([lattice])
    >>> diagram.n_points, round(diagram.volume, 6)
    (36, 42.25)
    """

    def __init__(
        self,
        homology_dimensions: int | Sequence[int] | None = None,
        *,
        margin: float | str = "auto",
        window: Window | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.homology_dimensions = homology_dimensions
        self.margin = margin
        self.window = window
        self.n_jobs = n_jobs

    def transform(self, X: Any) -> ObjectArray:
        """Compute the `Diagram` of the inner window of each pattern.

        Parameters
        ----------
        X : iterable of PointPattern or of array-like of shape (n, d)
            Patterns of any lengths.

        Returns
        -------
        ndarray of Diagram, of shape (n_patterns,)
        """
        margin = None
        if not (isinstance(self.margin, str) and self.margin == "auto"):
            margin = check_positive(self.margin, 'A margin that is not "auto"', or_zero=True)
        return diagrams_in_batches(
            partial(_inner_diagrams, dimensions=self.homology_dimensions, margin=margin),
            X,
            each_pattern(X, self.window),
            attrgetter("n_points"),
            n_jobs=self.n_jobs,
        )


def local_diagrams(
    pattern: PointPattern | ArrayLike,
    centers: ArrayLike,
    radius: float,
    homology_dimensions: int | Sequence[int] | None = None,
) -> ObjectArray:
    """Give the diagram of the features within `radius` of each centre, for a map of local scores.

    Persistence is computed once, for the whole pattern, so the balls add no edges of their own.
    Features are located as in `EdgeCorrectedPersistence`.

    Parameters
    ----------
    pattern : PointPattern or array-like of shape (n, d)
        The sample. In a periodic box, the balls wrap around.
    centers : array-like of shape (m, d)
        Where to look, such as at the points themselves.
    radius : float
        The radius of each ball.
    homology_dimensions : int or sequence of int, optional
        By default 0 to d − 1.

    Returns
    -------
    ndarray of Diagram, of shape (m,)
        Each with the count of points in its ball, and the volume of the whole ball. Where balls
        reach out of the sample, compare them per point.

    Examples
    --------
    >>> from sktda_rank import local_diagrams
    >>> points = [[0, 0], [6, 0], [6, 8], [0, 8]]
    >>> [len(diagram.bars[1]) for diagram in local_diagrams(points, [[3, 4], [30, 4]], 5)]
    [1, 0]
    """
    (pattern,) = each_pattern([pattern])
    probes = PointPattern(centers).points
    if probes.shape[1] != pattern.dimension:
        raise ValueError(f"The centres have {probes.shape[1]} coordinates, unlike {pattern}.")
    ball, window = Ball(np.zeros(pattern.dimension), radius), pattern.window
    probes = probes if window is None else window.wrap(probes)
    around = KDTree(images_within(pattern.points, window, radius)[0])
    counts = around.query_ball_point(probes, radius, return_length=True)
    if counts.sum() > MAX_LOCAL_POINTS:
        raise ValueError(
            f"The balls hold {counts.sum():,} points in all; the limit is {MAX_LOCAL_POINTS:,}. "
            "Use a smaller radius or fewer centres."
        )
    bars, places, horizon = _located_bars(pattern, homology_dimensions)
    images = {k: images_within(places[k], window, radius) for k in bars}
    trees = {k: (KDTree(found), rows) for k, (found, rows) in images.items()}
    return object_array(
        Diagram(
            {k: bars[k][rows[t.query_ball_point(probe, radius)]] for k, (t, rows) in trees.items()},
            n_points=count,
            volume=ball.volume,
            horizon=horizon,
        )
        for probe, count in zip(probes, counts, strict=True)
    )


def _inner_diagrams(
    batch: list[tuple[int, PointPattern]], dimensions: Any, margin: float | None
) -> list[Diagram]:
    diagrams = []
    for index, pattern in batch:
        with naming("Pattern", index):
            window = required_window(pattern, "the edge correction")
            width = _AUTO_MARGIN * mean_spacing(pattern) if margin is None else margin
            inner = inner_window(window, width)
            bars, places, horizon = _located_bars(pattern, dimensions)
        diagrams.append(
            Diagram(
                {k: bars[k][inner.contains(places[k] + _tie_break(inner))] for k in bars},
                n_points=int(inner.contains(pattern.points + _tie_break(inner)).sum()),
                volume=inner.volume,
                horizon=horizon,
            )
        )
    return diagrams


def _tie_break(inner: Window) -> FloatArray:
    """Give a tiny shift, so that of two lattice planes on opposite faces just one counts."""
    return 10 * EDGE_TOLERANCE * (inner.upper - inner.lower)


def _located_bars(
    pattern: PointPattern, dimensions: Any
) -> tuple[dict[int, FloatArray], dict[int, FloatArray], float | None]:
    """Give the finite bars, the place of each, and the diagram's horizon."""
    wanted = range(pattern.dimension) if dimensions is None else dimensions
    (diagram,) = AlphaPersistence(wanted, generators=True).transform([pattern])
    bars, places = {}, {}
    for k in diagram.dimensions:
        finite = np.isfinite(diagram.bars[k][:, 1])
        bars[k], simplices = diagram.bars[k][finite], diagram.generators[k].death[finite]
        if k == 0:
            places[k] = pattern.points[_joined_points(simplices, pattern.points)]
        else:
            vertices = pattern.points[simplices]
            steps = shortest_steps(vertices - vertices[:, :1], pattern.window)
            places[k] = vertices[:, 0] + steps.mean(axis=1)
    return bars, places, diagram.horizon


def _joined_points(edges: IndexArray, points: FloatArray) -> IndexArray:
    """Give each edge of a spanning forest its end farther from the root.

    Every point but the roots then owns one bar, so a region holds as many bars as points.
    """
    n = len(points)
    forest = coo_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), shape=(n, n))
    _, trees = csgraph.connected_components(forest, directed=False)
    # A tree's leftmost point is its root: it lies in the margin, where its lack of a bar is moot.
    by_position = np.argsort(points[:, 0], kind="stable")
    roots = by_position[np.unique(trees[by_position], return_index=True)[1]]
    depths = csgraph.dijkstra(forest, directed=False, indices=roots, min_only=True)
    return np.where(depths[edges[:, 0]] > depths[edges[:, 1]], edges[:, 0], edges[:, 1])
