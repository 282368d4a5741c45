"""Playing an MDP out under a policy."""

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.errors import ModelError
from pgm.memory import require
from pgm.solvers.bellman.horizon import walk
from pgm.templates.mdps.dynamics import Dynamics


def episode(
    dynamics: Dynamics, chances: Floats, start: Floats, steps: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return up to `steps` outcomes, with pairs taken by `chances`, which may be by step."""
    if chances.ndim == 2 and steps > len(chances):
        raise ModelError(f"The policy covers {len(chances):,} steps, not {steps:,}.")
    require(120 * steps, f"Simulating {steps:,} steps", "Simulate fewer at a time.")
    state = int(rng.choice(len(dynamics.states), p=start))
    outcomes = dynamics.outcomes.starts, dynamics.outcomes.probability, dynamics.arrivals
    taken = walk(dynamics.process.first, np.atleast_2d(chances), outcomes, state, steps, rng)
    columns = dynamics.columns(taken)
    del columns["probability"]
    columns["terminated"] |= dynamics.terminal[dynamics.arrivals[taken]]
    return pd.DataFrame(columns, pd.RangeIndex(len(taken), name="step"), copy=False)
