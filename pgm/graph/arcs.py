"""Former names of the traversals."""

from pgm.traversal import Links, reverse
from pgm.traversal import backtrack as trace
from pgm.traversal import breadth_first as flood
from pgm.traversal import topological_sort as parents_first

__all__ = ["Links", "flood", "parents_first", "reverse", "trace"]
