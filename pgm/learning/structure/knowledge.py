"""What the user knows about a graph before it is learned."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from pgm.errors import ModelError
from pgm.graph.dag import DAG
from pgm.graph.reading import read_parents
from pgm.graph.structure import Structure
from pgm.graph.text import write_path
from pgm.graph.variables import Variables
from pgm.learning.blank_nodes import numeric_switch_error


@dataclass(frozen=True)
class Knowledge:
    """For each variable, the parents that it must have and must not have; and how many it may."""

    required: list[set[int]]
    forbidden: list[set[int]]
    max_parents: int


def read_knowledge(names: Variables, required: Any, forbidden: Any, max_parents: int) -> Knowledge:
    """Return the constraints by position, or raise if no graph can meet them all."""
    known = Knowledge(_parents(names, required), _parents(names, forbidden), max_parents)
    for child, must, must_not in zip(names, known.required, known.forbidden, strict=True):
        if both := must & must_not:
            arc = write_path([names.names[min(both)], child])
            raise ModelError(f"The arc {arc} is both required and forbidden. Choose one.")
        if len(must) > known.max_parents:
            raise ModelError(
                f"{child} is required to have {len(must)} parents, and may have at most "
                f"{max_parents}. Require fewer, or allow more."
            )
    graph_of(names, known.required)  # This raises if they make a cycle.
    return known


def without_numeric_switches(known: Knowledge, names: Variables, numbers: Set[int]) -> Knowledge:
    """Return `known`, with no arc allowed from one of `numbers` to a variable with states."""
    refuse_numeric_switches(known.required, names, numbers)
    forbidden = [
        barred if child in numbers else barred.union(numbers)
        for child, barred in enumerate(known.forbidden)
    ]
    return replace(known, forbidden=forbidden)


def refuse_numeric_switches(
    parents: Sequence[Iterable[int]], names: Variables, numbers: Set[int]
) -> None:
    """Raise `ModelError` if a variable with states has one of `numbers` among its `parents`."""
    for child, each in enumerate(parents):
        for parent in each if child not in numbers else ():
            if parent in numbers:
                raise numeric_switch_error(names.names[parent], names.names[child])


def graph_of(names: Variables, parents: list[set[int]]) -> DAG:
    """Return the graph in which each variable has the parents at these positions."""
    return DAG._of(Structure(names, tuple(tuple(sorted(each)) for each in parents)))


def _parents(names: Variables, arcs: Any) -> list[set[int]]:
    table: list[set[int]] = [set() for _ in names]
    for child, parents in read_parents(() if arcs is None else arcs).items():
        table[names.position(child)].update(names.select(parents))
    return table
