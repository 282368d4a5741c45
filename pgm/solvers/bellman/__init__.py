"""Solvers of the Bellman equations of a Markov decision process."""
