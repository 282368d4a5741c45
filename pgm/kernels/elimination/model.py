"""A model as the engine sees it, and the steps from a question to its plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgm.arrays import Floats, Ints
from pgm.kernels.elimination.factor_graph import FactorGraph, Scopes, narrow
from pgm.kernels.elimination.ordering import Ordering, first_ordering, improved

_WORTH_NARROWING = 20_000


@dataclass(frozen=True)
class Model:
    """Factors over numbered variables.

    If `directed`, factor v is P(v | parents), over the parents and then v. A leaf, whose values
    are numbers, has one state, a scope of its parents alone, and no table: it enters as a
    likelihood that comes with the evidence.
    """

    sizes: Sequence[int]
    scopes: Sequence[tuple[int, ...]]
    tables: Sequence[Floats | None]
    directed: bool

    def is_leaf(self, variable: int) -> bool:
        """Return whether `variable` has numbers for values."""
        return self.directed and variable < len(self.tables) and self.tables[variable] is None

    def evidence_scope(self, variable: int) -> tuple[int, ...]:
        """Return the variables that an observation of `variable` is a likelihood over."""
        return self.scopes[variable] if self.is_leaf(variable) else (variable,)

    def ancestors(self, variables: Sequence[int]) -> list[int]:
        """Return the factors that matter to `variables`. The others sum to 1."""
        if not self.directed:
            return list(range(len(self.scopes)))
        found, waiting = set(variables), list(variables)
        while waiting:
            variable = waiting.pop()
            for parent in self.scopes[variable] if variable < len(self.scopes) else ():
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return sorted(factor for factor in found if factor < len(self.scopes))


def rough_ordering(graph: FactorGraph, scopes: Scopes, stages: Ints) -> tuple[Scopes, Ordering]:
    """Return a first ordering, having dropped impossible states where that may repay the search."""
    ordering = first_ordering(scopes, stages)
    if ordering.cost > _WORTH_NARROWING + 2 * scopes.cells:
        narrowed = narrow(graph, scopes)
        if narrowed.sizes.sum() < scopes.sizes.sum():
            return narrowed, first_ordering(narrowed, stages)
    return scopes, ordering


def good_ordering(
    graph: FactorGraph, scopes: Scopes, stages: Ints, runs: float = 1
) -> tuple[Scopes, Ordering]:
    """Return the scopes to plan over and their ordering, for a plan that is run `runs` times."""
    scopes, ordering = rough_ordering(graph, scopes, stages)
    return scopes, improved(scopes, stages, ordering, runs)
