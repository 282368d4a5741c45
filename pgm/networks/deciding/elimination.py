"""Planning how to solve a decision network backwards, one decision at a time.

A decision can be settled once the utilities below it, given what it knows, depend on no other
unsettled policy (Lauritzen and Nilsson, 2001); with full memory that holds for the last one. Its
best action is found for each relevant observation by eliminating the hidden variables. Those
utilities then give way to a single one, the value of the observation, and the rest is unchanged.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.errors import listing
from pgm.factors.factor_graph import Kind
from pgm.factors.protocol import Scope
from pgm.graph.relevance import requisite
from pgm.graph.steps import split_step
from pgm.inference.expectation import Expectation, Requisite, Step, Total, solve_backwards
from pgm.inference.expected_utility import sure_of
from pgm.inference.plan import TooWideError
from pgm.inference.policy_search import exhaustive_search, single_policy_updating
from pgm.kernels.bellman import tuning
from pgm.memory import require
from pgm.networks.deciding.diagram import Diagram
from pgm.traversal import breadth_first, reverse

Rules = dict[int, tuple[Scope, Ints]]
"""For each decision, the variables that it heeds and its action for each combination of them."""

_BYTES_PER_CELL = 120
_ROUNDING = 1e-13
_NEVER = 1 << 60


class Optimum(NamedTuple):
    """The best rules found, and their expected utility."""

    rules: Rules
    utility: float
    rounding: float
    """How much of `utility` may be rounding."""
    exact: bool


class Elimination:
    """The plan for a diagram whose decisions, in `order`, see what `observes` lists.

    With `memory` they also know all that those before them saw and did. Without, some may be
    left unsettled, because each one's best policy depends on another's.
    """

    def __init__(
        self, diagram: Diagram, order: Sequence[int], observes: Mapping[int, Scope], memory: bool
    ) -> None:
        self._diagram = diagram
        self._memory = memory
        self.parents = diagram.influences()
        for decision in order:
            self.parents[decision] = diagram.informative(observes[decision])
        self._children = reverse(self.parents)
        self._rank = {decision: rank for rank, decision in enumerate(order)}
        self._known: dict[int, int] = {}
        """The rank of the first decision to know each variable, in the order of coming to know."""
        self._informs: dict[int, int] = {}
        """The rank of the first decision to know each variable or a descendant of it."""
        for rank, decision in enumerate(order):
            for variable in self._family(decision):
                self._known.setdefault(variable, rank)
            above = breadth_first(self.parents, [decision], self._informs)
            self._informs |= dict.fromkeys(above, rank)
        self._arrival = {variable: at for at, variable in enumerate(self._known)}

        graph = diagram.graph
        self._tables = {at: graph.tables[at] for at in diagram.of_kind(Kind.DISCRETE)}
        self._utilities: list[Any] = []
        self._scopes: list[Scope] = []
        """The scope of each utility: the diagram's, then the value that each step leaves."""
        self._live: dict[int, None] = {}
        self._utilities_at: dict[int, list[int]] = {}
        self._spent: set[int] = set()
        for at in diagram.of_kind(Kind.UTILITY):
            self._utilities.append(graph.tables[at])
            self._add_utility(graph.scopes[at])
        self.steps: list[Step] = []
        self._unsettled = dict.fromkeys(reversed(order))
        while any([self._advance(decision) for decision in list(self._unsettled)]):  # noqa: C419
            pass
        self._remainder = self._total(self._needs(list(self._live)))

    def _family(self, variable: int) -> Scope:
        return (*self.parents[variable], variable)

    def _add_utility(self, scope: Scope, live: bool = True) -> None:
        utility = len(self._scopes)
        self._scopes.append(scope)
        if live:
            self._live[utility] = None
        for variable in scope:
            self._utilities_at.setdefault(variable, []).append(utility)

    def _below(self, decision: int) -> tuple[Iterable[int], list[int]]:
        """Return the descendants of `decision` that still matter, and the utilities on them."""
        reached = breadth_first(self._children, [decision], self._spent)
        found = {each for variable in reached for each in self._utilities_at.get(variable, ())}
        return reached, sorted(utility for utility in found if utility in self._live)

    def _needs(
        self, utilities: list[int], decision: int | None = None, share: bool = True
    ) -> list[Requisite]:
        """Return what `utilities` need, given what `decision` knows: each, or all if many."""
        rank = -1 if decision is None else self._rank[decision]
        own = () if decision is None else self._family(decision)
        known = self._known
        informs = self._informs
        knows: Callable[[int], bool] = set(own).__contains__
        if self._memory:
            knows = lambda variable: known.get(variable, _NEVER) <= rank  # noqa: E731

        def needs(some: list[int]) -> Requisite:
            targets = [variable for utility in some for variable in self._scopes[utility]]
            found = requisite(
                self.parents,
                self._children,
                targets,
                knows,
                lambda v: informs.get(v, _NEVER) <= rank,
            )
            return Requisite(some, *found)

        if share and len(utilities) > tuning.MANY_UTILITIES and (shared := needs(utilities)).tables:
            return [shared]
        return [needs([utility]) for utility in utilities]

    def _total(self, needs: list[Requisite], kept: Scope = ()) -> Total:
        """Return the plan for an expected total, by what a decision has seen and its action."""
        sizes = self._diagram.sizes
        parts = [Expectation(sizes, self._family, self._scopes, each, kept) for each in needs]
        for part, (utilities, _, tables) in zip(parts, needs, strict=True):
            if len(utilities) > 1 and part.plan.cost > tuning.SHARED_CELLS * len(tables):
                return self._total(self._needs(utilities, kept[-1] if kept else None, False), kept)
        return Total([2, *[sizes[variable] for variable in kept]], parts)

    def _relevant(self, decision: int, needs: list[Requisite]) -> Scope:
        """Return the observations that bear on `decision`, those that it remembers first."""
        heeded = set(self._diagram.graph.scopes[decision]).union(*[each.known for each in needs])
        remembered = heeded.difference(self._family(decision))
        seen = [variable for variable in self.parents[decision] if variable in heeded]
        return (*sorted(remembered, key=self._arrival.__getitem__), *seen)

    def _step(self, decision: int, seen: Scope, needs: list[Requisite]) -> Step:
        diagram = self._diagram
        cells = diagram.cells((*seen, decision))
        if cells > 1000:
            name, *names = (diagram.nodes[variable].name for variable in (decision, *seen))
            what = f"The policy for {name}, which depends on {listing(names)},"
            advice = "Let it observe less" + ", or give memory=False" * self._memory
            if self._memory and split_step(name):
                advice += ". Over many steps with a hidden state, use pgm.POMDP and solve(horizon=)"
            require(_BYTES_PER_CELL * min(cells, 10**300), what, f"{advice}.")
        expectation = self._total(needs, (*seen, decision))
        return Step(decision, seen, expectation, diagram.allowed(decision, seen))

    def _advance(self, decision: int) -> bool:
        """Settle `decision`, or else drop what it need not see. Return whether either was done."""
        reached, utilities = self._below(decision)
        needs = self._needs(utilities, decision)
        seen = self._relevant(decision, needs)
        if any(table in self._unsettled for each in needs for table in each.tables):
            dropped = set(self.parents[decision]).difference(seen)
            for variable in dropped:
                self._children[variable].remove(decision)
            self.parents[decision] = seen
            return bool(dropped)
        self.steps.append(self._step(decision, seen, needs))
        del self._unsettled[decision]
        self._spent.update(reached)
        for utility in utilities:
            del self._live[utility]
        self._add_utility(seen, live=bool(utilities))
        return True

    def solve(self) -> Optimum:
        """Run the plan, and search for the rules of the decisions that it left unsettled."""
        tables = self._tables
        utilities = list(self._utilities)
        found = solve_backwards(self.steps, tables, utilities)
        rules = {
            step.decision: (step.seen, best) for step, best in zip(self.steps, found, strict=True)
        }
        exact = True
        for decisions, own in self._teams():
            actions, is_best = self._search(decisions, own, utilities)
            exact &= is_best
            for at, chosen in actions.items():
                rules[at] = self.parents[at], chosen
            tables = tables | {at: sure_of(rules[at][1], self._diagram.sizes[at]) for at in actions}
        gains, losses = self._remainder(tables, utilities).tolist()
        return Optimum(rules, gains - losses, _ROUNDING * (gains + losses), exact)

    def _teams(self) -> list[tuple[list[int], list[int]]]:
        """Part the unsettled decisions, last first, into groups with no utility in common."""
        teams: list[tuple[set[int], set[int]]] = []
        for decision in self._unsettled:
            members = {decision}
            utilities = set(self._below(decision)[1])
            for team in [team for team in teams if team[1] & utilities]:
                teams.remove(team)
                members |= team[0]
                utilities |= team[1]
            teams.append((members, utilities))
        return [([at for at in self._unsettled if at in some], sorted(own)) for some, own in teams]

    def _search(
        self, decisions: list[int], own: list[int], utilities: Sequence[Floats]
    ) -> tuple[dict[int, Ints], bool]:
        """Return the actions of one team, and whether they are surely the best."""
        diagram = self._diagram
        allowed = {}
        steps = []
        for at in decisions:
            steps.append(self._step(at, self.parents[at], self._needs(self._below(at)[1], at)))
            flags = True if steps[-1].allowed is None else steps[-1].allowed
            allowed[at] = np.broadcast_to(flags, diagram.graph.shape(self._family(at)))
        with suppress(TooWideError):
            terms = [self._scopes[at] for at in own], [utilities[at] for at in own]
            if best := exhaustive_search(
                diagram.sizes, self.parents, allowed, self._tables, *terms
            ):
                return best, True
        total = self._total(self._needs(own))
        return single_policy_updating(steps, total, allowed, self._tables, utilities), False
