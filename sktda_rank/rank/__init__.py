"""Rank functions: on a grid, as vectors, and exactly."""
