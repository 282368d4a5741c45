"""Decision networks, also called influence diagrams."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.evidence import evidence_items
from pgm.data.forms import Evidence
from pgm.data.states import is_missing
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ConvergenceWarning, EvidenceError, ModelError, TooLargeError, listing
from pgm.graph.variables import Name, Names
from pgm.graph.verdict import Verdict
from pgm.inference.plan import TooWideError
from pgm.networks.averaging import Context
from pgm.networks.bayes_net import BayesNet
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.following import Followed, forbidden
from pgm.networks.deciding.policy import Policy, Rule, read_policy
from pgm.networks.deciding.solution import DecisionSolution
from pgm.networks.deciding.solver import Solver
from pgm.networks.editing import Editing
from pgm.networks.queries import refusing, too_large
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.node import Node
from pgm.nodes.rewiring import at_random
from pgm.views.decisions import decision_scene
from pgm.views.static import roles_of


class DecisionNetwork(Editing):
    """A Bayes net with `Decision` and `Utility` nodes. The utilities add.

    A *policy* maps each decision to an action; to a dict, Series or function from what it
    observes to an action; or to a DataFrame of probabilities, with a column for each action.

    Parameters
    ----------
    memory
        Whether each decision knows all that earlier ones saw and did. If not, it knows only what
        it `observes`.

    Examples
    --------
    >>> from pgm.nodes.cpt import CPT
    >>> prize = {(True, "bet"): 10, (False, "bet"): -5, (True, "pass"): 0, (False, "pass"): 0}
    >>> win, play = CPT("Win", 0.5), Decision("Play", ["bet", "pass"])
    >>> game = DecisionNetwork([win, play, Utility("Prize", prize, ["Win", "Play"])])
    >>> game.solve().policy, game.value_of_information("Win", "Play")
    ({'Play': 'bet'}, 2.5)
    """

    _settings = ("memory",)

    def __init__(self, nodes: Iterable[Node], memory: bool = True) -> None:
        self.memory = memory
        super().__init__(nodes)

    def _check(self) -> None:
        if not isinstance(self.memory, bool):
            raise ModelError(f"memory is True or False, not {self.memory!r}.")

    def _context(self, node: Node) -> Context:
        chance = [at_random(each) for each in self.nodes if each._role != "utility"]
        return BayesNet(chance)._context(node)

    @property
    def decisions(self) -> tuple[Name, ...]:
        """The names of the decisions, in declared order."""
        return tuple(node.name for node in self.nodes if isinstance(node, Decision))

    @property
    def utilities(self) -> tuple[Name, ...]:
        """The names of the utilities, in declared order."""
        return tuple(node.name for node in self.nodes if isinstance(node, Utility))

    @cached_property
    def _solver(self) -> Solver:
        parents = self.dag._structure.parents
        diagram = Diagram(self.nodes, parents)
        return Solver(diagram, {at: parents[at] for at in diagram.decisions}, self.memory)

    def _decision_order(self) -> tuple[Name, ...]:
        """Return the decisions in the order that `solve` takes, and raise if that is ambiguous."""
        return tuple(self.variables[at] for at in self._solver.order())

    def _too_large(self, error: TooWideError) -> TooLargeError:
        names = [self.variables[at] for at in sorted(error.variables) if at < len(self.nodes)]
        return too_large(error, names, "Let the decisions observe or remember less.")

    def _decision(self, name: Name) -> int:
        if (at := self._names.position(name)) not in self._solver.observes:
            raise EvidenceError(f"{name} is not a decision. Use one of {listing(self.decisions)}.")
        return at

    @refusing
    def solve(self) -> DecisionSolution:
        """Return the policy of greatest expected utility. Ties go to the first declared action.

        Returns
        -------
        DecisionSolution
            With `expected_utility`, `policy`, `action` and `exact`.

        Raises
        ------
        ModelError
            If the order of the decisions is ambiguous, and the answer depends on it.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> umbrella_decision().solve().policy["Umbrella"].tolist()
        ['leave', 'leave', 'take']
        """
        return DecisionSolution(self._solver, self._solver.solve())

    def _followed(self, policy: Policy) -> Followed:
        rules = read_policy(self._solver, policy, self._names.position)
        return Followed(self._solver.diagram, rules).checked()

    @refusing
    def expected_utility(self, policy: Policy) -> float:
        """Return the expected total of the utilities under `policy`.

        Parameters
        ----------
        policy
            An entry for each decision, as the class describes; or what `solve` returned.

        Returns
        -------
        float
            The mean, over the worlds, of the sum of the utilities.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> round(umbrella_decision().expected_utility({"Umbrella": "take"}), 9)
        35.0
        """
        return self._followed(policy).expected()

    @refusing
    def follow(self, policy: Policy) -> BayesNet:
        """Return the Bayes net in which each decision is a variable that follows `policy`.

        Parameters
        ----------
        policy
            An entry for each decision, as the class describes; or what `solve` returned.

        Returns
        -------
        BayesNet
            It has no utilities.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> net = umbrella_decision()
        >>> net.follow(net.solve()).query("Umbrella").round(9).to_dict()
        {'take': 0.25, 'leave': 0.75}
        """
        return self._followed(policy).net

    @refusing
    def worlds(self, policy: Policy) -> pd.DataFrame:
        """Return a row for each world possible under `policy`, with `probability` and `utility`.

        Parameters
        ----------
        policy
            An entry for each decision, as the class describes; or what `solve` returned.

        Returns
        -------
        DataFrame
            A column for each variable and decision, and up to 10 million rows.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> umbrella_decision().worlds({"Umbrella": "take"}).shape
        (6, 5)
        """
        return self._followed(policy).worlds()

    @refusing
    def options(self, decision: Name, given: Evidence | None = None) -> pd.Series[float]:
        """Return the expected utility of each action of `decision`, in the light of `given`.

        Other decisions take the action that `given` sets, or else follow the optimal policy. An
        action that may not be allowed has NaN.

        Parameters
        ----------
        decision
            The decision whose actions are compared.
        given
            Evidence, and the actions of other decisions, as `{variable: value}`.

        Returns
        -------
        Series
            The expected total utility, by action.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> umbrella_decision().options("Umbrella", {"Forecast": "rainy"}).round(9).to_dict()
        {'take': 56.0, 'leave': 28.0}
        """
        solver = self._solver
        diagram = solver.diagram
        at = self._decision(decision)
        after = solver.precedence.after(at)
        evidence: dict[Name, Any] = {}
        done: dict[Name, Any] = {}
        for name, value in evidence_items(given):
            variable = self._names.position(name)
            if variable == at or (variable in after and variable not in solver.observes):
                raise EvidenceError(f"{name} is not known until {decision} is decided.")
            if isinstance(self.nodes[variable], Utility):
                raise EvidenceError(f"{name} is a utility, which cannot be observed.")
            (done if variable in solver.observes else evidence)[name] = value
        rules = {
            other: Rule.sure(seen, actions, diagram.sizes[other])
            for other, (seen, actions) in solver.solve().rules.items()
        }
        worths = [
            (parents, node.values)
            for node, parents in zip(self.nodes, diagram.parents, strict=True)
            if isinstance(node, Utility)
        ]
        fixed = [
            self._names.position(name) for name, value in done.items() if not is_missing(value)
        ]
        limits = forbidden(diagram, [at, *fixed])
        [actions] = diagram.domains([at])
        plans = [done | {self.variables[at]: action} for action in actions]
        found = Followed(diagram, rules).conditional(worths + limits, evidence, plans)
        totals = found[:, : len(worths)].sum(axis=1)
        totals[found[:, len(worths) :].any(axis=1)] = np.nan
        return pd.Series(totals, actions.index, name="utility")

    @refusing
    def value_of_information(self, variables: Names, decision: Name) -> float:
        """Return what the best expected utility gains if `decision` also observes `variables`.

        Parameters
        ----------
        variables
            One variable or several, none of them a consequence of `decision`.
        decision
            The decision that would see them.

        Returns
        -------
        float
            The gain, which is never negative.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> round(umbrella_decision().value_of_information("Weather", "Umbrella"), 9)
        14.0
        """
        solver = self._solver
        at = self._decision(decision)
        shown = self._names.select(variables)
        after = solver.precedence.after(at)
        for variable in shown:
            node = self.nodes[variable]
            if variable in after:
                raise EvidenceError(
                    f"{node.name} is not known until {decision} is decided, so cannot inform it."
                )
            if node._domain is None:
                raise EvidenceError(f"{node.name} has no states, so a decision cannot observe it.")
        observes = {**solver.observes, at: tuple(dict.fromkeys([*solver.observes[at], *shown]))}
        without = solver.solve()
        informed = Solver(solver.diagram, observes, self.memory).solve()
        if not (without.exact and informed.exact):
            message = "This value of information compares policies that may be only local optima."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        gain = informed.utility - without.utility
        return gain if gain > without.rounding + informed.rounding else 0.0

    def check(self, claim: str) -> Verdict:
        """Return the verdict on a claim, which draws decisions and utilities in their shapes."""
        return Verdict(self.dag, claim, roles_of(self.nodes))

    def _scene(self, options: Options) -> Scene:
        return decision_scene(self, options)


Editing._with_decisions = DecisionNetwork
