"""What a question needs: the observations and the tables that d-separation cannot rule out."""

from collections.abc import Callable, Iterable

from pgm.traversal import Links


def requisite(
    parents: Links,
    children: Links,
    targets: Iterable[int],
    observed: Callable[[int], bool],
    leads_on: Callable[[int], bool],
) -> tuple[set[int], list[int]]:
    """Return the observed nodes, and the nodes' tables, on which P(targets | observed) depends.

    This is Shachter's Bayes-ball, and visits only what it must. `leads_on` may be false for any
    node that is neither observed nor has an observed descendant, which the ball then stays above.
    """
    seen: set[int] = set()
    tables: dict[int, None] = {}
    passed: set[int] = set()
    visits = [(target, True) for target in targets]
    for node, from_child in visits:
        hidden = not observed(node)
        if not hidden:
            seen.add(node)
        if hidden == from_child and node not in tables:
            tables[node] = None
            visits += [(parent, True) for parent in parents[node]]
        if hidden and node not in passed:
            passed.add(node)
            visits += [(child, False) for child in children[node] if leads_on(child)]
    return seen, list(tables)
