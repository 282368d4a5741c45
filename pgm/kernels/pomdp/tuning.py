"""The constants of the point-based solver. They change its speed, and no bound depends on them.

All were set by the benchmark `pomdp`.
"""

FEWEST_ADDED = 12
GROWTH = 0.2
"""A round adds this share of the beliefs that were added before it, or else the fewest."""
REFRESHED = 6
"""For each belief to add, so many successors are first interpolated anew."""
PIECES = 3
"""The most points, apart from the corners, that a successor is interpolated from."""
SETTLED = 0.05
"""A round iterates a bound until it is within this share of the gap from its limit."""
DIRECT_UNKNOWNS = 1500
"""Up to this many values are found by a sparse LU factorisation, and more by iteration."""
CHEAP_LOOP = 30_000
"""A controller with up to this many entries is closed in every round."""
LOOP_SHARE = 0.001
"""A larger one waits until its entries are this share of the products in the backups since."""
BLOCK_CELLS = 250_000
"""The size of a temporary array."""
RATIO_SECONDS = 5e-9
"""On NumPy, the time for one ratio in the sawtooth interpolation."""
SWEEPS = 30
"""The most backups of the upper bound in one round."""
EVALUATIONS = 6
"""The most policies to evaluate after those, where the upper bound has not settled."""
