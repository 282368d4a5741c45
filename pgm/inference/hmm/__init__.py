"""Inference for a plain chain: one hidden variable, and sensors that depend on it alone.

`chain` answers the questions, from the likelihoods of `sensors`. Its passes over the steps are
those of `passes`, on NumPy, or of `compiled`.
"""
