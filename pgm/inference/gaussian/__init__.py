"""Inference where Gaussian variables depend on one another, and on discrete *switches*.

The numbers are eliminated first, for every combination of their switches. That leaves tables of
likelihoods over the switches, which the discrete algorithms take as evidence.
"""
