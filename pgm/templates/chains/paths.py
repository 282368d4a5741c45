"""Paths of a Markov chain, which may leave steps out, and their probabilities."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from pgm.data.columns import find_columns
from pgm.data.evidence import ignores_unknown, read_case
from pgm.data.forms import Unknown
from pgm.data.series_forms import columns_of_cells, reader_of
from pgm.data.states import is_missing
from pgm.errors import EvidenceError, ImpossibleEvidenceError
from pgm.templates.chains.base import ChainModel


def log_probability_of(chain: ChainModel, path: Any, given: Any, unknown: Unknown) -> float:
    """Return ln P(path | given)."""
    path = _labelled(chain, path, unknown)
    if given is None:
        return float(chain.log_likelihood(path))
    given = _labelled(chain, given, unknown)
    if (condition := chain.log_likelihood(given)) == -math.inf:
        raise ImpossibleEvidenceError(
            f"The states of {chain.name} in given= have probability zero, so nothing follows from "
            "them. Check them against the zeros in the initial and transition tables."
        )
    both = [*path, *[None] * (len(given) - len(path))]
    for step, known in enumerate(given):
        if is_missing(both[step]):
            both[step] = known
        elif not is_missing(known):
            if not (common := _allowed(chain, both[step]) & _allowed(chain, known)):
                return -math.inf
            both[step] = common.pop() if len(common) == 1 else common
    return min(0.0, float(chain.log_likelihood(both) - condition))


def _allowed(chain: ChainModel, cell: Any) -> set[Any]:
    """Return the states that one state, or a set of them, stands for."""
    states = chain._domain
    several = isinstance(cell, set | frozenset) and states.find(cell) is None
    return {states[states.position(state)] for state in (cell if several else [cell])}


def _labelled(chain: ChainModel, path: Any, unknown: Unknown) -> Any:
    """Return the steps of `path`, with a hole for any label that `unknown` says to ignore."""
    steps = _by_step(chain, path)
    if not ignores_unknown(unknown):
        return steps
    cases = (
        read_case({chain.name: cell}, chain._names, [chain._domain], (), True) for cell in steps
    )
    return [cell if c.states or c.uncertain else None for cell, c in zip(steps, cases, strict=True)]


def _by_step(chain: ChainModel, path: Any) -> Any:
    """Return a sequence with an entry for each step from 0."""
    if chain._domain.find(path) is not None or not isinstance(path, Iterable):
        return [path]
    steps, by = reader_of(chain, 0, ()).read(path)
    if by is not None:
        raise EvidenceError("A path is one sequence. For several, use log_likelihood.")
    if isinstance(steps, Mapping):
        return columns_of_cells(chain, steps, 0).get(0, [])
    if isinstance(steps, pd.DataFrame):
        chain._read(steps)  # Refuses rows that are not one sequence, in order.
        return find_columns(steps, chain._names).get(0, [])
    return steps
