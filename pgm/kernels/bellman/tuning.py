"""What chooses among the ways to solve a decision problem. None of it changes an answer."""

# The NumPy tier's costs, in seconds (benchmark `scripts`).
ENTRY_SECONDS = 2e-9
"""One stored probability in one backup."""
PAIR_SECONDS = 1e-8
"""One pair, in the search for each state's best."""
USUAL_BACKUPS = 30
"""What a solve costs, as far as can be told at its start."""
SWEEPS_SECONDS = 1e-8
"""A slowly mixing process, for each stored probability times the root of the number of states."""

# Exact evaluation (benchmark `mdp`, on smaller cases).
FEW_STATES = 40
"""Policy iteration is quickest up to this size."""
EXACT_STATES = 2000
"""A policy can be evaluated by a linear solve in moments, up to this size."""

# Modified policy iteration (benchmark `mdp`: dense and random).
EVALUATION_GAINS = 1e-6, 0.2
"""The least and the most of the span that a partial evaluation aims to leave."""
STALL = 10, 0.93
"""After so many passes, an evaluation has stalled if each leaves this share of the span."""
STALL_IF_FLAT = 4, 0.87
MOST_ROUNDS = 30

# Sweeps (benchmark `mdp`: grids and queue).
SEARCHES = 4
"""The searches that order the states, each from the best that those before did not find."""
SWEEPS = 8
"""The most in a round."""
JACOBI_SWEEPS = 60
"""The same on NumPy, where an improvement costs far more than a sweep."""
PLAIN_ROUNDS = 12
"""Rounds before BiCGSTAB is tried."""
KRYLOV = 0.1, 10, 3
"""The share of the residual that BiCGSTAB aims to leave, its most steps, and the sweeps in each of
its products. An even number of those would hide errors that alternate."""
KRYLOV_IF_SETTLED = 1e-4, 300, 1
NEAR_ROUNDING = 8
"""A residual within this factor of rounding may come no lower."""
PATIENCE = 100
"""Rounds that may pass without halving the residual."""
FIRST_ROUNDS = 8
"""Rounds that a small or local process is given before its states may be renumbered."""
NEARBY = 40
"""A move is local if it changes the state's number by at most this."""
BAND = 12
"""The widest band for which banded LU beats sparse LU."""

# Kernels (benchmark `mdp`).
LONG_ROW = 16
"""Rows longer than this are always worth skipping."""
ROW_COST = 3
"""Starting a row, in entries."""
ENTRIES_FOR_THREADS = 700_000
ENTRIES_PER_PIECE = 4_000_000

# Decision networks (benchmark `decisions`).
DIRECT_CELLS = 4096
"""One pass over every combination of states beats a plan, up to this many."""
MOST_OPERANDS = 24
MANY_UTILITIES = 8
"""More utilities than this share one elimination."""
SHARED_CELLS = 50_000
"""They do so only while it forms at most this many cells for each table."""
MOST_PASSES = 64
"""The kernels make a pass for each kept combination, and beat NumPy up to this many."""
BYTES_PER_CELL = 64
