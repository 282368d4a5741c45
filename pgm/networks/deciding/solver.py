"""The optimum of a decision network, once it is known that the order of decisions is clear."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from pgm.errors import ModelError, listing
from pgm.kernels.elimination.expectation import Scope
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.elimination import Elimination, Rules
from pgm.networks.deciding.precedence import Precedence
from pgm.networks.deciding.search import as_tables, search

_MOST_ORDERS = 720
_ROUNDING = 1e-13


class Optimum(NamedTuple):
    """The best rules found, and their expected utility."""

    rules: Rules
    utility: float
    blur: float
    """How much of `utility` may be rounding."""
    exact: bool


class Solver:
    """Solves a diagram whose decisions see what `observes` lists. It keeps plans, not answers."""

    def __init__(self, diagram: Diagram, observes: Mapping[int, Scope], memory: bool) -> None:
        self.diagram, self.observes, self.memory = diagram, observes, memory
        self.precedence = Precedence(diagram, observes)

    def _planned(self, order: list[int]) -> Elimination:
        sizes = self.diagram.sizes
        observes = {
            at: tuple([variable for variable in seen if sizes[variable] > 1])
            for at, seen in self.observes.items()
        }
        return Elimination(self.diagram, order, observes, self.memory)

    @cached_property
    def plan(self) -> Elimination:
        """The plan for the declared order."""
        return self._planned(self.precedence.order)

    @cached_property
    def _doubt(self) -> tuple[int, int] | None:
        return self.precedence.doubt() if self.memory else None

    def solve(self) -> Optimum:
        """Return the optimum, or raise `ModelError` if it depends on an order that is not given."""
        best = _optimum(self.plan)
        if self._doubt is not None:
            self._compare_orders(best, *self._doubt)
        return best

    def shortened(self, rules: Rules) -> Rules:
        """Return `rules` with no branch on a fixed action that need not have been taken first."""
        if self.precedence.is_total or not self.memory:
            return rules
        short: Rules = {}
        fixed: dict[int, tuple[int, int]] = {}
        for rank, at in enumerate(self.precedence.order):
            seen, actions = rules[at]
            gone = [v for v in seen if v in fixed and not self.precedence.precedes(fixed[v][0], at)]
            cell = tuple(fixed[v][1] if v in gone else slice(None) for v in seen)
            short[at] = tuple(v for v in seen if v not in gone), np.asarray(actions[cell])
            if not short[at][0]:
                fixed[at] = rank, int(short[at][1])
        return short

    def _compare_orders(self, best: Optimum, decision: int, rival: int) -> None:
        def names(order: list[int]) -> str:
            return listing([self.diagram.nodes[at].name for at in order])

        precedence = self.precedence
        orders = list(islice(precedence.orders(), _MOST_ORDERS + 1))
        many = len(orders) > _MOST_ORDERS
        for order in chain(precedence.extremes(decision), [] if many else orders):
            other = _optimum(self._planned(order))
            if abs(other.utility - best.utility) > best.blur + other.blur:
                pairs = zip(precedence.order, order, strict=True)
                raise self._ambiguous(
                    *next(pair for pair in pairs if pair[0] != pair[1]),
                    f"matters: the best expected utility is {best.utility:.10g} in the order "
                    f"{names(precedence.order)}, and {other.utility:.10g} in the order "
                    f"{names(order)}",
                )
        if many:
            reason = "may matter, since the later remembers what the earlier saw"
            raise self._ambiguous(decision, rival, reason)

    def _ambiguous(self, one: int, other: int, reason: str) -> ModelError:
        first, second = (self.diagram.nodes[at].name for at in (one, other))
        return ModelError(
            f"The order of the decisions {first} and {second} is ambiguous, and it {reason}. Let "
            f"the later one observe the earlier, as in Decision({second!r}, …, "
            f"observes=[{first!r}]), or give memory=False if neither knows what the other saw."
        )


def _optimum(plan: Elimination) -> Optimum:
    rules, stakes = plan.settle()
    tables, exact = plan.diagram.tables, True
    if plan.unsettled:
        actions, exact = search(plan, stakes)
        tables = tables | as_tables(plan, actions)
        rules |= {at: (plan.parents[at], chosen) for at, chosen in actions.items()}
    gains, losses = plan.remainder(tables, stakes).tolist()
    return Optimum(rules, gains - losses, _ROUNDING * (gains + losses), exact)
