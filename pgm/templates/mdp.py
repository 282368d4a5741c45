"""Markov decision processes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self, TypeAlias, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm.arrays import Array, Floats, SparseMatrix
from pgm.checks import is_number
from pgm.data.states import States
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, count_of, listing
from pgm.kernels.bellman.episodes import play
from pgm.kernels.bellman.tuning import EXACT_STATES, FEW_STATES
from pgm.kernels.randomness import Seed, generator
from pgm.memory import require
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.solvers.bellman.backward_induction import backward_induction, evaluate_by_step
from pgm.solvers.bellman.episodic import guess_by_policies, total_reward
from pgm.solvers.bellman.modified_policy_iteration import modified_policy_iteration
from pgm.solvers.bellman.policy_iteration import policy_iteration
from pgm.solvers.bellman.process import compact
from pgm.solvers.bellman.value_iteration import undiscounted_guess, value_iteration
from pgm.templates.chains.tables import Start, read_start
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdps.accuracy import Solver, within
from pgm.templates.mdps.arrays import from_arrays
from pgm.templates.mdps.base import OverNetwork
from pgm.templates.mdps.network import from_network, to_network, unrolled
from pgm.templates.mdps.outcomes import Dynamics, Outcomes
from pgm.templates.mdps.policy import Policy, read_policy
from pgm.templates.mdps.rounds import from_policy, sweep_until, sweeps_only, wants_history
from pgm.templates.mdps.solution import MDPSolution, labelled_values
from pgm.templates.mdps.table import from_table
from pgm.views.mdp import mdp_scene

Matrix: TypeAlias = ArrayLike | SparseMatrix


class MDP(OverNetwork):
    """A Markov decision process: the dynamic network with one `State`, `Action` and `Reward`.

    Parameters
    ----------
    table
        A DataFrame with a row for each outcome: `state`, `action`, `next_state`, `probability`,
        `reward` and optionally `terminated`, which ends the episode on that transition. Only the
        listed actions are available, and a state with no rows is terminal. Repeated rows add.
        Or a `DynamicBayesNet` with the shape of `network`, under any names.
    discount
        From 0 to 1. With 1, every episode must be able to end, or to go on at no reward.
    states, actions
        Their order, if not that in which the table first names them.

    Examples
    --------
    >>> rows = [("out", "work", "out", 1.0, 1.0), ("out", "retire", "home", 1.0, 6.0)]
    >>> table = pd.DataFrame(rows, columns="state action next_state probability reward".split())
    >>> best = MDP(table, discount=0.9).solve()
    >>> best.policy["out"], round(float(best.values["out"]), 8)
    ('work', 10.0)
    """

    def __init__(
        self,
        table: pd.DataFrame | DynamicBayesNet,
        discount: float,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
    ) -> None:
        if not isinstance(table, DynamicBayesNet):
            self._dynamics = from_table(table, _discount(discount), states, actions)
        elif states is None and actions is None:
            self._dynamics = from_network(table, _discount(discount))
        else:
            raise ModelError("A network has its own states and actions, so leave those out.")

    @classmethod
    def from_arrays(
        cls,
        transitions: Iterable[Matrix] | Mapping[Any, Matrix],
        rewards: Matrix | Iterable[Matrix] | Mapping[Any, Matrix],
        discount: float,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
    ) -> Self:
        """Return the MDP that has a transition matrix for each action.

        Parameters
        ----------
        transitions
            Dense or sparse matrices, whose rows are "from", in a list or in a dict by action.
        rewards
            Of shape (states, actions), with -inf where an action is not available; or one for
            each state; or by (action, state, next state), laid out like `transitions`.
        discount
            From 0 to 1.
        states, actions
            The labels. They are those of any DataFrame given, or else 0, 1, …

        Returns
        -------
        MDP

        Examples
        --------
        >>> stay, swap = np.eye(2), np.eye(2)[::-1]
        >>> MDP.from_arrays([stay, swap], [[0, 0], [1, 0]], 0.5).solve().values.tolist()
        [1.0, 2.0]
        """
        return cls._of(from_arrays(transitions, rewards, _discount(discount), states, actions))

    @classmethod
    def _of(cls, dynamics: Dynamics) -> Self:
        model = object.__new__(cls)
        model._dynamics = dynamics
        return model

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, in declared order."""
        return tuple(self._dynamics.states)

    @property
    def actions(self) -> tuple[Any, ...]:
        """The actions, in declared order."""
        return tuple(self._dynamics.actions)

    @property
    def terminal(self) -> tuple[Any, ...]:
        """The states that have no action."""
        return tuple(compress(self._dynamics.states, self._dynamics.terminal))

    @property
    def discount(self) -> float:
        """What a reward is worth one step before it comes."""
        return self._dynamics.process.discount

    @property
    def table(self) -> pd.DataFrame:
        """The outcomes, one a row, in the form that `MDP` takes."""
        return self._dynamics.labelled(self._dynamics.outcomes)

    @property
    def network(self) -> DynamicBayesNet:
        """The dynamic network of `State`, `Action` and `Reward`, with a uniform first state.

        Large tables stay sparse. `Reward` is not discounted, and has the parent `State[t+1]` if
        it depends on the next state. Terminal states stay put, as does `pgm.END`.
        """
        return self._network

    @cached_property
    def _network(self) -> DynamicBayesNet:
        return to_network(self._dynamics.closed)

    def with_discount(self, discount: float) -> Self:
        """Return the same process under another discount.

        Parameters
        ----------
        discount
            From 0 to 1.

        Returns
        -------
        MDP

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world().with_discount(0.9).discount
        0.9
        """
        process = replace(self._dynamics.process, discount=_discount(discount))
        return self._of(replace(self._dynamics, process=process))

    @overload
    def solve(self, tol: float | None = None, horizon: None = None) -> MDPSolution[pd.Series]: ...
    @overload
    def solve(self, tol: float | None, horizon: int) -> MDPSolution[pd.DataFrame]: ...
    @overload
    def solve(self, *, horizon: int) -> MDPSolution[pd.DataFrame]: ...
    def solve(self, tol: float | None = None, horizon: int | None = None) -> MDPSolution[Any]:
        """Return the optimal values and policy, by the fastest method for this process.

        Parameters
        ----------
        tol
            How far any value may be from the truth. The default is 1e-8. It shrinks with rewards
            below 1, and is the last digits of a float where the values are too large for it.
        horizon
            The number of steps, if it is limited. Values and actions then depend on the step.

        Returns
        -------
        MDPSolution
            With `values`, `policy`, `q_values`, `error_bound` and `iterations`.

        Raises
        ------
        ConvergenceError
            If the values are unbounded, or floats cannot hold them to within `tol`.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world().solve().policy[(3, 1)]
        'left'
        >>> grid_world().solve(horizon=4).policy.loc[0][(3, 1)]
        'up'
        """
        if horizon is None:
            return self._solve(self._fastest(exact_up_to=FEW_STATES), tol)
        steps = count_of("horizon", horizon, least=1)
        size = 40 * steps * len(self._dynamics.states)
        require(size, f"A horizon of {steps:,} steps", "Leave it out for an unlimited one.")
        return self._solve(lambda process, _: backward_induction(process, steps), tol)

    def value_iteration(
        self,
        tol: float | None = None,
        max_iter: int = 1_000_000,
        *,
        sweeps: int | None = None,
        history: bool = False,
    ) -> MDPSolution[pd.Series]:
        """Back up every value, from zero, until all are within `tol` of the truth.

        With no discount, backups prove no bound, so their policy is then checked exactly.

        Parameters
        ----------
        tol
            As for `solve`.
        max_iter
            The most backups to make before raising `ConvergenceError`.
        sweeps
            Stop after exactly so many backups. The policy is then the best by those values.
        history
            Keep the values and the policy after each backup, in the result's `history`.

        Returns
        -------
        MDPSolution

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world(discount=0.9).value_iteration(tol=0.01).error_bound < 0.01
        True
        """
        limit = count_of("max_iter", max_iter, least=1)
        history = wants_history(history)
        if sweeps is not None:
            if tol is not None:
                raise ModelError("Value iteration stops at tol= or after sweeps=. Give one.")
            return sweeps_only(self._dynamics, count_of("sweeps", sweeps), history)
        if history:
            return sweep_until(self._dynamics, self._fastest(FEW_STATES), tol, limit)
        if self.discount < 1:
            return self._solve(partial(value_iteration, max_iter=limit), tol)
        guess = partial(undiscounted_guess, max_iter=limit)
        return self._solve(partial(total_reward, guess=guess), tol)

    def policy_iteration(
        self, policy: Policy = None, *, history: bool = False
    ) -> MDPSolution[pd.Series]:
        """Evaluate a policy exactly and improve it, until no action is better.

        Parameters
        ----------
        policy
            The policy to start from, as `evaluate` takes it, with one action in each state. With
            no discount, a state from which it would never end starts from an action that does.
        history
            Keep the policy and the values of each round, in the result's `history`.

        Returns
        -------
        MDPSolution

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world(discount=0.9).policy_iteration().policy[(1, 1)]
        'up'
        """
        if wants_history(history) or policy is not None:
            return from_policy(self._dynamics, policy, history)
        if self.discount < 1:
            return self._solve(policy_iteration)
        return self._solve(partial(total_reward, guess=guess_by_policies))

    def _fastest(self, exact_up_to: int) -> Solver:
        if self.discount == 1:
            return total_reward
        is_small = len(self._dynamics.states) <= exact_up_to
        return policy_iteration if is_small else modified_policy_iteration

    def _solve(self, solver: Solver, tol: float | None = None) -> MDPSolution[Any]:
        dynamics = self._dynamics
        return MDPSolution(dynamics, within(tol, solver, dynamics, dynamics.process))

    @overload
    def evaluate(self, policy: MDPSolution[pd.DataFrame]) -> pd.DataFrame: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(self, policy: pd.DataFrame) -> pd.Series | pd.DataFrame: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(self, policy: Policy) -> pd.Series: ...
    def evaluate(self, policy: Policy) -> pd.Series | pd.DataFrame:
        """Return the expected total of discounted rewards from each state, under `policy`.

        Parameters
        ----------
        policy
            One action for all states; a dict, Series or function from state to action; a
            DataFrame of probabilities, states by actions; or the policy of a finite horizon.

        Returns
        -------
        Series or DataFrame
            The values by state; with a horizon, by step and state.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> round(float(grid_world().evaluate("right")[(3, 3)]), 3)
        0.784
        """
        dynamics = self._dynamics
        chances = read_policy(dynamics, policy)
        if chances.ndim == 2:
            return labelled_values(dynamics, evaluate_by_step(dynamics.process, chances))
        solver = self._fastest(exact_up_to=EXACT_STATES)
        found = within(None, solver, dynamics, dynamics.process.mixed(chances))
        return labelled_values(dynamics, found.values)

    def _start(self, start: Start, over: Dynamics) -> Floats:
        """Return the distribution that `start` stands for, `over` states that may add END."""
        states = self._dynamics.states.renamed("The MDP")
        chances = read_start(states, start, order=1, what="start")
        return np.pad(chances, (0, len(over.states) - len(chances)))

    def chain(self, policy: Policy, start: Start = None) -> MarkovChain:
        """Return the Markov chain of the states under `policy`.

        Parameters
        ----------
        policy
            As for `evaluate`, and the same at every step.
        start
            A state, or a distribution over them. By default all are alike.

        Returns
        -------
        MarkovChain
            Terminal states stay put, and `terminated` rows lead to an added state, `pgm.END`.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> float(grid_world().chain("up", start=(1, 1)).distribution(1)[(1, 2)])
        0.8
        """
        chances = read_policy(self._dynamics, policy)
        if chances.ndim == 2:
            raise ModelError("A chain needs one policy for all steps, such as policy.loc[0].")
        closed = self._dynamics.closed
        chances = np.pad(chances, (0, len(closed.pair_actions) - len(chances)), constant_values=1)
        moves = compact(closed.process.mixed(chances).transitions)
        initial = self._start(start, closed)
        return MarkovChain(moves, initial, name="State", states=closed.states.labels)

    def simulate(
        self,
        policy: Policy,
        start: Start,
        steps: int,
        seed: Seed = None,
    ) -> pd.DataFrame:
        """Return one episode: a row for each step, until it ends or has taken `steps` steps.

        Parameters
        ----------
        policy
            As for `evaluate`.
        start
            A state, or a distribution over them.
        steps
            The most steps to take.
        seed
            Makes the episode repeatable.

        Returns
        -------
        DataFrame
            `state`, `action`, `next_state`, `reward` (not discounted) and `terminated`, which
            marks the step that ends the episode.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> grid_world(slip=0).simulate("right", (1, 3), steps=9)["reward"].tolist()
        [-0.04, -0.04, 1.0]
        """
        dynamics = self._dynamics
        steps = count_of("steps", steps)
        chances = read_policy(dynamics, policy)
        if chances.ndim == 2 and steps > len(chances):
            raise ModelError(f"The policy covers {len(chances):,} steps, not {steps:,}.")
        require(120 * steps, f"Simulating {steps:,} steps", "Simulate fewer at a time.")
        rng = generator(seed)
        state = int(rng.choice(len(dynamics.states), p=self._start(start, dynamics)))
        ways = dynamics.starts, dynamics.outcomes.probability, dynamics.arrivals
        uniforms = rng.random((steps, 2))
        taken = play(dynamics.process.first, np.atleast_2d(chances), ways, state, uniforms)
        episode = dynamics.labelled(dynamics.outcomes.take(taken)).drop(columns="probability")
        episode["terminated"] |= dynamics.terminal[dynamics.arrivals[taken]]
        return episode.rename_axis("step")

    def unroll(self, horizon: int, start: Start, memory: bool = True) -> DecisionNetwork:
        """Return `network` as a decision network of `horizon` steps.

        Parameters
        ----------
        horizon
            The number of actions taken.
        start
            A state, or a distribution over them.
        memory
            Whether a policy may depend on earlier steps. The best never needs to.

        Returns
        -------
        DecisionNetwork
            Step t has `State[t]`, `Action[t]` and `Reward[t]`, the expected reward times
            discountᵗ. If that depends on the next state, `State[horizon]` comes last.

        Examples
        --------
        >>> from pgm.gallery.decisions import grid_world
        >>> round(grid_world().unroll(1, start=(3, 3)).solve().expected_utility, 3)
        0.792
        """
        steps = count_of("horizon", horizon, least=1)
        chances = self._start(start, self._dynamics.closed)
        return unrolled(self.network, chances, steps, self.discount, memory)

    def _scene(self, options: Options) -> Scene:
        return mdp_scene(self, self._dynamics.states, options)

    def _action_probabilities(self, policy: Policy) -> Floats:
        """Return P(action | state) at the first step of `policy`, shape (states, actions)."""
        chances = np.atleast_2d(read_policy(self._dynamics, policy))[0]
        return self._dynamics.by_state_and_action(chances, 0)

    @classmethod
    def _restore(
        cls,
        discount: float,
        states: Iterable[Hashable],
        actions: Iterable[Hashable],
        columns: Sequence[Array],
    ) -> Self:
        """Return the MDP that has these `columns` in its `table`, with positions for labels."""
        domains = States("state", states), States("action", actions)
        return cls._of(Dynamics.of(*domains, Outcomes(*columns), discount))

    def __reduce__(self) -> tuple[Any, ...]:
        dynamics = self._dynamics
        labels = dynamics.states.labels, dynamics.actions.labels
        if dynamics.listed is not None:
            return self._restore, (self.discount, *labels, tuple(dynamics.listed))
        # Matrices take a fifth of the room of their outcomes.
        process = dynamics.process
        pairs = dynamics.by_state_and_action(np.arange(len(process.rewards)), 0)
        matrices = [process.transitions[column] for column in pairs.T]
        rewards = dynamics.by_state_and_action(process.rewards, -np.inf)
        return self.from_arrays, (matrices, rewards, self.discount, *labels)

    def __eq__(self, other: object) -> bool:
        """Return whether the discount, states, actions and outcomes are the same."""
        if not isinstance(other, MDP):
            return False
        mine = self._dynamics
        theirs = other._dynamics
        return (
            self.discount == other.discount
            and (mine.states, mine.actions) == (theirs.states, theirs.actions)
            and all(map(np.array_equal, mine.outcomes.in_order(), theirs.outcomes.in_order()))
        )

    def __hash__(self) -> int:
        return hash((self.discount, len(self._dynamics.states), self._dynamics.actions))

    def __repr__(self) -> str:
        groups = {"states": self.states, "actions": self.actions, "terminal": self.terminal}
        lines = [f"  {name}: {listing(each, most=6)}" for name, each in groups.items() if each]
        return "\n".join([f"MDP with discount {self.discount:.15g}", *lines])


def _discount(discount: float) -> float:
    if not (is_number(discount) and 0 <= discount <= 1):
        raise ModelError(f"The discount must be a number from 0 to 1, not {discount!r}.")
    return float(discount)
