"""What a question needs: the observations and the tables that d-separation cannot rule out."""

from collections.abc import Iterable

from pgm.graph.separation import BayesBall, Test
from pgm.traversal import Links


def requisite(
    parents: Links, children: Links, targets: Iterable[int], observed: Test, leads_on: Test
) -> tuple[set[int], list[int]]:
    """Return the observed nodes, and the nodes' tables, on which P(targets | observed) depends.

    `leads_on` may be false for any node that is neither observed nor has an observed descendant.
    """
    ball = BayesBall(parents, children, observed, observed, leads_on)
    visits = ball.visits(targets)
    seen = {visit // 2 for visit in visits if observed(visit // 2)}
    return seen, [visit // 2 for visit in visits if ball.goes_up(visit)]
