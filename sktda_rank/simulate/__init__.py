"""Seeded simulators of point patterns and images."""

from sktda_rank.simulate.clusters import baddeley_silverman, matern_cluster, thomas
from sktda_rank.simulate.dipolar import colloids
from sktda_rank.simulate.lattices import lattice
from sktda_rank.simulate.packings import sphere_packing
from sktda_rank.simulate.random_points import binomial, inhomogeneous_poisson, poisson
from sktda_rank.simulate.repulsion import strauss

__all__ = [
    "baddeley_silverman",
    "binomial",
    "colloids",
    "inhomogeneous_poisson",
    "lattice",
    "matern_cluster",
    "poisson",
    "sphere_packing",
    "strauss",
    "thomas",
]
