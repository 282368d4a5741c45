"""Moved to `pgm.inference.batch`."""

from pgm.inference.batch import Batch

__all__ = ["Batch"]
