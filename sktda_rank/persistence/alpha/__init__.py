"""Persistent homology of a growing union of balls."""

from sktda_rank.persistence.alpha.estimator import AlphaPersistence

__all__ = ["AlphaPersistence"]
