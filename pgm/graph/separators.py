"""Minimal sets that block paths: separators, and sets to adjust for.

Both take linear time, by the methods of van der Zander, Liśkiewicz and Textor.
"""

from collections.abc import Collection, Container, Sequence

from pgm.graph.separation import BayesBall
from pgm.traversal import Links, breadth_first


def minimal_separator(
    parents: Links, children: Links, xs: Sequence[int], ys: Sequence[int], barred: Container[int]
) -> list[int] | None:
    """Return a separator of `xs` and `ys` with no node to spare and none `barred`, or None.

    If any set separates them, their unbarred ancestors do. Of those, the ones that can be reached
    from `xs` suffice, and of these the ones that can be reached from `ys` are all needed.
    """
    ancestors = breadth_first(parents, [*xs, *ys]).keys()
    walls = {node for node in ancestors if node not in barred}.difference(xs, ys)
    # Among these ancestors, opening every collider is the same as searching the moral graph.
    inside = ancestors.__contains__
    ball = BayesBall(parents, children, walls.__contains__, inside, inside)
    reached = {visit // 2 for visit in ball.visits(xs)}
    if not reached.isdisjoint(ys):
        return None
    walls &= reached
    return sorted(walls.intersection(visit // 2 for visit in ball.visits(ys)))


def minimal_adjustment(
    parents: Links,
    children: Links,
    treatments: Sequence[int],
    outcomes: Sequence[int],
    hidden: Collection[int],
) -> list[int] | None:
    """Return a minimal set, with nothing `hidden`, by which to adjust for confounding, or None.

    A set is valid just when it holds no descendant of a node that carries the effect, and it
    separates treatments from outcomes once the first arc of each causal path is cut.
    """
    treated = set(treatments)
    affected = breadth_first(children, treatments)
    carriers = {
        node for node in breadth_first(parents, outcomes, avoid=treated) if node in affected
    }
    up = list(parents)
    down = list(children)
    for node in treated:
        down[node] = [child for child in children[node] if child not in carriers]
    for node in carriers.intersection(child for each in treated for child in children[each]):
        up[node] = [parent for parent in parents[node] if parent not in treated]
    barred = {*breadth_first(children, carriers), *hidden}
    # Of the minimal sets, that nearest the outcome gives the most precise estimate.
    return minimal_separator(up, down, outcomes, treatments, barred)
