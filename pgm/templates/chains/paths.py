"""Paths of a Markov chain, which may leave steps out, and their probabilities."""

import math
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from pgm.data.series_forms import columns_of_cells
from pgm.data.states import is_missing
from pgm.errors import ImpossibleEvidenceError
from pgm.templates.chains.base import ChainModel


def log_probability_of(chain: ChainModel, path: Any, given: Any) -> float:
    """Return ln P(path | given)."""
    path = _by_step(chain, path)
    if given is None:
        return float(chain.log_likelihood(path))
    given = _by_step(chain, given)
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
    states = chain.domain
    several = isinstance(cell, set | frozenset) and states.find(cell) is None
    return {states[states.position(state)] for state in (cell if several else [cell])}


def _by_step(chain: ChainModel, path: Any) -> Any:
    """Return a sequence with an entry for each step from 0."""
    if isinstance(path, Mapping):
        return columns_of_cells(chain, path, 0).get(0, [])
    if isinstance(path, str) and chain.domain.find(path) is not None:
        return [path]
    if hasattr(path, "columns") and chain.name in path.columns:
        return path[chain.name]
    if not isinstance(path, Iterable):
        return [path]
    return path if isinstance(path, Sized) else list(path)
