"""What MDPs and POMDPs share: questions about the graph of their network."""

from collections.abc import Iterable

import pandas as pd

from pgm.drawing.drawable import Drawable
from pgm.frozen import Frozen
from pgm.graph.dag import DAG
from pgm.graph.variables import Names
from pgm.graph.verdict import Verdict
from pgm.networks.dynamic import DynamicBayesNet


class OverNetwork(Frozen, Drawable):
    """A template that stands for a dynamic decision network."""

    @property
    def network(self) -> DynamicBayesNet:
        """That network."""
        raise NotImplementedError

    @property
    def dag(self) -> DAG:
        """The graph of one step of `network`."""
        return self.network.dag

    def d_separated(self, x: Names, y: Names, given: Names | None = ()) -> bool:
        """Return whether the graph of `network` makes `x` independent of `y`.

        Parameters
        ----------
        x, y, given
            One variable or several, with steps, as in "State[2]". Those `given` are observed.

        Returns
        -------
        bool

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world().d_separated("State[0]", "State[2]", given="State[1]")
        True
        """
        return self.network.d_separated(x, y, given)

    def check(self, claim: str) -> Verdict:
        """Return the verdict on a claim of independence in `network`.

        Parameters
        ----------
        claim
            Such as "State[0] ⊥ State[2] | State[1]".

        Returns
        -------
        Verdict
            True if the claim holds. It prints its reason.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> bool(grid_world().check("Reward[0] ⊥ State[1] | State[0], Action[0]"))
        False
        """
        return self.network.check(claim)

    def check_all(self, claims: Iterable[str]) -> pd.DataFrame:
        """Return the verdicts on many claims.

        Parameters
        ----------
        claims
            Each as for `check`.

        Returns
        -------
        DataFrame
            A row for each, with `claim`, `holds` and `reason`.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world().check_all(["State[0] ⊥ State[1]"])["holds"].tolist()
        [False]
        """
        return self.network.check_all(claims)
