"""Moved to `pgm.inference.plan`."""

from pgm.inference.plan import TooWideError

__all__ = ["TooWideError"]
