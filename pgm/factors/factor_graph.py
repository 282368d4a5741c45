"""The factor graph that every model compiles to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from pgm.arrays import Floats, Sparse, dense
from pgm.factors.gaussian import LinearGaussian
from pgm.factors.noisy_max import Chain
from pgm.factors.protocol import Scope
from pgm.factors.table import TableFactor
from pgm.traversal import breadth_first


class Kind(Enum):
    """What a variable stands for, and so what its table holds."""

    DISCRETE = auto()
    """A random variable with states. Its table holds probabilities."""
    CONTINUOUS = auto()
    """A number or a vector. It has no table, and its evidence is a likelihood over its parents."""
    DECISION = auto()
    """An action, chosen on seeing its parents. Its table, if any, is 1 for those allowed."""
    UTILITY = auto()
    """A reward. Its table holds one for each combination of its parents, and may be negative."""


@dataclass(frozen=True, eq=False)
class FactorGraph:
    """Numbered variables, and factors over them.

    If `directed`, factor v belongs to variable v. Its scope is v's parents, and then v itself if v
    has states. A model over time lists, after those, the factors that stand in at its first steps.
    """

    sizes: Sequence[int]
    """The number of states of each variable, or 1 if it has none."""
    scopes: Sequence[Scope]
    tables: Sequence[Floats | Sparse | None]
    """Each factor's entries, with its last variable fastest, in an array of any shape.

    A sparse table is a CSR matrix with a column for each state of its last variable.
    """
    directed: bool = True
    kinds: Sequence[Kind] = ()
    """The kind of each variable. By default, those with no table are continuous."""
    lags: Sequence[tuple[int, ...]] = ()
    """Over time: for each factor, how many steps back each variable of its scope is."""
    phases: Sequence[Sequence[int]] = ()
    """Over time: the factor of each variable, at each of the first steps. The last repeats."""
    static: int = 0
    """Over time: so many variables, the first, keep one value throughout."""
    numeric_parents: Mapping[int, Sequence[tuple[int, int]]] = field(default_factory=dict)
    """For a factor that has any: each Gaussian parent, and how many steps back it is.

    They are not in its scope, which is only over the discrete parents.
    """
    gaussian: Callable[[int], LinearGaussian | None] = field(default=lambda _: None)
    """Gives the distribution in each row of a factor, if it is that of a Gaussian variable."""
    chains: Mapping[int, Chain] = field(default_factory=dict)
    """For each noisy variable that has no table of its own, the hidden links that lead to it."""

    def kind(self, variable: int) -> Kind:
        """Return the kind of `variable`."""
        if self.kinds:
            return self.kinds[variable]
        has_factor = self.directed and variable < len(self.tables)
        return Kind.CONTINUOUS if has_factor and self.tables[variable] is None else Kind.DISCRETE

    def is_continuous(self, variable: int) -> bool:
        """Return whether `variable` has numbers for values."""
        return self.kind(variable) is Kind.CONTINUOUS

    def evidence_scope(self, variable: int) -> Scope:
        """Return the variables that an observation of `variable` is a likelihood over."""
        return self.scopes[variable] if self.is_continuous(variable) else (variable,)

    def shape(self, scope: Iterable[int]) -> list[int]:
        """Return the number of states of each of `scope`."""
        return [self.sizes[variable] for variable in scope]

    def factor(self, number: int) -> TableFactor:
        """Return a factor that has a table and no lags, with that table written in full."""
        scope = self.scopes[number]
        return TableFactor(scope, dense(self.tables[number]).reshape(self.shape(scope)))

    @cached_property
    def owners(self) -> Sequence[int]:
        """The variable that each factor of a directed graph belongs to."""
        owners = list(range(len(self.scopes)))
        for phase in self.phases:
            for variable, factor in enumerate(phase):
                owners[factor] = variable
        return owners

    @cached_property
    def order(self) -> int:
        """The most steps that any factor looks back."""
        return max((lag for lags in self.lags for lag in lags), default=0)

    def links(self, factor: int) -> list[tuple[int, int]]:
        """Over time: return each parent in a factor, and how many steps back it is."""
        own = self.owners[factor], 0
        pairs = zip(self.scopes[factor], self.lags[factor], strict=True)
        return [pair for pair in pairs if pair != own]

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """Return `variables` and all that they depend on, at any step, in a directed graph."""
        return set(breadth_first(self._families, variables))

    @cached_property
    def _families(self) -> list[set[int]]:
        families: list[set[int]] = [set() for _ in self.sizes]
        for variable, scope in zip(self.owners, self.scopes, strict=True):
            families[variable].update(scope)
        for factor, parents in self.numeric_parents.items():
            families[self.owners[factor]].update(parent for parent, _ in parents)
        return families
