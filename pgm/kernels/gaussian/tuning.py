"""Constants that choose between routes to the same answer in Gaussian networks."""

ENTRY_SECONDS = 1e-3
"""The marginal of one entry, on NumPy (benchmark `gaussian-marginals`, uncompiled)."""
HOLED_SECONDS = 1e-5
"""What each row adds to that, where rows have different holes (`growth-numeric`, uncompiled)."""
CELL_SECONDS = 3e-9
"""One cell of the squared rows of the triangular matrix (benchmark `gaussian-marginals`)."""
FEW_ENTRIES = 4
"""So few are eliminated as they come, children first, with no search for an order."""
MANY_PARTS = 1024
"""Past this, variables are asked about one by one if each depends on far fewer switches."""
COMMON_ROWS = 500
"""So many rows with the same holes get a pass of their own."""
FEW_PARTS = 16
SPARE_BYTES = 4e6
"""Past both, rows that give a switch are parted from those that must sum over it."""
GROUP_BYTES = 2e8
"""The most memory for the rows that are worked side by side."""
