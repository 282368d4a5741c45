"""Expected utilities, for each combination of the variables that are kept.

A utility is held as a *stake*: an array whose first axis parts its gains from its losses. Both
are non-negative, so they pass through the same elimination as probabilities, and their sum says
how much of their difference may be rounding.
"""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats, Ints, dense
from pgm.inference.plan import plan
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import flatten
from pgm.kernels.elimination.sweep import POSTERIORS, Feeds
from pgm.kernels.underflow import linear_or_logs

Scope: TypeAlias = tuple[int, ...]

_SIGNS = np.array([1.0, -1.0])
_TIE = 2e-14
_DIRECT_CELLS = 4096
_MOST_OPERANDS = 24
_SAFE = 1e-200


def stake_of(utilities: Floats) -> Floats:
    """Return the gains and the losses in `utilities`, along a new first axis."""
    return np.asarray(np.maximum(np.multiply.outer(_SIGNS, utilities), 0))


def first_best(stake: Floats, allowed: Flags | None = None) -> tuple[Ints, Flags]:
    """Return the first of the best `allowed` actions, which are the last axis, and all of them."""
    gains, losses = stake
    worth, blur = gains - losses, (gains + losses) * _TIE
    if allowed is not None:
        worth = np.where(allowed, worth, -np.inf)
    ties = worth + blur >= (worth - blur).max(axis=-1, keepdims=True)
    return ties.argmax(axis=-1), ties


def taken(stake: Floats, actions: Ints) -> Floats:
    """Return `stake` at these `actions`, without its last axis."""
    cells = np.arange(0, stake.size // 2, stake.shape[-1]).reshape(actions.shape) + actions
    return stake.reshape(2, -1).take(cells, axis=1)


def sure_of(actions: Ints, size: int) -> Floats:
    """Return the table of probabilities that is sure of these `actions`, out of `size`."""
    return np.asarray(np.equal.outer(actions, np.arange(size)), dtype=np.float64)


class _Factors:
    """Tables over `scopes`, with their variables numbered afresh from 0, in order of appearance."""

    def __init__(self, sizes: Sequence[int], scopes: Sequence[Scope]) -> None:
        places: dict[int, int] = {}
        self._scopes = [[places.setdefault(v, len(places)) for v in scope] for scope in scopes]
        self.variables = list(places)
        self._sizes = [sizes[variable] for variable in places]
        self._planned: Task | None = None


class Expectation(_Factors):
    """The sum over hidden variables of one stake times some tables, by the variables `kept`.

    If `conditional`, it is divided by the same sum without the stake, and is 0 where that is.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        families: Sequence[Scope],
        scope: Scope,
        kept: Scope,
        conditional: bool,
    ) -> None:
        super().__init__(sizes, [kept, scope, *families])
        self._conditional = conditional
        self._kept, self._scope, *self._families = self._scopes
        self._shape = [2, *self._sizes[: len(kept)]]
        # One pass over every combination of states beats a plan, if there are few of them.
        few = len(families) <= _MOST_OPERANDS and prod(self._sizes) <= _DIRECT_CELLS
        self._direct = few or len(families) <= 1

    def __call__(self, tables: Sequence[Any], stake: Floats) -> Floats:
        """Return the expected stake. A table has an axis for each of its family, or is sparse."""
        if not self._direct:
            return self._eliminate(tables, stake)
        operands: list[Any] = []
        for table, family in zip(tables, self._families, strict=True):
            if not isinstance(table, np.ndarray):
                shape = [self._sizes[variable] for variable in family]
                if len(tables) == 1 and self._scope == family[-1:] and not self._conditional:
                    moved = (table @ stake.T).T.reshape(2, *shape[:-1])
                    return np.asarray(np.einsum(moved, [..., *family[:-1]], [..., *self._kept]))
                table = dense(table).reshape(shape)
            operands += table, family
        staked: list[Any] = [stake, [..., *self._scope], [..., *self._kept]]
        total: Floats = np.einsum(*operands, *staked)
        if not self._conditional:
            return total
        chance = np.einsum(*operands, *self._padding, self._kept)
        if chance.min() < _SAFE:
            if prod(table.min(where=table > 0, initial=1) for table in operands[::2]) < _SAFE:
                return self._eliminate(tables, stake)
            chance = np.where(chance > 0, chance, 1)
        return np.asarray(total / chance)

    @cached_property
    def _padding(self) -> list[Any]:
        """An operand that gives an axis to each kept variable that only the stake has."""
        alone = [v for v in self._kept if not any(v in family for family in self._families)]
        return [np.ones([1] * len(alone)), alone] if alone else []

    def _eliminate(self, tables: Sequence[Any], stake: Floats) -> Floats:
        """Eliminate with one more kept variable, which picks chance, gains or losses."""
        part = len(self._sizes)
        parts = np.concatenate([np.ones((1, *stake.shape[1:])), stake])
        scopes = [[part, *self._scope], *self._families]
        graph = flatten([*self._sizes, 3], scopes, [parts, *map(dense, tables)])
        task = self._planned = self._planned or Task(plan(graph, [part, *self._kept]))
        root, zero = np.zeros((3, *self._shape[1:])), np.zeros(1, np.int64)
        feeds = Feeds(root.reshape(-1), zero, zero, np.zeros((1, 1), np.int32))

        def attempt(logs: int) -> Floats:
            [log_total] = task.tier(1, graph)(logs).sweep(feeds, zero)
            if not self._conditional:
                return np.asarray(
                    np.exp(root[1:] + log_total) if logs else root[1:] * np.exp(log_total)
                )
            if logs:
                return np.asarray(np.exp(root[1:] - np.where(root[0] > -np.inf, root[0], 0)))
            return np.asarray(root[1:] / np.where(root[0] > 0, root[0], 1))

        return linear_or_logs(attempt)


class Posteriors(_Factors):
    """The conditional expectation of the sum of many stakes, by the variables `kept`.

    For each combination of those, one pass up and down the elimination tree gives the posterior
    under every stake at once. This suits few combinations, as `Expectation` suits few stakes.
    """

    def __init__(
        self, sizes: Sequence[int], families: Sequence[Scope], scopes: Sequence[Scope], kept: Scope
    ) -> None:
        super().__init__(sizes, [*[(variable,) for variable in kept], *scopes, *families])
        self._shape = self._sizes[: len(kept)]

    def __call__(self, tables: Sequence[Any], stakes: Sequence[Floats]) -> Floats:
        """Return the expected total stake."""
        shape, fed = self._shape, len(self._shape)
        # A table of ones stands for each stake, and receives its posterior.
        ones = [np.ones(stake.size // 2) for stake in stakes]
        graph = flatten(self._sizes, self._scopes, [*ones, *map(dense, tables)])
        wanted = np.zeros(len(self._scopes), np.bool_)
        wanted[fed : fed + len(stakes)] = True
        task = self._planned = self._planned or Task(plan(graph), wanted)
        weights = np.concatenate([stake.reshape(2, -1) for stake in stakes], axis=1)
        # The table for a known state is a window onto zeros with a 1 in their middle.
        width = max(shape, default=1)
        keys = np.zeros((fed + 1, prod(shape)), np.int32)
        keys[:fed] = np.indices(shape).reshape(fed, keys.shape[1])
        bases, steps = np.array([width] * fed + [2 * width]), np.array([-1] * fed + [0])

        def attempt(logs: int) -> Floats:
            values = np.full(2 * width + 1, -np.inf if logs else 0.0)
            values[width] = 0.0 if logs else 1.0
            runner, feeds = task.tier(1, graph)(logs), Feeds(values, bases, steps, keys)
            totals = np.empty((2, keys.shape[1]))
            for row in range(keys.shape[1]):
                counts = np.zeros(weights.shape[1])
                runner.sweep(feeds, np.array([row]), POSTERIORS, counts=counts)
                totals[:, row] = (weights * counts).sum(axis=1)
            return totals.reshape(2, *shape)

        return linear_or_logs(attempt)
