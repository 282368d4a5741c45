"""Markov networks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

from pgm.checks import as_list
from pgm.data.factor import Factor
from pgm.data.forms import Evidence
from pgm.data.states import States
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, listing
from pgm.factors.factor_graph import FactorGraph
from pgm.frozen import Frozen
from pgm.graph.variables import Name, Variables, as_name
from pgm.networks.findings import findings
from pgm.networks.queries import refusing
from pgm.networks.row_queries import RowQueries
from pgm.networks.trace import Traceable
from pgm.views.protocols import Finding
from pgm.views.static import markov_network_scene
from pgm.views.widget.explorable import Explorable

if TYPE_CHECKING:
    import networkx as nx


class MarkovNetwork(Frozen, Explorable, RowQueries, Traceable):
    """The distribution proportional to a product of factors.

    Parameters
    ----------
    factors
        Non-negative tables, whose states are matched by label.
    variables
        The order to declare the variables in. By default, the order in which they are first met.

    Examples
    --------
    >>> pair = MarkovNetwork([Factor([[3, 1], [1, 3]], {"A": ["x", "y"], "B": ["x", "y"]})])
    >>> pair.query("A", given={"B": "x"}).round(2).to_dict()
    {'x': 0.75, 'y': 0.25}
    """

    def __init__(self, factors: Iterable[Factor], variables: Iterable[Name] | None = None) -> None:
        listed = as_list(factors)
        known: dict[Any, States] = {}
        for factor in listed:
            if not isinstance(factor, Factor):
                raise ModelError(
                    f"A Markov network is a list of Factor(series), not of {type(factor).__name__}."
                )
            if factor._is_rounded:
                raise ModelError(
                    f"The factor over {listing(factor.variables)} has entries too small for a "
                    "float. Give the factors that it is the product of, or normalize() it."
                )
            for domain in factor._domains:
                known.setdefault(domain.name, domain)
        if not known:
            raise ModelError("A Markov network needs a factor over at least one variable.")
        self._names = Variables(known if variables is None else map(as_name, as_list(variables)))
        if set(self._names) != set(known):
            raise ModelError("variables= must list exactly the variables of the factors.")
        self.factors = tuple(factor._over(known) for factor in listed)
        self._domain_list = tuple(known[name] for name in self._names)

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables, in declared order."""
        return self._names.names

    def states(self, variable: Name) -> tuple[Any, ...]:
        """Return the states of `variable`, in declared order."""
        return tuple(self._domain_list[self._names.position(variable)])

    @cached_property
    def graph(self) -> nx.Graph[Any]:
        """The frozen networkx graph that joins the variables of each factor."""
        import networkx as nx

        graph: nx.Graph[Any] = nx.Graph()
        graph.add_nodes_from(self.variables)
        for factor in self.factors:
            graph.add_edges_from(combinations(factor.variables, 2))
        nx.freeze(graph)
        return graph

    @property
    def _observables(self) -> Sequence[States]:
        """The states of each variable."""
        return self._domain_list

    @cached_property
    def _engine_model(self) -> FactorGraph:
        """The model as arrays."""
        scopes = [tuple(self._names.select(factor.variables)) for factor in self.factors]
        tables = [factor.values.ravel() for factor in self.factors]
        return FactorGraph(list(map(len, self._domain_list)), scopes, tables, directed=False)

    @refusing
    def log_partition(self, given: Evidence | None = None) -> float:
        """Return ln of the product of the factors, summed over the states that `given` allows.

        Parameters
        ----------
        given
            Evidence, as in `query`.

        Returns
        -------
        float
            The natural logarithm, or -inf.

        Examples
        --------
        >>> pair = MarkovNetwork([Factor([[3, 1], [1, 3]], {"A": ["x", "y"], "B": ["x", "y"]})])
        >>> round(pair.log_partition(), 3)
        2.079
        """
        return self._engine.log_total(self._case(given))

    def _scene(self, options: Options) -> Scene:
        return markov_network_scene(self, options)

    def _findings(self, given: Any) -> dict[Name, Finding]:
        return findings(self._names, self._domain_list, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.factors, self.variables)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MarkovNetwork) and self.factors == other.factors

    def __hash__(self) -> int:
        return hash(self.factors)

    def __repr__(self) -> str:
        return f"MarkovNetwork of {len(self._names):,} variables and {len(self.factors):,} factors"
