"""Kernels for Markov decision processes."""
