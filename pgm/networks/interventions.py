"""Which interventions a model can answer for, when it was fitted without some of its variables.

Many tables fit the data equally well then, and they agree only on the effects that are identified.
"""

from collections.abc import Collection, Iterable

from pgm.errors import NotIdentifiedError, listing
from pgm.graph.dag import DAG
from pgm.traversal import breadth_first


def require_identified(
    dag: DAG, asked: Iterable[Collection[int]], do: Collection[int], given: Collection[int]
) -> None:
    """Raise unless each joint distribution that is `asked` follows from the observed variables."""
    graph = dag._structure
    affected = breadth_first(graph.children, do)
    seen = [node for node in given if node not in do]
    for nodes in asked:
        outcomes = [node for node in nodes if node not in do and node not in given]
        if named := graph.hidden.intersection([*outcomes, *do, *seen]):
            raise unidentified(
                dag, f"This question is about {listing(graph.named(sorted(named)))}."
            )
        if outcomes and not affected.keys().isdisjoint(outcomes + seen):
            found = dag.identify(*map(graph.named, (outcomes, do, seen)))
            if not found:
                raise unidentified(dag, str(found))


def unidentified(dag: DAG, reason: str) -> NotIdentifiedError:
    """Return the refusal of an answer that turns on the tables of hidden variables."""
    return NotIdentifiedError(
        f"{reason}\nThe model was fitted without ever seeing {listing(dag.hidden)}, so other "
        "tables fit the data as well and answer differently. To take these as they stand, ask "
        "model.accept_tables()."
    )
