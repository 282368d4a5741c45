"""Solving a decision network backwards, one decision at a time.

A decision can be settled once the utilities below it, given what it knows, depend on no other
unsettled policy (Lauritzen and Nilsson, 2001); with full memory that holds for the last one. Its
best action is found for each relevant observation by eliminating the hidden variables. Those
utilities then give way to a single one, the value of the observation, and the rest is unchanged.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pgm.arrays import Flags, Floats, Ints
from pgm.errors import listing
from pgm.graph.relevance import requisite
from pgm.kernels.elimination.expectation import Scope, first_best, taken
from pgm.memory import require
from pgm.networks.deciding.diagram import MANY_STAKES, Diagram, Needs, Outlook
from pgm.traversal import breadth_first, reverse

Rules = dict[int, tuple[Scope, Ints]]
"""For each decision, the variables that it heeds and its action for each combination of them."""

_BYTES_PER_CELL = 120
_NEVER = 1 << 60


@dataclass(frozen=True)
class Choice:
    """A plan for the best action of one decision, at each combination of what it has `seen`."""

    decision: int
    seen: Scope
    outlook: Outlook
    allowed: Flags | None


class Elimination:
    """The plan for a diagram whose decisions, in `order`, see what `observes` lists.

    With `memory` they also know all that those before them saw and did. Without, some may be
    left `unsettled`, because each one's best policy depends on another's.
    """

    def __init__(
        self, diagram: Diagram, order: Sequence[int], observes: Mapping[int, Scope], memory: bool
    ) -> None:
        self.diagram, self._memory = diagram, memory
        self.parents = list(diagram.parents)
        for decision in order:
            self.parents[decision] = observes[decision]
        self._children = reverse(self.parents)
        self._rank = {decision: rank for rank, decision in enumerate(order)}
        self._known: dict[int, int] = {}
        """The rank of the first decision to know each variable, in the order of coming to know."""
        self._informs: dict[int, int] = {}
        """The rank of the first decision to know each variable or a descendant of it."""
        for rank, decision in enumerate(order):
            for variable in (*observes[decision], decision):
                self._known.setdefault(variable, rank)
            self._informs |= dict.fromkeys(
                breadth_first(self.parents, [decision], self._informs), rank
            )
        self._arrival = {variable: at for at, variable in enumerate(self._known)}

        self.scopes: list[Scope] = []
        """The scope of each stake: the diagram's, then the value that each choice leaves."""
        self._live: dict[int, None] = {}
        self._stakes_at: dict[int, list[int]] = {}
        self._spent: set[int] = set()
        for scope in diagram.scopes:
            self._add_stake(scope)
        self.choices: list[Choice] = []
        self.unsettled = dict.fromkeys(reversed(order))
        while any([self._advance(decision) for decision in list(self.unsettled)]):  # noqa: C419
            pass
        self.remainder = self.total(list(self._live))

    def family(self, variable: int) -> Scope:
        """Return the scope of the table of `variable`."""
        return (*self.parents[variable], variable)

    def _add_stake(self, scope: Scope, live: bool = True) -> None:
        stake = len(self.scopes)
        self.scopes.append(scope)
        if live:
            self._live[stake] = None
        for variable in scope:
            self._stakes_at.setdefault(variable, []).append(stake)

    def below(self, decision: int) -> tuple[Iterable[int], list[int]]:
        """Return the descendants of `decision` that still matter, and the stakes on them."""
        reached = breadth_first(self._children, [decision], self._spent)
        stakes = {stake for variable in reached for stake in self._stakes_at.get(variable, ())}
        return reached, sorted(stake for stake in stakes if stake in self._live)

    def _groups(
        self, stakes: list[int], knows: Callable[[int], bool], rank: int
    ) -> list[tuple[list[int], Needs]]:
        """Return the stakes with their needs: one by one, or all together if that is cheaper."""
        informs = self._informs

        def needs(some: list[int]) -> Needs:
            targets = [variable for stake in some for variable in self.scopes[stake]]
            return requisite(
                self.parents,
                self._children,
                targets,
                knows,
                lambda v: informs.get(v, _NEVER) <= rank,
            )

        if len(stakes) > MANY_STAKES:
            known, tables = needs(stakes)
            if _together(len(stakes), len(tables), self.diagram.cells(list(known))):
                return [(stakes, (known, tables))]
        return [([stake], needs([stake])) for stake in stakes]

    def total(self, stakes: list[int]) -> Outlook:
        """Return the plan for the expected total of `stakes`, with nothing known."""
        groups = self._groups(stakes, lambda _: False, -1)
        return Outlook(self.diagram.sizes, self.family, self.scopes, groups, ())

    def _relevant(
        self, decision: int, stakes: list[int]
    ) -> tuple[Scope, list[tuple[list[int], Needs]]]:
        """Return the observations that bear on `decision`, and what its stakes need."""
        rank, own, known = self._rank[decision], self.parents[decision], self._known
        knows: Callable[[int], bool] = {*own, decision}.__contains__
        if self._memory:
            knows = lambda variable: known.get(variable, _NEVER) <= rank  # noqa: E731
        groups = self._groups(stakes, knows, rank)
        heeded = set(self.diagram.limiting(decision)).union(*[seen for _, (seen, _) in groups])
        remembered = sorted(heeded.difference(own, [decision]), key=self._arrival.__getitem__)
        return (*remembered, *[variable for variable in own if variable in heeded]), groups

    def choice(self, decision: int) -> Choice:
        """Return the plan for the best reply of `decision` to the policies of all the others."""
        return self._choice(decision, *self._relevant(decision, self.below(decision)[1]))

    def _choice(self, decision: int, seen: Scope, groups: list[tuple[list[int], Needs]]) -> Choice:
        diagram = self.diagram
        self._require(decision, seen)
        outlook = Outlook(diagram.sizes, self.family, self.scopes, groups, (*seen, decision))
        return Choice(decision, seen, outlook, diagram.allowed(decision, seen))

    def _require(self, decision: int, seen: Scope) -> None:
        cells = self.diagram.cells((*seen, decision))
        if cells > 1000:
            name, *names = (self.diagram.nodes[variable].name for variable in (decision, *seen))
            what = f"The policy for {name}, which depends on {listing(names)},"
            advice = "Let it observe less" + ", or give memory=False" * self._memory
            require(_BYTES_PER_CELL * min(cells, 10**300), what, f"{advice}.")

    def _advance(self, decision: int) -> bool:
        """Settle `decision`, or else drop what it need not see. Return whether either was done."""
        reached, stakes = self.below(decision)
        seen, groups = self._relevant(decision, stakes)
        if any(table in self.unsettled for _, (_, tables) in groups for table in tables):
            dropped = set(self.parents[decision]).difference(seen)
            for variable in dropped:
                self._children[variable].remove(decision)
            self.parents[decision] = seen
            return bool(dropped)
        self.choices.append(self._choice(decision, seen, groups))
        del self.unsettled[decision]
        self._spent.update(reached)
        for stake in stakes:
            del self._live[stake]
        self._add_stake(seen, live=bool(stakes))
        return True

    def settle(self) -> tuple[Rules, list[Floats]]:
        """Return the best rule of each settled decision, and the stakes that go with `scopes`."""
        tables: dict[int, Any] = self.diagram.tables
        rules: Rules = {}
        stakes = list(self.diagram.stakes)
        for choice in self.choices:
            self._require(choice.decision, choice.seen)
            worth = choice.outlook(tables, stakes)
            actions, _ = first_best(worth, choice.allowed)
            rules[choice.decision] = choice.seen, actions
            stakes.append(taken(worth, actions))
        return rules, stakes


def _together(stakes: int, tables: int, cells: int) -> bool:
    """Return whether a pass for each of `cells` beats a pass for each of `stakes`.

    A policy with far too many cells is about to be refused, and this is the quicker way there.
    """
    return tables > MANY_STAKES and (cells <= stakes * MANY_STAKES or cells > 2**40)
