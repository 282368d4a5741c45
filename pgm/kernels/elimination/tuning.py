"""Costs and thresholds of elimination, each with the benchmark row that set it.

They choose between routes to the same answer. A *cell* is one entry of a table, visited by compiled
code, and a *step* is the unit in which the search for an ordering counts its work.
"""

NUMPY_CELL_SECONDS = 6e-9
NUMPY_FACTOR_SECONDS = 4e-5
"""One forward pass on NumPy, for each cell and each factor (`scripts`)."""
PYTHON_STEP_SECONDS = 4e-7
"""One step of ordering, in Python (`scripts`)."""
NUMPY_BYTES_PER_CELL = 64
"""More than either tier needs. Past the memory limit by this count, the kernels decide."""

MOST_TRIES = 200
MOST_STEPS = 4e7
CELLS_PER_SEARCH_STEP = 20
"""The search for an ordering may take a step for so many cells of the best one (`marginals`)."""
FULL_SEARCH_CELLS = 4.5e7
FULL_SEARCH_RUNS = 30
"""A plan that is both smaller and run less often than this gets only part of that (`scripts`)."""
CELLS_PER_PLANNING_STEP = 12
"""Planning afresh takes as long as visiting so many cells for each step (`marginals`)."""
HALVING_PLANS = 4
NUMPY_HALVING_PLANS = 24
"""Halving is tried on a plan that runs as long as making so many takes (`marginals`, `scripts`)."""
WORTH_NARROWING = 20_000
NARROWING_PASSES = 6
"""Arc consistency is tried on plans of more cells than this, for so many passes (`query`)."""
TINY_VARIABLES = 120
TINY_CELLS = 40_000
"""Below these, a standing plan finds every marginal sooner than a new one finds one (`query`)."""

MPLP_SWEEPS = (4, 60, 500)
MPLP_SLACKS = (0, 1, 4, 16)
MPLP_CELLS_PER_ENTRY = 12
MPLP_LEAST_CELLS = 1e7
MPLP_MOST_CELLS = 2e9
MOST_BRANCHES = 100
BRANCHING_CELLS = 2e8
"""The rounds of bounding, their cost, and the limits on the search in one round (`explanation`)."""
MPLP_BEHIND = 0.001
"""The share of weight for a variable that a sweep has finished with (`explanation`)."""

PAIRING_WINDOW = 6
"""How many of a bucket's tensors are compared, to find the next two to multiply (`circuits`)."""
SHORT_LOOP = 8
LONG_LOOP = 32
WORTH_WIDENING = 2048
"""Loops too short to vectorise, loops long enough, and products that repay them (`circuits`)."""
MOST_CHOICES = 32
"""The combinations of states that one operation maximises over, if it can stop (`explanation`)."""
SMALL_ARENA = 4096
"""An arena of fewer numbers is copied whole for each run (`circuits`)."""

CHUNK_CELLS = 1 << 19
CHUNK_WORK = 2e8
NUMPY_CHUNK_WORK = 4e6
"""Limits on the evidence, and on the cells visited, in a chunk of rows (`rows`, `scripts`)."""
CACHE_CELLS = 1 << 17
"""The numbers that stay in the processor's cache, which bounds the rows side by side (`rows`)."""
THREAD_CELLS = 1e6
"""The cells that repay handing some rows to another thread (`informative`)."""
SIDE_BY_SIDE = 3
"""How many times quicker a cell is to visit when rows run side by side (`rows`)."""
WORTH_SAMPLING = 2e4
"""With a shared plan of more cells than this, a plan for the holes is tried too (`rows`)."""
LOOPED_VARIABLES = 8192
"""The rows times the variables in a chunk whose rows are planned one by one (`rows`)."""
ROW_PLANNING_CELLS = 1e6
FACTOR_PLANNING_CELLS = 300
"""Planning for a row alone, and for each factor (`rows`, `fit-em`)."""
SAMPLED_ROWS = 8
HOLE_FACTOR_CELLS = 1500
HOLE_ENTRY_CELLS = 20
"""Planning for holes, for each factor and each entry, as judged from so many rows (`fit-holes`)."""
HOLE_ROW_CELLS = 3e5
"""A row whose holes cost more repays a plan of its own, which drops zeros (`fit-holes`)."""
WITNESS_TRIES = 12
"""The search for possible states gives up after so many tries for each state (`rows`)."""
HOLE_FACTOR_NUMBERS = 100
HOLE_CHUNK_NUMBERS = 1 << 20
HOLE_KEPT_NUMBERS = 1 << 25
"""The memory of such plans: for each factor, in a chunk, and kept between updates (`fit-holes`)."""
SHARED_STATES = 64
"""Evidence on up to this many states is looked up in an identity matrix (`rows`)."""

DRAWS_AT_ONCE = 1 << 14
STATES_AT_ONCE = 1 << 26
MINI_BUCKET_CELLS = 1 << 20
"""Limits on `estimate`: its draws and states in one piece, and its look-ahead (`estimate`)."""
