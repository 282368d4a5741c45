"""Moved to `pgm.arrays`."""

from pgm.arrays import bounds_of

__all__ = ["bounds_of"]
