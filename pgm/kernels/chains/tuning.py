"""The constants that choose among the solvers of a chain. None of them changes an answer."""

# Benchmark `stationary`.
LARGEST_BLOCK = 128
"""The states that a dense elimination takes at once."""
PIVOT_SECONDS = 2e-5
"""Eliminating one state of a block, on NumPy."""

# Benchmark `sparse-chains`.
ALWAYS_DENSE = 200
"""Up to this many states, a sparse system is solved as a dense one."""
MOST_DENSE = 16_000
"""Past this many, a dense elimination takes minutes."""
WORK_PER_MOVE = 10_000
"""Elimination comes before iteration while it takes fewer multiplications than this a move."""
LAST_RESORT_WORK = 1e11
"""The multiplications, about a minute's, that elimination may take once iteration has failed."""
MOST_HUBS = 40
"""Each weakly joined part of a chain costs one more iterative solve."""
CENSORING_SECONDS = 3e-10
"""A sparse elimination on SciPy, for each move squared."""
ROUND_WORK = 2500
"""One round of it takes as long, for each move, as this many multiplications of a dense one."""

# Benchmark `pagerank`.
LINK_SECONDS = 6e-9
"""Following one link, or visiting one page, in a step of power iteration on NumPy."""
USUAL_STEPS = 60
"""The steps that power iteration takes on a well-linked graph."""
MOST_SWEEPS = 3000
"""Past this many steps or sweeps, solving the surfer's chain is quicker."""
REMEMBERED_SWEEPS = 5
"""The sweeps that one extrapolation combines."""
SLOW_SWEEP = 0.3
"""Extrapolation starts once a sweep leaves over this share of the residual."""
NUMBERING_SECONDS = 5e-8
"""Numbering the two pages of a link, by pandas."""
PAGES_AT_ONCE = 256
"""The pages whose links are read from Python's dicts together, and so stay in the cache."""
