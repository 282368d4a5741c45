"""Factors, and the factor graph that every model compiles to."""
