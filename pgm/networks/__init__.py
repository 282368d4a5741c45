"""Bayes, Markov, dynamic and decision networks."""
