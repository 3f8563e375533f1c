"""Persistent homology rank functions for point patterns, as scikit-learn estimators."""

from importlib.metadata import version

from sktda_rank import plot, simulate, weights
from sktda_rank.conversion import as_diagrams
from sktda_rank.decomposition import WeightedFunctionalPCA, component_functions
from sktda_rank.diagram import Diagram
from sktda_rank.geometry import Ball, Box, PointPattern, Polygon, Window
from sktda_rank.inference.csr import RankCSRTest
from sktda_rank.inference.envelopes import Envelope
from sktda_rank.inference.multiple import adjust_pvalues
from sktda_rank.inference.results import RankTestResult
from sktda_rank.inference.statistics import Finding
from sktda_rank.persistence.alpha import AlphaPersistence
from sktda_rank.rank.function import RankFunction
from sktda_rank.rank.vectorizer import RankFunctionVectorizer
from sktda_rank.weights import Cutoff, Exponential, Gaussian, Uniform

__version__ = version("sktda-rank")

__all__ = [
    "AlphaPersistence",
    "Ball",
    "Box",
    "Cutoff",
    "Diagram",
    "Envelope",
    "Exponential",
    "Finding",
    "Gaussian",
    "PointPattern",
    "Polygon",
    "RankCSRTest",
    "RankFunction",
    "RankFunctionVectorizer",
    "RankTestResult",
    "Uniform",
    "WeightedFunctionalPCA",
    "Window",
    "adjust_pvalues",
    "as_diagrams",
    "component_functions",
    "plot",
    "simulate",
    "weights",
]
