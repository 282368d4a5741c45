"""The optimum of a decision network, once it is known that the order of decisions is clear."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain, islice

import numpy as np

from pgm.errors import ModelError, listing
from pgm.factors.protocol import Scope
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.elimination import Elimination, Optimum, Rules
from pgm.networks.deciding.precedence import Precedence

_MOST_ORDERS = 720


class Solver:
    """Solves a diagram whose decisions see what `observes` lists. It keeps plans, not answers."""

    def __init__(self, diagram: Diagram, observes: Mapping[int, Scope], memory: bool) -> None:
        self.diagram = diagram
        self.observes = observes
        self.memory = memory
        self.precedence = Precedence(diagram, observes)

    @cached_property
    def plan(self) -> Elimination:
        """The plan for the declared order."""
        return Elimination(self.diagram, self.precedence.order, self.observes, self.memory)

    @cached_property
    def _doubt(self) -> tuple[int, int] | None:
        return self.precedence.doubt() if self.memory else None

    def solve(self) -> Optimum:
        """Return the optimum, or raise `ModelError` if it depends on an order that is not given."""
        best = self.plan.solve()
        if self._doubt is not None:
            self._compare_orders(best, *self._doubt)
        return best

    def order(self) -> list[int]:
        """Return the decisions in order, or raise `ModelError` if another order would matter."""
        if self._doubt is not None:
            self.solve()
        return self.precedence.order

    def shortened(self, rules: Rules) -> Rules:
        """Return `rules` with no branch on a fixed action that need not have been taken first."""
        if self.precedence.is_total or not self.memory:
            return rules
        short: Rules = {}
        fixed: dict[int, int] = {}
        for at in self.precedence.order:
            seen, actions = rules[at]
            gone = [v for v in seen if v in fixed and not self.precedence.precedes(v, at)]
            cell = tuple(fixed[v] if v in gone else slice(None) for v in seen)
            short[at] = tuple(v for v in seen if v not in gone), np.asarray(actions[cell])
            if not short[at][0]:
                fixed[at] = int(short[at][1])
        return short

    def _compare_orders(self, best: Optimum, decision: int, rival: int) -> None:
        def names(order: list[int]) -> str:
            return listing([self.diagram.nodes[at].name for at in order])

        precedence = self.precedence
        orders = list(islice(precedence.orders(), _MOST_ORDERS + 1))
        many = len(orders) > _MOST_ORDERS
        for order in chain(precedence.extremes(decision), [] if many else orders):
            other = Elimination(self.diagram, order, self.observes, self.memory).solve()
            if abs(other.utility - best.utility) > best.rounding + other.rounding:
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
