"""The constants of the Kalman filter, with the benchmark rows that set them."""

RUN_CELLS = 2**19
"""The most numbers in the tables of one run, or in its means (`kalman-smoother`)."""
LEAST_TABLES = 256
"""However wide, a run has room for so many, which short sequences can then share (the same)."""
KEPT_CELLS = 2**21
"""A smoother keeps so many numbers of a long sequence, and filters the rest twice (the same)."""
GROUP_ROWS = 2**15
"""The rows of short sequences that one thread takes at a time (`kalman-likelihood`)."""
CHOLESKY_ENTRIES = 9
"""A table with fewer entries is always made by reflections (the same)."""
PANEL_SEQUENCES = 64
"""So many sequences that are alike take their steps together (the same)."""
PANEL_WORK = 2**21
PANEL_PIECES = 12
"""Threads share their products in pieces of at least that size, and at most so many (the same)."""
WRITE_WORK = 16
"""Writing one number of their result takes as long as so many products (`kalman-filter`)."""

ENTRY_SECONDS = 2e-5
"""Reflecting one entry of a table on NumPy (`scripts`, as are the next four)."""
ROW_SECONDS = 1e-6
"""The rest of a row's work on NumPy."""
PRODUCT_SECONDS = 5e-10
"""One product in a step of sequences that are alike, on NumPy."""
SETTLING_STEPS = 40
"""About how many new tables follow a change in the pattern of holes."""
NUMPY_TABLES = 2000
"""After so many tables, the NumPy tier asks again whether compiling pays."""
