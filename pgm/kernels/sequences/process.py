"""Evidence over time."""

from pgm.factors.sequences import Sequences

__all__ = ["Sequences"]
