"""What a Markov chain and an HMM have in common."""

from typing import Any

import pandas as pd

from pgm.data.states import States
from pgm.graph.variables import Name
from pgm.networks.dynamic import DynamicBayesNet


class ChainModel(DynamicBayesNet):
    """A dynamic network whose first variable moves as a Markov chain, and is what calls ask of."""

    @property
    def _subject(self) -> int:
        return 0

    @property
    def name(self) -> Name:
        """The name of the variable that moves."""
        return self.variables[0]

    @property
    def _domain(self) -> States:
        """Its states, with their positions."""
        return self._observables[0]  # type: ignore[no-any-return]

    def states(self, variable: Name | None = None) -> tuple[Any, ...]:
        """Return the states of `variable`, by default the one that moves, in declared order."""
        return super().states(self.name if variable is None else variable)

    @property
    def transition(self) -> pd.DataFrame:
        """P(next state | state), with a row for each "from"."""
        return self.cpt(self.name)
