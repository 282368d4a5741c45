"""The costs and block sizes of learning. Each names the benchmark row that set it."""

SUM_SECONDS = 4e-9
"""Adding one number to its group, on NumPy (`fit-counting`)."""
DENSITY_SECONDS = 4e-9
"""One log density or table look-up, on NumPy (`naive-bayes`)."""
CROSSING_SECONDS = 2e-9
"""Counting one row against one variable, on NumPy (`structure`)."""
ENTRY_SECONDS = 1e-8
"""One pass over an entry of a sparse matrix, on SciPy (`naive-bayes`)."""

COUNTED_ROWS = 1 << 17
"""The rows of a family that one job counts (`fit-counting`)."""
SCORED_CELLS = 1 << 17
"""The scores, of cases by classes, that one job fills (`naive-bayes`)."""
MERGED_ROWS = 500
"""From this many rows on, EM merges those that are alike (`fit-em`)."""
BLOCK = 1024
"""The cases that a kernel takes at a time, to keep them in the fastest cache (`naive-bayes`)."""
NARROW = 8
"""With fewer groups than this, the long loop over cases goes innermost (`naive-bayes`)."""
NARROW_VECTORS = 16
"""For longer vectors than this, BLAS is quicker than our kernels (`regimes`)."""
JOINT_STATES = 32
"""Up to so many pairs of a regime and a component make one plain chain in EM (`regimes`)."""
COPIES = 8
COPIED_CELLS = 4096
"""A table up to this size is counted in so many copies, as neighbouring rows that add to one
cell would each wait for the last (`fit-counting`)."""
KEPT_BYTES = 100_000_000
"""The counts that a search keeps, to sum them instead of reading the rows again (`structure`)."""
SLIDE_ARCS = 4
"""A slide along an order is given up once it has lost so many arcs' worth (`gaussian-search`)."""
SHAKES = (1.2, 1.2, 0)
"""The arcs' worth that a slide may lose, in the first sweeps of a search (`gaussian-search`)."""
SHAKEN_VARIABLES = 10
"""With at most so many variables, the search is made twice (`gaussian-search`)."""
MOVE_STEPS = 100
"""The loop steps of one move in such a search, for each variable (`gaussian-search`)."""
KEPT_COVARIANCES = 1_000_000
"""The most entries, for all the columns in all the strata, that are kept (`gaussian-search`)."""
PRODUCTS_PER_READ = 100
"""Reading a column takes as long as so many of its products with others (`growth-numeric`)."""
TESTED_CELLS = 200_000
"""The covariances that one batch of PC's tests holds (`gaussian-pc`)."""
