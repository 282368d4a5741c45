"""Conditional probability tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from math import prod
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.arrays import Floats, is_sparse
from pgm.data.states import States
from pgm.data.table import Table, assignment
from pgm.errors import ModelError, listing
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.categorical import Categorical
from pgm.nodes.cpt_forms import TableLike, read_form, widened
from pgm.nodes.node import Node

EXACT = 1e-12
"""A row whose sum is this close to 1 is left untouched."""
ROUNDING = 0.001 + EXACT
"""A row whose sum is this close to 1 is rescaled. Any other is an error."""
_WIDE_CELLS = 25_000_000


class CPT(Categorical):
    """P(name | parents), for a variable with finitely many states.

    Parameters
    ----------
    table
        Without parents: a number, which is P(True), or a dict, Series or sequence over the states.
        With parents: a dict from parent states to such a row; a DataFrame with an index level for
        each parent and a column for each state; a long DataFrame with a column for each variable
        and `probability`; an array of shape (*parents, states); or, for one parent, a SciPy
        sparse matrix.
    states
        The states in order, where the table does not name them or leaves some out.

    Examples
    --------
    >>> CPT("Wet", {True: 0.9, False: 0.2}, parents="Rain")
    CPT(Wet | Rain)
    Wet    True   False
    Rain
    True     0.9    0.1
    False    0.2    0.8
    """

    domain: States
    labelled = True
    """False if the states are 0, 1, … only because nothing named them."""

    def __init__(
        self,
        name: Name,
        table: TableLike,
        parents: Name | Iterable[Name] = (),
        states: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(name, parents)
        declared = None if states is None else States(self.name, states)
        form = read_form(self.name, table, self.parents, declared)
        super().__init__(name, form.parents)
        self.domain, self.labelled = form.domain, form.labelled
        self.tables = {"probability": self._distributions(form.table)}

    @classmethod
    def from_rows(
        cls, domain: States, parents: Sequence[States], values: Any, *, checked: bool = False
    ) -> "CPT":
        """Return the node for a matrix with a row for each combination of `parents`, in order.

        This is the quick way in for readers and learners. The node keeps `values` without a copy,
        and takes `checked` rows to be distributions.
        """
        names = tuple([parent.name for parent in parents])
        tables = {"probability": Table.grid(parents, values)}
        node = CPT._of(name=domain.name, parents=names, domain=domain, tables=tables)
        if checked:
            return node
        return node._changed(tables={"probability": node._distributions(tables["probability"])})

    @classmethod
    def noisy_or(
        cls, name: Name, causes: Mapping[Any, float | Mapping[Any, float]], leak: float = 0
    ) -> "CPT":
        """Return a True or False node that each cause turns on, independently, with its chance.

        A cause is active when it is True or, with two other states, in the first. Give
        `{state: chance}` for any other. `leak` is P(True) with no cause active.

        Parameters
        ----------
        name
            The name of the effect.
        causes
            By parent, the chance that it alone turns the effect on.
        leak
            The chance of the effect with no cause.

        Returns
        -------
        CPT
            A node whose table is made once it is in a network.

        Examples
        --------
        >>> from pgm import BayesNet
        >>> fever = CPT.noisy_or("Fever", {"Flu": 0.8}, leak=0.5)
        >>> BayesNet([CPT("Flu", 0.1), fever]).cpt("Fever")[True].round(2).tolist()
        [0.9, 0.5]
        """
        if not isinstance(causes, Mapping):
            raise ModelError(f"Give the causes of {name} as {{parent: chance}}, not {causes!r}.")
        chances = [dict(each) if isinstance(each, Mapping) else each for each in causes.values()]
        for cause, each in zip(("the leak", *causes), (leak, *chances), strict=True):
            for chance in each.values() if isinstance(each, dict) else [each]:
                if not isinstance(chance, Real) or not 0 <= float(chance) <= 1:
                    raise ModelError(f"{name} has the chance {chance!r} for {cause}; use 0 to 1.")
        return cls._ruled(
            name, list(causes), (True, False), partial(_noisy_or, name, chances, leak)
        )

    @classmethod
    def deterministic(
        cls,
        name: Name,
        function: Callable[..., Any],
        parents: Name | Iterable[Name],
        states: Iterable[Any] = (True, False),
    ) -> "CPT":
        """Return the node whose state is `function(*parent_states)`.

        Parameters
        ----------
        name
            The name of the variable.
        function
            Takes a state of each parent, and returns one of `states`.
        parents
            The names of the parents, in the order of the function's arguments.
        states
            The states, in order.

        Returns
        -------
        CPT
            A node whose table is made once it is in a network.

        Examples
        --------
        >>> from pgm import BayesNet
        >>> off = CPT.deterministic("Off", lambda on: not on, "On")
        >>> float(BayesNet([CPT("On", 0.25), off]).query("Off")[True])
        0.75
        """
        if not callable(function):
            raise ModelError(f"{name} needs a function of its parents' states, not {function!r}.")
        domain = States(name, states)
        return cls._ruled(name, parents, domain.labels, partial(_outcomes, domain, function))

    @classmethod
    def _ruled(cls, name: Name, parents: Any, states: Any, rule: Any) -> "CPT":
        """Return a node whose table `rule` makes once the parents' states are known."""
        named = Node(name, parents)
        return CPT._of(**vars(named), domain=States(named.name, states), _rule=rule)

    def _tabulate(self, domains: Sequence[States]) -> dict[str, Table]:
        size = 8 * prod(map(len, domains)) * len(self.domain)
        advice = "Combine its parents in small groups, through nodes in between."
        require(3 * size, f"The table of {self.name}, with {len(domains)} parents,", advice)
        return {"probability": Table.grid(domains, self._rule(domains))}

    def over(self, domain: States) -> Self:
        """Return this node with the states of `domain`, which must include its own."""
        domain = domain.renamed(self.name)
        if self._rule is not None:
            return self._changed(
                domain=domain, _rule=partial(_widened, self._rule, self.domain, domain)
            )
        if self.domain == domain or (not self.labelled and len(domain) == len(self.domain)):
            return self._changed(domain=domain, labelled=True)
        table = replace(self._table, values=widened(self.values, self.domain.labels, domain))
        return self._changed(domain=domain, labelled=True, tables={"probability": table})

    @property
    def _table(self) -> Table:
        return self._known_tables()["probability"]

    @property
    def values(self) -> Any:
        """The read-only matrix of rows by states: an array, or a SciPy CSR array if sparse."""
        return self._table.values

    @property
    def table(self) -> pd.DataFrame:
        """The probabilities, with a row for each combination of parents and a column a state.

        A sparse table of over 25 million cells comes in long form, without its zeros.
        """
        index, values = self._table.index(self.parents), self.values
        if is_sparse(values) and prod(values.shape) > _WIDE_CELLS:
            entries = values.tocoo()
            long = index.take(entries.row).to_frame(index=False)
            long[self.name] = self.domain.index.take(entries.col)
            return long.assign(probability=entries.data.copy())
        dense = values.toarray() if is_sparse(values) else values.copy()
        return pd.DataFrame(dense, index=index, columns=self.domain.index, copy=False)

    def _distributions(self, table: Table) -> Table:
        """Return `table` with rounding scaled away, if each of its rows is a distribution."""
        values = table.values
        entries = values.data if is_sparse(values) else values
        # Infinities of both signs would otherwise warn before they are refused below.
        with np.errstate(invalid="ignore"):
            sums = values.sum(axis=1)
        errors = abs(sums - 1)
        worst = errors.max()
        if not (worst <= ROUNDING and entries.min() >= 0):
            raise ModelError(self._fault(table, sums))
        if worst <= EXACT:
            return table
        divisors = np.where(errors > EXACT, sums, 1)
        if not is_sparse(values):
            return replace(table, values=values / divisors[:, None])
        scaled = values.copy()
        scaled.data /= np.repeat(divisors, np.diff(values.indptr))
        return replace(table, values=scaled)

    def _fault(self, table: Table, sums: Floats) -> str:
        """Return what is wrong with the first row that is not a distribution."""
        values, start = table.values, f"The table of {self.name}"
        lowest = values.min(axis=1).toarray().ravel() if is_sparse(values) else values.min(axis=1)
        row = int(np.argmin((abs(sums - 1) <= ROUNDING) & (lowest >= 0)))
        where = table.where(self.parents, row)
        if np.isnan(lowest[row]):
            return f"{start} has an entry that is not a number (NaN){where}."
        if lowest[row] < 0:
            return f"{start} has a negative entry{where}: {lowest[row]:.6g}. Use 0 to 1."
        hint = ""
        if not table.levels:
            hint = " If these numbers belong to the states of a parent, name it with parents=."
        elif self._looks_transposed(table):
            hint = " Its columns sum to 1, so it looks transposed: each row is one distribution."
        return f"{start} sums to {sums[row]:.6g}{where}, not 1.{hint}"

    @staticmethod
    def _looks_transposed(table: Table) -> bool:
        values = table.values
        if table.positional and len(table.levels) > 1:
            values = values.reshape(len(table.levels[0]), -1)
        return bool((abs(values.sum(axis=0) - 1) <= ROUNDING).all())

    def __repr__(self) -> str:
        if self._rule is not None or prod(self.values.shape) > 1_000_000:
            return f"{super().__repr__()} over {listing(self.domain.labels)}"
        shown = self.table.to_string(index=bool(self._table.levels), max_rows=40, max_cols=12)
        return f"{super().__repr__()}\n{shown}"


def _noisy_or(name: Name, chances: list[Any], leak: float, domains: Sequence[States]) -> Floats:
    # In logs, so that a tiny chance is not lost in 1 - (1 - chance).
    with np.errstate(divide="ignore"):
        fails = [np.log1p(-_by_state(name, *pair)) for pair in zip(chances, domains, strict=True)]
        off = reduce(lambda a, b: np.add.outer(a, b).ravel(), fails, np.log1p([-float(leak)]))
    return np.column_stack([0.0 - np.expm1(off), np.exp(off)])


def _by_state(name: Name, chance: Any, cause: States) -> Floats:
    """Return the chance that each state of `cause` turns `name` on."""
    if not isinstance(chance, dict):
        if len(cause) != 2:
            raise ModelError(
                f"{cause.name} has {len(cause)} states, so say which of them cause {name}: "
                f"{{{cause.name!r}: {{{cause[0]!r}: {chance}}}}}."
            )
        chance = {cause[cause.find(True) or 0]: chance}
    chances = np.zeros(len(cause))
    chances[[cause.position(state, ModelError) for state in chance]] = list(chance.values())
    return chances


def _outcomes(domain: States, function: Callable[..., Any], parents: Sequence[States]) -> Floats:
    values = np.zeros((prod(map(len, parents)), len(domain)))
    for row, states in enumerate(product(*parents)):
        outcome = function(*states)
        if (position := domain.find(outcome)) is None:
            given = assignment([parent.name for parent in parents], states)
            raise ModelError(domain.no_such(outcome, f", which its function gives for {given}"))
        values[row, position] = 1
    return values


def _widened(rule: Any, own: States, domain: States, parents: Sequence[States]) -> Any:
    return widened(rule(parents), own.labels, domain)
