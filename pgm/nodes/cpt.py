"""Conditional probability tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.arrays import Floats, dense, is_sparse
from pgm.data.states import States, label_index
from pgm.data.table import Table, assignment
from pgm.errors import ModelError, listing
from pgm.factors.noisy_max import NoisyMax
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.categorical import Categorical
from pgm.nodes.causes import Causes, WrittenCauses, noisy_max, noisy_or
from pgm.nodes.cpt_forms import TableLike, read_form, widened
from pgm.nodes.node import Node
from pgm.nodes.row_sums import EXACT_SUM, SUM_TOLERANCE, divisors, is_one
from pgm.views.protocols import Listing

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

    _domain: States
    _is_labelled = True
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
        self._domain = form.domain
        self._is_labelled = form.labelled
        self.tables = {"probability": self._distributions(form.table)}

    @classmethod
    def _from_rows(
        cls, domain: States, parents: Sequence[States], values: Any, *, checked: bool = False
    ) -> "CPT":
        """Return the node for a matrix with a row for each combination of `parents`, in order.

        This is the quick way in for readers and learners. The node keeps `values` without a copy,
        and takes `checked` rows to be distributions.
        """
        names = tuple([parent.name for parent in parents])
        tables = {"probability": Table.grid(parents, values)}
        node = CPT._of(name=domain.name, parents=names, _domain=domain, tables=tables)
        if checked:
            return node
        return node._changed(tables={"probability": node._distributions(tables["probability"])})

    @classmethod
    def _uniform(cls, domain: States) -> "CPT":
        """Return the node with no parents whose states are all as likely."""
        return cls._from_rows(domain, [], np.full((1, len(domain)), 1 / len(domain)))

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
            A node that keeps these parameters, and so may have hundreds of causes.

        Examples
        --------
        >>> from pgm import BayesNet
        >>> fever = CPT.noisy_or("Fever", {"Flu": 0.8}, leak=0.5)
        >>> BayesNet([CPT("Flu", 0.1), fever]).cpt("Fever")[True].round(2).tolist()
        [0.9, 0.5]
        """
        parents = _named_causes(name, causes)
        return cls._ruled(name, parents, (True, False), noisy_or(name, causes, leak))

    @classmethod
    def noisy_max(
        cls,
        name: Name,
        causes: Mapping[Any, Mapping[Any, object] | Sequence[float]],
        states: Iterable[Any],
        leak: Mapping[Any, float] | Sequence[float] | None = None,
    ) -> "CPT":
        """Return a graded node: each cause proposes a grade, independently, and the highest wins.

        Parameters
        ----------
        name
            The name of the effect.
        causes
            By parent, `{grade: chance}` when it alone is active; the rest goes to the first state.
            A cause is active as in `noisy_or`. Give `{state: {grade: chance}}` for any other.
        states
            The grades, from absent up to the highest.
        leak
            `{grade: chance}` with no cause active.

        Returns
        -------
        CPT
            A node that keeps these parameters, and so may have hundreds of causes.

        Examples
        --------
        >>> from pgm import BayesNet
        >>> flu = {"mild": 0.5, "high": 0.25}
        >>> fever = CPT.noisy_max("Fever", {"Flu": flu}, states=["none", "mild", "high"])
        >>> BayesNet([CPT("Flu", 0.5), fever]).query("Fever").round(3).to_dict()
        {'none': 0.625, 'mild': 0.25, 'high': 0.125}
        """
        parents = _named_causes(name, causes)
        domain = States(name, states)
        return cls._ruled(name, parents, domain.labels, noisy_max(domain, causes, leak))

    @classmethod
    def _from_causes(cls, domain: States, parents: Sequence[States], noisy: NoisyMax) -> "CPT":
        """Return the noisy node with these parameters, whose rows must be distributions."""
        name: Any = domain.name
        names = tuple([parent.name for parent in parents])
        return CPT._of(
            name=name, parents=names, _domain=domain, tables=Causes.of(name, parents, noisy)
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
        return CPT._of(**vars(named), _domain=States(named.name, states), _rule=rule)

    @property
    def causes(self) -> pd.DataFrame | None:
        """For a noisy node, what each state of each cause proposes, and last the leak."""
        self._known_tables()
        if (causes := self._causes) is None:
            return None
        keys = zip(*causes.row_keys(self.parents), strict=True)
        index = pd.MultiIndex.from_arrays([label_index(k) for k in keys], names=["cause", "state"])
        return pd.DataFrame(causes.matrix, index, self._domain.index)

    def _tabulated(self) -> Self:
        """Return the node as a plain table."""
        return self._changed(tables=dict(self.tables)) if self._causes else self

    def _bound(self, domains: Sequence[States]) -> Self:
        if isinstance(self._rule, WrittenCauses):
            return self._changed(tables=self._rule.bound(self._domain, domains), _rule=None)
        if causes := self._causes:
            aligned = causes.aligned(domains)
            return self if aligned is causes else self._changed(tables=aligned)
        return super()._bound(domains)

    def _saved(self) -> dict[str, Any]:
        if causes := self._causes:
            parameters = {"grades": causes.grades, "proposals": causes.matrix}
            return {"states": self._domain, "noisy_max": parameters}
        return {"states": self._domain, "table": self.values}

    def _listing(self, height: int | None, width: int | None) -> Listing:
        if causes := self._causes:
            return causes.listing(self.parents, self._domain)
        corner = dense(self.values[:height, :width])
        return Listing(self.parents, self._table.levels, self._domain.labels, corner)

    def _same_table(self, other: Self, key: str) -> bool:
        if self._causes and other._causes:
            return self._causes.is_same(other._causes)
        if not (self._causes or other._causes):
            return super()._same_table(other, key)
        # A table that was worked out from the same parameters may have been rounded another way.
        noisy, plain = (self, other) if self._causes else (other, self)
        if noisy._row_count != plain._row_count:
            return False
        try:
            rows = plain._table.aligned(
                self.name, list(map(States, self.parents, noisy._table.levels))
            )
        except ModelError:
            return False
        return bool(np.allclose(noisy.values, dense(rows.values), rtol=1e-13, atol=0))

    @property
    def _row_count(self) -> int:
        return prod(map(len, self._causes.levels)) if self._causes else super()._row_count

    @property
    def _n_parameters(self) -> int:
        if (causes := self._causes) is None:
            return super()._n_parameters
        is_active = causes.matrix[:, causes.grades[:-1]].any(axis=1)
        return int(is_active.sum()) * (len(self._domain) - 1)

    def _tabulate(self, domains: Sequence[States]) -> dict[str, Table]:
        size = 8 * prod(map(len, domains)) * len(self._domain)
        advice = "Combine its parents in small groups, through nodes in between."
        require(3 * size, f"The table of {self.name}, with {len(domains)} parents,", advice)
        return {"probability": Table.grid(domains, self._rule(domains))}

    def _over(self, domain: States) -> Self:
        """Return this node with the states of `domain`, which must include its own."""
        domain = domain.renamed(self.name)
        if isinstance(self._rule, WrittenCauses):
            return self._changed(_domain=domain)
        if self._causes and self._domain != domain:
            return self._changed(_domain=domain, tables=self._causes.over(self._domain, domain))
        if self._rule is not None:
            return self._changed(
                _domain=domain, _rule=partial(_widened, self._rule, self._domain, domain)
            )
        if self._domain == domain or (not self._is_labelled and len(domain) == len(self._domain)):
            return self._changed(_domain=domain, _is_labelled=True)
        table = replace(self._table, values=widened(self.values, self._domain.labels, domain))
        return self._changed(_domain=domain, _is_labelled=True, tables={"probability": table})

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
        index = self._table.index(self.parents)
        values = self.values
        if is_sparse(values) and prod(values.shape) > _WIDE_CELLS:
            entries = values.tocoo()
            long = index.take(entries.row).to_frame(index=False)
            long[self.name] = self._domain.index.take(entries.col)
            return long.assign(probability=entries.data.copy())
        cells = values.toarray() if is_sparse(values) else values.copy()
        return pd.DataFrame(cells, index=index, columns=self._domain.index, copy=False)

    def _distributions(self, table: Table) -> Table:
        """Return `table` with rounding scaled away, if each of its rows is a distribution."""
        values = table.values
        entries = values.data if is_sparse(values) else values
        # Infinities of both signs would otherwise warn before they are refused below.
        with np.errstate(invalid="ignore"):
            sums = values.sum(axis=1)
        worst = abs(sums - 1).max()
        if not (worst <= SUM_TOLERANCE and entries.min() >= 0):
            raise ModelError(self._fault(table, sums))
        if worst <= EXACT_SUM:
            return table
        if not is_sparse(values):
            return replace(table, values=values / divisors(sums)[:, None])
        scaled = values.copy()
        scaled.data /= np.repeat(divisors(sums), np.diff(values.indptr))
        return replace(table, values=scaled)

    def _fault(self, table: Table, sums: Floats) -> str:
        """Return what is wrong with the first row that is not a distribution."""
        values = table.values
        start = f"The table of {self.name}"
        lowest = values.min(axis=1).toarray().ravel() if is_sparse(values) else values.min(axis=1)
        row = int(np.argmin(is_one(sums) & (lowest >= 0)))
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
        return bool(is_one(values.sum(axis=0)).all())

    def __repr__(self) -> str:
        if self._causes and (causes := self.causes) is not None:
            return f"{super().__repr__()}\n{causes.to_string(max_rows=40, max_cols=12)}"
        if self._rule is not None or prod(self.values.shape) > 1_000_000:
            return f"{super().__repr__()} over {listing(self._domain.labels)}"
        shown = self.table.to_string(index=bool(self._table.levels), max_rows=40, max_cols=12)
        return f"{super().__repr__()}\n{shown}"


def _named_causes(name: Name, causes: object) -> list[Any]:
    if not isinstance(causes, Mapping):
        raise ModelError(f"Give the causes of {name} as {{parent: chance}}, not {causes!r}.")
    return list(causes)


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
