"""Numerics of Markov chains. A matrix is dense or SciPy sparse, and its rows are "from"."""
