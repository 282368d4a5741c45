"""Formulas over the observed distribution, which simplify as they are built.

A formula is a product of parts. A sum binds its variables, so that within it they hide any of the
same name outside.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

Nodes: TypeAlias = frozenset[int]


@dataclass(frozen=True)
class Term:
    """P(`targets` | `given`), in the observed distribution."""

    targets: Nodes
    given: Nodes = frozenset()

    @cached_property
    def free(self) -> Nodes:
        """The variables on which the value depends."""
        return self.targets | self.given


@dataclass(frozen=True)
class Sum:
    """The sum of `body` over the states of some variables."""

    over: Nodes
    body: "Formula"

    @cached_property
    def free(self) -> Nodes:
        """The variables on which the value depends."""
        return free_in(self.body) - self.over


@dataclass(frozen=True)
class Normalized:
    """`body` divided by its sum over `targets`: their distribution given the rest."""

    targets: Nodes
    body: "Formula"

    @cached_property
    def free(self) -> Nodes:
        """The variables on which the value depends."""
        return free_in(self.body)


Part: TypeAlias = Term | Sum | Normalized
Formula: TypeAlias = tuple[Part, ...]
"""The product of some parts. With none, it is 1."""


def free_in(formula: Iterable[Part]) -> Nodes:
    """Return the variables on which the value of `formula` depends."""
    return frozenset().union(*(part.free for part in formula))


def terms_in(formula: Formula) -> Iterator[Term]:
    """Yield the probabilities of which `formula` is made."""
    for part in formula:
        yield from [part] if isinstance(part, Term) else terms_in(part.body)


def mentioned(formula: Formula) -> Nodes:
    """Return the variables in `formula`, whether they are free or summed over."""
    return free_in(terms_in(formula))


def sum_out(formula: Formula, nodes: Collection[int]) -> Formula:
    """Return the sum of `formula` over `nodes`.

    A variable that only one part mentions is summed within that part, where it often just goes.
    What mentions no variable of the sum stands outside it.
    """
    parts = list(formula)
    over = frozenset(nodes)
    mentions = Counter(node for part in parts for node in part.free)
    is_simpler = True
    while is_simpler:
        is_simpler = False
        for at, part in reversed(list(enumerate(parts))):
            own = frozenset(node for node in part.free & over if mentions[node] == 1)
            if own and (summed := _summed_within(part, own)) is not None:
                parts[at : at + 1] = summed
                over -= own if isinstance(part, Sum) else own & part.targets
                mentions.subtract(part.free)
                mentions.update(node for each in summed for node in each.free)
                is_simpler = True
    outside = tuple(part for part in parts if part.free.isdisjoint(over))
    inside = tuple(part for part in parts if not part.free.isdisjoint(over))
    return (*outside, Sum(over, inside)) if inside else outside


def _summed_within(part: Part, nodes: Nodes) -> Formula | None:
    """Return `part` summed over some or all of `nodes`, or None if that would be no simpler."""
    if isinstance(part, Sum):
        return sum_out(part.body, part.over | nodes)
    if not (gone := nodes & part.targets):
        return None
    if not (left := part.targets - gone):
        return ()
    if isinstance(part, Term):
        return (Term(left, part.given),)
    return normalized(sum_out(part.body, gone), left)


def normalized(formula: Formula, targets: Collection[int]) -> Formula:
    """Return `formula` divided by its sum over `targets`, with common parts cancelled."""
    body = tuple(part for part in formula if not part.free.isdisjoint(targets))
    if not sum_out(body, targets):
        return body
    if len(body) == 1 and isinstance(term := body[0], Term) and term.targets >= set(targets):
        return (Term(frozenset(targets), term.free.difference(targets)),)
    return (Normalized(frozenset(targets), body),)
