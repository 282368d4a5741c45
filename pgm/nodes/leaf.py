"""The former name of `NumericNode`."""

from pgm.nodes.numeric import NumericNode as Leaf

__all__ = ["Leaf"]
