"""Markov chains: a dynamic network of one variable."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Any, Self, cast, overload

import numpy as np
import pandas as pd

from pgm.arrays import Flags, Floats
from pgm.checks import as_list, is_several
from pgm.data.forms import By, Partitioned, Sequences, Unknown
from pgm.data.states import States
from pgm.data.table import joint_index
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.drawing.text import count
from pgm.errors import EvidenceError, ModelError, TooLargeError, count_of, listing
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, as_name
from pgm.learning.absorbing import with_absorbing
from pgm.learning.sources import source_of
from pgm.learning.training import Effort, estimator_of, train
from pgm.learning.weights import Weights
from pgm.memory import require
from pgm.nodes.cpt import CPT
from pgm.nodes.cpt_forms import TableLike
from pgm.solvers.chains import hitting
from pgm.solvers.chains.classes import Matrix
from pgm.solvers.chains.evolution import advance
from pgm.solvers.chains.histories import Histories, joint_of, over_history, return_times
from pgm.templates.chains.base import ChainModel
from pgm.templates.chains.classes import CommunicatingClass, LabelledClasses
from pgm.templates.chains.data import blank_table, count_sparsely, fits_in_full, read_sequences
from pgm.templates.chains.paths import log_probability_of
from pgm.templates.chains.sparse import SparseHistories
from pgm.templates.chains.tables import Start, earlier, initial_nodes, read_start, transition_node
from pgm.views.chain import chain_scene

_MOST_STEPS = 2_000_000
"""The rows of one `distribution`, which take about half a minute."""


class MarkovChain(ChainModel):
    """A variable whose next state depends only on its last `order` states.

    Parameters
    ----------
    transition
        A dict of rows, a DataFrame, an array or a SciPy sparse matrix. Rows are "from". With a
        higher `order` they are histories: tuples of states, oldest first.
    initial
        The distribution at step 0, or one state; uniform by default. With a higher `order`, it is
        over the tuples of the first `order` states.
    states
        The states in order, for a table that does not name them.

    Examples
    --------
    >>> weather = MarkovChain({"sun": {"sun": 0.9, "rain": 0.1}, "rain": {"sun": 0.3, "rain": 0.7}})
    >>> weather.stationary().round(2).to_dict()
    {'sun': 0.75, 'rain': 0.25}
    """

    def __init__(
        self,
        transition: TableLike,
        initial: Start = None,
        name: Name = "X",
        order: int = 1,
        *,
        states: Iterable[Any] | None = None,
    ) -> None:
        order = count_of("order", order, least=1)
        node = transition_node(as_name(name), transition, order, states)
        # Binding first names any missing row before a table is made for every history.
        node = node._bound([node._domain.renamed(parent) for parent in node.parents])
        super().__init__(initial_nodes(node._domain, initial, order), [node])

    @classmethod
    def from_data(
        cls,
        sequences: Sequences | Partitioned,
        order: int = 1,
        pseudocount: float | Mapping[Any, float] = 0,
        by: By = None,
        *,
        name: Name | None = None,
        states: Iterable[Any] | None = None,
        absorbing: Hashable | Iterable[Hashable] = None,
        weights: Weights | None = None,
    ) -> Self:
        """Return the chain whose first states and moves are as frequent as in `sequences`.

        Parameters
        ----------
        sequences
            One sequence, a list of them, or a table. A string is a sequence of characters.
        order
            The number of earlier states that the next depends on.
        pseudocount, by, weights
            As in `pgm.fit`.
        name
            The name of the variable; for a table, its column of states.
        states
            The states in order, including any that the data lacks.
        absorbing
            The states that stay put. By default, if there are several sequences and each ends in
            a state that is never left, they are those. Any other such state gets a uniform row.

        Returns
        -------
        MarkovChain
            With the record of the fit in `training`. If a row for every history would not fit in
            memory, it stores only those that occur, and refuses the calls that need them all.

        Examples
        --------
        >>> MarkovChain.from_data(["abba", "bb"]).transition.loc["b"].round(2).to_dict()
        {'a': 0.33, 'b': 0.67}
        """
        order = count_of("order", order, least=1)
        steps, by, domain, holes = read_sequences(sequences, name, by, states, weights)
        if order > 1 and not fits_in_full(len(domain), order):
            counted = count_sparsely(domain, order, steps, by, pseudocount, absorbing)
            return cast(Self, SparseChain(domain, *counted))
        table = blank_table(len(domain), order, counted=not holes)
        blank = cls(table, name=as_name(domain.name), order=order, states=domain.labels)
        source = source_of(blank, steps, by)
        blank, held = with_absorbing(blank, domain, source, absorbing)
        return train(blank, source, replace(estimator_of(blank, pseudocount), held=held), Effort())

    def _check(self) -> None:
        super()._check()
        node = self.nodes[0]
        if len(self._names) > 1 or not isinstance(node, CPT) or not 0 < self.order == self._warmup:
            raise ModelError(
                f"A Markov chain is one variable with states, whose table depends on "
                f"{listing(earlier(node.name, max(self._warmup, 1)))}. For any other shape, use "
                "pgm.DynamicBayesNet."
            )

    @property
    def initial(self) -> pd.Series[float]:
        """The distribution of the first state; with a higher order, of the first history."""
        steps = [at_step(self.name, step) for step in range(self.order)]
        return self._by_history(self._start(None), "probability", steps)

    @overload
    def distribution(self, t: int, start: Start = None) -> pd.Series[float]: ...
    @overload
    def distribution(self, t: Iterable[int], start: Start = None) -> pd.DataFrame: ...
    def distribution(
        self, t: int | Iterable[int], start: Start = None
    ) -> pd.Series[float] | pd.DataFrame:
        """Return P(state at step t).

        Parameters
        ----------
        t
            A step, counting from 0, or several.
        start
            One state or a distribution, to stand in for `initial`.

        Returns
        -------
        Series or DataFrame
            By state; for several steps, with a row for each.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> weather.distribution(2).round(2).to_dict()
        {'sun': 0.84, 'rain': 0.16}
        """
        steps = self._steps(t if is_several(t) else [t])
        belief = self._start(start)
        now = self.order - 1
        found = {}
        for step in sorted(set(steps)):
            if step > now:
                belief = advance(self._histories.moves, belief, step - now)
                now = step
            found[step] = self._histories.marginal(belief, lag=now - step)
        if not is_several(t):
            return self._by_state(found[steps[0]], "probability")
        rows = np.reshape([found[step] for step in steps], (len(steps), len(self._domain)))
        return pd.DataFrame(rows, index=pd.Index(steps, name="step"), columns=self._domain.index)

    def _steps(self, asked: Iterable[object]) -> list[int]:
        steps = list(islice(asked, _MOST_STEPS + 1))
        if len(steps) > _MOST_STEPS:
            raise TooLargeError(
                f"distribution gives a row for at most {_MOST_STEPS:,} steps. Ask for those that "
                "matter, as in range(0, last, 1000): each can be as far ahead as you like."
            )
        size = 24 * len(steps) * len(self._domain)
        require(size, "The table of distributions", "Ask for fewer steps.")
        return [count_of("t", step) for step in steps]

    def n_step(self, n: int) -> pd.DataFrame:
        """Return P(state n steps on | state now), laid out like `transition`.

        Parameters
        ----------
        n
            The number of steps.

        Returns
        -------
        DataFrame
            A row for each state now, and a column for each state then.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> weather.n_step(2).loc["rain"].round(2).to_dict()
        {'sun': 0.48, 'rain': 0.52}
        """
        values = self._histories.n_step(count_of("n", n))
        parents = [self._domain.renamed(name) for name in earlier(self.name, self.order)]
        return CPT._from_rows(self._domain, parents, values, checked=True).table

    def probability(
        self, path: Sequences, given: Sequences | None = None, *, unknown: Unknown = "raise"
    ) -> float:
        """Return P(the chain begins with `path`), the chance of its first state included.

        A path, and `given`, is a sequence in which None stands for any state, or {step: state}.

        Parameters
        ----------
        path
            The states from step 0.
        given
            What is known of the path.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        float
            The probability.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> round(weather.probability(["sun", None, "rain"]), 2)
        0.16
        """
        return math.exp(self.log_probability(path, given, unknown=unknown))

    def log_probability(
        self, path: Sequences, given: Sequences | None = None, *, unknown: Unknown = "raise"
    ) -> float:
        """Return the logarithm of `probability`, which does not underflow.

        Parameters
        ----------
        path
            The states from step 0.
        given
            What is known of the path.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        float
            The natural logarithm, or -inf.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> round(weather.log_probability(["sun"] * 10_000))
        -1053
        """
        return log_probability_of(self, path, given, unknown)

    def stationary(self, start: Start = None) -> pd.Series[float]:
        """Return the distribution that a step leaves unchanged: the long-run share of time.

        Parameters
        ----------
        start
            Where the chain begins: one state, or a distribution.

        Returns
        -------
        Series
            The probability of each state.

        Raises
        ------
        ModelError
            If there are several, unless `start` (a state or a distribution) says where to begin.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> weather.stationary().round(2).tolist()
        [0.75, 0.25]
        """
        if start is None and self._histories.classes.closed.sum() > 1:
            raise ModelError(
                f"{self.name} has no single stationary distribution, because it has "
                f"{self._classes.endings_in_words()}. See stationary_distributions() for one "
                "each, or stationary(start=) for the long run from a given start."
            )
        shares = self._histories.long_run(None if start is None else self._start(start))
        return self._by_state(shares, "probability")

    def stationary_distributions(self) -> pd.DataFrame:
        """Return a row for each closed class. Every stationary distribution is a mix of these.

        Returns
        -------
        DataFrame
            Closed classes by states.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=2).stationary_distributions().to_numpy().tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
        """
        rows = self._histories.stationary_distributions()
        return pd.DataFrame(rows, self._classes.endings(), self._domain.index, copy=False)

    def classes(self) -> list[CommunicatingClass]:
        """Return the groups of states that lead to one another, each with `closed` and `period`.

        Returns
        -------
        list
            A tuple of states for each communicating class.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=4).classes()
        [(0,), (1, 2, 3), (4,)]
        """
        return self._classes.listed()

    @property
    def is_irreducible(self) -> bool:
        """Whether every state leads to every other."""
        classes = self._histories.classes
        return bool(classes.closed.sum() == 1 and self._histories.marginal(classes.recurrent).all())

    @property
    def period(self) -> int:
        """The length of the cycle that the chain settles into; 1 if it is aperiodic.

        With several closed classes, this is the least common multiple of their periods.
        """
        classes = self._histories.classes
        return math.lcm(*np.unique(classes.periods[classes.closed]).tolist())

    @property
    def is_aperiodic(self) -> bool:
        """Whether the distribution converges from every start."""
        return self.period == 1

    def hitting_times(self, target: Hashable | Iterable[Hashable]) -> pd.Series[float]:
        """Return the expected steps from each state to `target`, which is one state or several.

        It is 0 at the target, and inf from where the target may never be reached.

        Parameters
        ----------
        target
            One state, or several.

        Returns
        -------
        Series
            By the state that the chain is in.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> weather.hitting_times("rain").round(2).to_dict()
        {'sun': 10.0, 'rain': 0.0}
        """
        times = hitting.hitting_times(
            self._histories.moves, self._targets(target), self._histories.classes
        )
        return self._by_history(times, "steps")

    def hitting_probabilities(self, target: Hashable | Iterable[Hashable]) -> pd.Series[float]:
        """Return the chance, from each state, of ever being at `target`: one state or several.

        Parameters
        ----------
        target
            One state, or several.

        Returns
        -------
        Series
            By the state that the chain is in.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=2).hitting_probabilities(2).tolist()
        [0.0, 0.5, 1.0]
        """
        chances = hitting.hitting_probabilities(
            self._histories.moves, self._targets(target), self._histories.classes
        )
        return self._by_history(chances, "probability")

    def return_times(self) -> pd.Series[float]:
        """Return the expected steps between visits to each state; inf for a transient one.

        Returns
        -------
        Series
            By state.

        Examples
        --------
        >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]], "sun", states=["sun", "rain"])
        >>> weather.return_times().round(2).to_dict()
        {'sun': 1.33, 'rain': 4.0}
        """
        if self.order > 1 and len(self._histories.membership.state) > len(self._domain):
            raise ModelError(
                f"The return times of {self.name} depend on its start, because its histories have "
                f"{self._classes.endings_in_words()}. See summary() for those of each class."
            )
        return self._by_state(return_times(self._histories.long_run()), "steps")

    def absorption(self) -> pd.DataFrame:
        """Return the chance, from each state, of ending in each closed class.

        A column is labelled by its absorbing state, or by the tuple of its class's states.

        Returns
        -------
        DataFrame
            States by closed classes.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=4).absorption().loc[1].round(2).to_dict()
        {0: 0.75, 4: 0.25}
        """
        chances = hitting.absorption(self._histories.moves, self._histories.classes)
        return pd.DataFrame(chances, self._history_index(), self._classes.endings(), copy=False)

    @overload
    def expected_visits(self, start: None = None) -> pd.DataFrame: ...  # type: ignore[overload-overlap]
    @overload
    def expected_visits(self, start: Start) -> pd.Series[float]: ...
    def expected_visits(self, start: Start = None) -> pd.DataFrame | pd.Series[float]:
        """Return the expected number of steps spent in each state, the first step included.

        Among transient states this is the fundamental matrix. A recurrent state that can be
        reached has inf.

        Parameters
        ----------
        start
            Where the chain begins: one state, or a distribution.

        Returns
        -------
        DataFrame or Series
            A row for each state to begin from; with `start`, that one row.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=4).expected_visits(2).round(2).tolist()
        [inf, 1.0, 2.0, 1.0, inf]
        """
        chain = self._histories
        if start is not None:
            visits = hitting.visits_from(chain.moves, chain.classes, self._start(start))
            return self._by_state(chain.marginal(visits), "visits")
        table = hitting.expected_visits(chain.moves, chain.classes, chain.latest)
        return pd.DataFrame(table, self._history_index(), self._domain.index, copy=False)

    def summary(self) -> pd.DataFrame:
        """Return each state's class, kind, period, share of time in its class, and return time.

        Returns
        -------
        DataFrame
            A row for each state.

        Examples
        --------
        >>> from pgm.gallery import gamblers_ruin
        >>> gamblers_ruin(goal=2).summary()["kind"].tolist()
        ['absorbing', 'transient', 'absorbing']
        """
        return self._classes.summary()

    def _scene(self, options: Options) -> Scene:
        return chain_scene(self, options)

    def _first_order(self) -> tuple[States, Matrix]:
        """Return the states and transition matrix of the equivalent first-order chain."""
        if self.order == 1:
            return self._domain, self._histories.moves
        return States(self.name, product(self._domain, repeat=self.order)), self._histories.moves

    def __repr__(self) -> str:
        return f"MarkovChain of {count(len(self._domain), 'state')}: {self.nodes[0]!r}"

    @cached_property
    def _histories(self) -> Histories:
        """The first-order chain of the last `order` states, as arrays."""
        return Histories(self._table_at(self.order))

    @cached_property
    def _classes(self) -> LabelledClasses:
        return LabelledClasses(self._domain, self._histories)

    def _table_at(self, step: int) -> Matrix:
        """Return P(state at `step` | all earlier states), whichever of them its node lists."""
        lags = [link.lag for link in self._roles[self._place_at(0, step)].links]
        return over_history(self.node(at_step(self.name, step)).values, lags, step)

    def _start(self, start: Any) -> Floats:
        """Return the chance of each first history, by `start` or else by the initial nodes."""
        if start is not None:
            return read_start(self._domain, start, self.order, "start")
        return joint_of([self._table_at(step) for step in range(self.order)])

    def _targets(self, target: Any) -> Flags:
        """Return which histories end in `target`."""
        states = self._domain
        listed = as_list(target) if states.find(target) is None else [target]
        are_flags = len(listed) > 1 and all(isinstance(each, bool | np.bool_) for each in listed)
        if isinstance(target, Mapping) or (are_flags and not isinstance(states[0], bool)):
            raise EvidenceError(
                "Give the target as a state or a list of states, and not as flags or weights."
            )
        if not listed:
            raise EvidenceError(
                f"The target is empty. Give one or more of {listing(states.labels)}."
            )
        return np.isin(self._histories.latest, [states.position(state) for state in listed])

    def _by_state(self, values: Floats, name: str) -> pd.Series[float]:
        return pd.Series(values, index=self._domain.index, name=name, copy=False)

    def _history_index(self, levels: Sequence[str] = ()) -> pd.Index:
        if self.order == 1:
            return self._domain.index
        levels = levels or [*earlier(self.name, self.order - 1), str(self.name)]
        return joint_index([self._domain.index.rename(level) for level in levels])

    def _by_history(
        self, values: Floats, name: str, levels: Sequence[str] = ()
    ) -> pd.Series[float]:
        return pd.Series(values, index=self._history_index(levels), name=name, copy=False)


class SparseChain(SparseHistories, MarkovChain):
    """What `MarkovChain.from_data` gives where a table of every history would not fit in memory."""
