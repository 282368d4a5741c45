"""The compiled tier of variable elimination, and the loops of planning that have no NumPy form.

Planning works on a `flat_graph`: `relevance`, `arc_consistency` and `mplp` prune it, and `min_fill`
orders it. A plan becomes a `tree` of products of two tensors, laid out in memory as a `program`.

`contraction` runs a program's operations, `sweep` does so for the rows of evidence that an
`arrangement` feeds in, and `trace` picks states.

numba counts references to an array whenever it is passed, sliced or taken from a tuple. So hot
loops here index arrays that were unpacked beforehand, and tables with named columns hold records.
"""
