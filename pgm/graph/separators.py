"""Minimal sets that block paths: separators, and sets to adjust for.

Both take linear time, by the methods of van der Zander, Liśkiewicz and Textor.
"""

from collections.abc import Collection, Container, Sequence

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
    reached = _moral_reach(parents, children, ancestors, xs, walls)
    if not reached.isdisjoint(ys):
        return None
    walls &= reached
    return sorted(walls & _moral_reach(parents, children, ancestors, ys, walls))


def _moral_reach(
    parents: Links,
    children: Links,
    within: Container[int],
    sources: Sequence[int],
    walls: Container[int],
) -> set[int]:
    """Return what `sources` reach in the moral graph of `within`, up to and including `walls`.

    The moral graph joins all the members of each family: a node and its parents. Visiting each
    family once avoids listing its pairs.
    """
    reached, families, queue = set(sources), set(), list(sources)
    for node in queue:
        for child in (node, *children[node]):
            if child in within and child not in families:
                families.add(child)
                met = [member for member in (child, *parents[child]) if member not in reached]
                reached.update(met)
                queue += [member for member in met if member not in walls]
    return reached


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
    up, down = list(parents), list(children)
    for node in treated:
        down[node] = [child for child in children[node] if child not in carriers]
    for node in carriers.intersection(child for each in treated for child in children[each]):
        up[node] = [parent for parent in parents[node] if parent not in treated]
    barred = {*breadth_first(children, carriers), *hidden}
    # Of the minimal sets, that nearest the outcome gives the most precise estimate.
    return minimal_separator(up, down, outcomes, treatments, barred)
