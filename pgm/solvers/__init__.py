"""Stationary, PageRank and Bellman solvers."""
