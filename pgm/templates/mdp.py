"""Markov decision processes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, count_of, listing
from pgm.graph.dag import DAG
from pgm.kernels.randomness import generator
from pgm.memory import require
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.timeline import Timeline
from pgm.solvers.bellman import discounted, episodic
from pgm.solvers.bellman.horizon import backward_induction, follow_schedule
from pgm.solvers.bellman.policies import policy_iteration
from pgm.templates.chains.tables import read_start
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdps.accuracy import Solver, within
from pgm.templates.mdps.arrays import from_arrays
from pgm.templates.mdps.dynamics import Dynamics
from pgm.templates.mdps.episodes import episode
from pgm.templates.mdps.network import skeleton, unrolled
from pgm.templates.mdps.policy import read_policy
from pgm.templates.mdps.solution import MDPSolution, labelled_values
from pgm.templates.mdps.table import from_table
from pgm.views.mdp import mdp_scene

if TYPE_CHECKING:
    from pgm.graph.verdict import Verdict

_EXACT_STATES = 2000


class MDP(Drawable):
    """A Markov decision process: the dynamic network with one `State`, `Action` and `Reward`.

    Parameters
    ----------
    table
        A DataFrame with a row for each outcome: `state`, `action`, `next_state`, `probability`,
        `reward` and optionally `terminated`, which ends the episode on that transition. Only the
        listed actions are available, and a state with no rows is terminal. Repeated rows add.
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
        table: pd.DataFrame,
        discount: float,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
    ) -> None:
        self.dynamics = from_table(table, _discount(discount), states, actions)
        """The process as arrays, with its labels."""

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        discount: float,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
    ) -> MDP:
        """Return the MDP with a dense or sparse matrix for each action, whose rows are "from".

        `rewards` has shape (states, actions), with -inf where an action is not available.
        States and actions are 0, 1, … unless given.
        """
        return cls._of(from_arrays(transitions, rewards, _discount(discount), states, actions))

    @classmethod
    def _of(cls, dynamics: Dynamics) -> MDP:
        model = object.__new__(cls)
        model.dynamics = dynamics
        return model

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, in declared order."""
        return tuple(self.dynamics.states)

    @property
    def actions(self) -> tuple[Any, ...]:
        """The actions, in declared order."""
        return tuple(self.dynamics.actions)

    @property
    def terminal(self) -> tuple[Any, ...]:
        """The states that have no action."""
        return tuple(compress(self.dynamics.states, self.dynamics.terminal))

    @property
    def discount(self) -> float:
        """What a reward is worth one step before it comes."""
        return self.dynamics.process.discount

    @property
    def table(self) -> pd.DataFrame:
        """The outcomes, one a row, in the form that `MDP` takes."""
        everything = np.arange(len(self.dynamics.outcomes.reward))
        return pd.DataFrame(self.dynamics.columns(everything), copy=False)

    def with_discount(self, discount: float) -> MDP:
        """Return the same process under another discount."""
        process = replace(self.dynamics.process, discount=_discount(discount))
        return self._of(replace(self.dynamics, process=process))

    def solve(self, tol: float | None = None, horizon: int | None = None) -> MDPSolution:
        """Return the optimal values and policy, by the fastest method for this process.

        Parameters
        ----------
        tol
            How far any value may be from the truth. The default is 1e-8, or the last digits of a
            float where the values are too large for that.
        horizon
            The number of steps, if it is limited. Values and actions then depend on the step.

        Raises
        ------
        ConvergenceError
            If the values are unbounded, or floats cannot hold them to within `tol`.
        """
        if horizon is None:
            return self._solve(tol, discounted.solve, episodic.by_sweeps)
        steps = count_of("horizon", horizon, least=1)
        size = 40 * steps * len(self.dynamics.states)
        require(size, f"A horizon of {steps:,} steps", "Leave it out for an unlimited one.")
        return self._solve(tol, lambda process, _: backward_induction(process, steps))

    def value_iteration(self, tol: float | None = None, max_iter: int = 1_000_000) -> MDPSolution:
        """Back up every value, from zero, until all are within `tol` of the truth.

        With no discount, backups prove no bound, so their policy is then checked exactly.
        """
        limit = count_of("max_iter", max_iter, least=1)
        solver, guess = discounted.value_iteration, episodic.by_values
        return self._solve(tol, partial(solver, max_iter=limit), partial(guess, max_iter=limit))

    def policy_iteration(self) -> MDPSolution:
        """Evaluate a policy exactly and improve it, until no action is better."""
        return self._solve(None, policy_iteration, episodic.by_policies)

    def _solve(
        self, tol: float | None, solver: Solver, guess: episodic.Guess | None = None
    ) -> MDPSolution:
        if guess is not None and self.discount == 1:
            solver = partial(episodic.solve, guess=guess)
        dynamics = self.dynamics
        return MDPSolution(dynamics, within(tol, solver, dynamics, dynamics.process))

    def evaluate(self, policy: Any) -> Any:
        """Return the expected total of discounted rewards from each state, under `policy`.

        A policy is one action for all states; a dict, Series or function from state to action;
        a DataFrame of probabilities, states by actions; or the policy of a finite horizon.
        """
        dynamics = self.dynamics
        chances = read_policy(dynamics, policy)
        if chances.ndim == 2:
            return labelled_values(dynamics, follow_schedule(dynamics.process, chances))
        solver: Solver = discounted.solve
        if self.discount == 1:
            solver = partial(episodic.solve, guess=episodic.by_sweeps)
        elif len(dynamics.states) <= _EXACT_STATES:
            solver = policy_iteration
        found = within(None, solver, dynamics, dynamics.process.mixed(chances))
        return labelled_values(dynamics, found.values)

    def _start(self, start: Any, over: Dynamics) -> Floats:
        """Return the distribution that `start` stands for, `over` states that may add END."""
        chances = read_start(self.dynamics.states.renamed("The MDP"), start, order=1, what="start")
        return np.pad(chances, (0, len(over.states) - len(chances)))

    def chain(self, policy: Any, start: Any = None) -> MarkovChain:
        """Return the Markov chain of states under `policy`, from `start` or from any state alike.

        Terminal states stay put, and `terminated` rows lead to an added state, `pgm.END`.
        """
        chances, closed = read_policy(self.dynamics, policy), self.dynamics.closed
        if chances.ndim == 2:
            raise ModelError("A chain needs one policy for all steps, such as policy.loc[0].")
        added = len(closed.pair_actions) - len(chances)
        moves = closed.process.mixed(np.append(chances, np.ones(added))).compact()
        initial = self._start(start, closed)
        return MarkovChain(moves, initial, name="State", states=closed.states.labels)

    def simulate(self, policy: Any, start: Any, steps: int, seed: Any = None) -> pd.DataFrame:
        """Return one episode: a row for each step, until it ends or has taken `steps` steps.

        The columns are `state`, `action`, `next_state`, `reward` (not discounted) and
        `terminated`, which marks the step that ends the episode. `start` is a state or a
        distribution over them.
        """
        dynamics, steps = self.dynamics, count_of("steps", steps)
        chances = read_policy(dynamics, policy)
        return episode(dynamics, chances, self._start(start, dynamics), steps, generator(seed))

    def unroll(self, horizon: int, start: Any) -> DecisionNetwork:
        """Return the decision network of `horizon` steps from `start`, a state or a distribution.

        Step t has `State[t]`, `Action[t]` and `Reward[t]`, the expected reward times discountᵗ.
        """
        steps = count_of("horizon", horizon, least=1)
        closed = self.dynamics.closed
        return unrolled(closed, self._start(start, closed), steps)

    @property
    def timeline(self) -> Timeline:
        """A dynamic network with this graph, and no more than one state and action."""
        return skeleton()

    @property
    def dag(self) -> DAG:
        """The graph of one step, over `State`, `Action` and `Reward`."""
        return self.timeline.dag

    def d_separated(self, x: Any, y: Any, given: Any = ()) -> bool:
        """Return whether `x` is independent of `y`, all named with steps as in "State[2]"."""
        return self.timeline.d_separated(x, y, given)

    def check(self, claim: str) -> Verdict:
        """Return the verdict on a claim such as "State[0] ⊥ State[2] | State[1]"."""
        return self.timeline.check(claim)

    def check_all(self, claims: Iterable[str]) -> pd.DataFrame:
        """Return a row for each claim, with `claim`, `holds` and `reason`."""
        return self.timeline.check_all(claims)

    def _scene(self, options: Options) -> Scene:
        return mdp_scene(self, self.dynamics.states, self.timeline, options)

    def _action_probabilities(self, policy: Any) -> Floats:
        """Return P(action | state) at the first step of `policy`, shape (states, actions)."""
        chances = np.atleast_2d(read_policy(self.dynamics, policy))[0]
        return self.dynamics.by_state_and_action(chances, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        dynamics = self.dynamics
        return self._of, (replace(dynamics, process=replace(dynamics.process)),)

    def __eq__(self, other: object) -> bool:
        """Return whether the discount, states, actions and outcomes are the same."""
        if not isinstance(other, MDP):
            return False
        mine, theirs = self.dynamics, other.dynamics
        return (
            self.discount == other.discount
            and (mine.states, mine.actions) == (theirs.states, theirs.actions)
            and all(map(np.array_equal, mine.fingerprint(), theirs.fingerprint()))
        )

    def __hash__(self) -> int:
        return hash((self.discount, len(self.dynamics.states), self.dynamics.actions))

    def __repr__(self) -> str:
        dynamics = self.dynamics
        groups = {
            "states": dynamics.states.labels,
            "actions": self.actions,
            "terminal": self.terminal,
        }
        lines = [
            f"  {name}: {listing(labels, most=6)}" for name, labels in groups.items() if labels
        ]
        return "\n".join([f"MDP with discount {self.discount:.15g}", *lines])


def _discount(discount: Any) -> float:
    number = isinstance(discount, Real) and not isinstance(discount, bool)
    if not (number and 0 <= discount <= 1):
        raise ModelError(f"The discount must be a number from 0 to 1, not {discount!r}.")
    return float(discount)
