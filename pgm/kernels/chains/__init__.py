"""Kernels for the solvers of Markov chains."""
