"""Bellman backups: Q(pair) = reward + discount × E[V(next state)], and each state's best."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.jit import inline, kernel
from pgm.kernels.threads import spans, spread
from pgm.solvers.bellman.process import ONE, Places, Process, Rows

T = TypeVar("T")

_LONG_ROW = 16
_ROW_COST = 8
_DENSE_SPEED = 3
_ENTRIES_FOR_THREADS = 400_000
_ENTRIES_PER_PIECE = 4_000_000


def in_pieces(
    job: Callable[[slice], T], count: int, entries: float, dense: bool = False
) -> list[T]:
    """Return `job` of runs of `count` rows, on threads if a pass over their `entries` repays it."""
    if entries < _ENTRIES_FOR_THREADS * (_DENSE_SPEED if dense else 1):
        return [job(slice(0, count))]
    size = -(-count // (2 + 2 * int(entries // _ENTRIES_PER_PIECE)))
    return spread(job, spans(count, size), brief=True)


@inline
def scattered_dot(rows: Rows, pair: int, values: Floats) -> float:
    """Return the product of a sparse row and `values`."""
    starts, targets, weights = rows
    total = 0.0
    entry, stop = np.uint64(starts[pair]), np.uint64(starts[pair + ONE])
    while entry < stop:
        total += weights[entry] * values[targets[entry]]
        entry += np.uint64(1)
    return total


@inline
def _expect(rows: Rows, pair: int, values: Floats) -> float:
    starts, targets, weights = rows
    if len(targets) == len(weights):
        return scattered_dot(rows, pair, values)
    row = weights[starts[pair] : starts[pair + ONE]]
    total = 0.0
    for state in range(len(row)):
        total += row[state] * values[state]
    return total


@kernel
def _back_up(
    rows: Rows, pairs: Places, rewards: Floats, discount: float, values: Floats, out: Floats
) -> None:
    for at in range(len(pairs)):
        out[at] = rewards[pairs[at]] + discount * _expect(rows, pairs[at], values)


def back_up(process: Process, values: Floats, pairs: Places | None = None) -> Floats:
    """Return Q for each of `pairs`, or for all."""
    rows, rewards, discount = process.rows, process.rewards, process.discount
    chosen = process.pairs if pairs is None else pairs
    out = np.empty(len(chosen))
    entries = process.entries * len(chosen) / len(rewards)
    run = _back_up(work=entries + len(chosen))

    def job(piece: slice) -> None:
        run(rows, chosen[piece], rewards, discount, values, out[piece])

    in_pieces(job, len(chosen), entries, process.is_dense)
    return out


def row_sums(process: Process) -> Floats:
    """Return the total probability in each pair's row."""
    return back_up(replace(process.unpaid, discount=1.0), np.ones(process.size))


@kernel
def _first_best(first: Places, scores: Floats, window: float, policy: Places) -> None:
    for state in range(len(policy)):
        choice = first[state]
        top = scores[choice]
        for pair in range(choice + ONE, first[state + 1]):
            choice = pair if scores[pair] > top else choice
            top = max(top, scores[pair])
        if window > 0:
            for pair in range(first[state], first[state + 1]):
                choice = min(choice, pair if scores[pair] >= top - window else choice)
        policy[state] = choice


def first_best(process: Process, scores: Floats, window: float = 0.0) -> Places:
    """Return each state's first pair whose score is within `window` of its best."""
    policy = np.empty(process.size, np.uint32)
    _first_best(work=len(scores))(process.first, scores, float(window), policy)
    return policy


@kernel
def _improve(
    first: Places,
    rows: Rows,
    rewards: Floats,
    discount: float,
    values: Floats,
    rise: float,
    slack: float,
    ceilings: Floats,
    best: Floats,
    policy: Places,
) -> int:
    switches = 0
    for state in range(len(policy)):
        held = policy[state]
        choice = opener = held if slack < np.inf else first[state]
        top = rewards[opener] + discount * _expect(rows, opener, values)
        ceilings[opener] = top - rise
        for pair in range(first[state], first[state + 1]):
            if (ceilings[pair] + rise + slack >= top) & (pair != opener):
                q = rewards[pair] + discount * _expect(rows, pair, values)
                ceilings[pair] = q - rise
                choice = pair if q > top else choice
                top = max(top, q)
        best[state], policy[state] = top, choice
        switches += int(choice != held)
    return switches


class Greedy:
    """Backs up one vector of values after another, skipping pairs that cannot be the best.

    No Q rises by more than the discount times the largest rise of any value, so each pair keeps
    a ceiling from when it was last computed (the test of Hastings and van Nunen).
    """

    def __init__(self, process: Process, slack: float) -> None:
        """Start from values of zero. Pairs within `slack` of the best are never skipped."""
        self._process, self._slack, self._rise = process, float(slack), 0.0
        self.values = np.zeros(process.size)
        self.scores = process.rewards.copy()
        """Each pair's Q less a constant, or a ceiling on that if it is far from the best."""
        self.policy = first_best(process, self.scores)
        self.best = self.scores.take(self.policy)
        self.switches = process.size

    def move_to(self, values: Floats) -> None:
        """Set `best`, `policy` and `scores` for these values."""
        process = self._process
        rise = float((values - self.values).max())
        self._rise += process.discount * (max(rise, 0.0) if process.can_end else rise)
        self.values, self.best = values, np.empty(process.size)
        run = _improve(work=process.entries + len(self.scores))
        # Until the policy settles, a short row costs less to compute than a wrongly foreseen skip.
        width = process.entries / len(self.scores)
        skips = width > _LONG_ROW or self.switches < process.size / 200
        slack, rows = (self._slack, process.size) if skips else (np.inf, len(self.scores))
        shared = process.rows, process.rewards, process.discount, values, self._rise, slack

        def improve(piece: slice) -> int:
            first = process.first[piece.start : piece.stop + 1]
            return run(first, *shared, self.scores, self.best[piece], self.policy[piece])

        entries = rows * (width + _ROW_COST)
        self.switches = sum(in_pieces(improve, process.size, entries, process.is_dense))


@kernel
def _drift(rows: Rows, owners: Places, values: Floats, drift: Floats, scale: Floats) -> None:
    starts, targets, weights = rows
    dense = len(targets) < len(weights)
    for pair in range(len(owners)):
        here, start = values[owners[pair]], starts[pair]
        total = size = 0.0
        for entry in range(start, starts[pair + 1]):
            term = weights[entry] * (values[entry - start if dense else targets[entry]] - here)
            total += term
            size += abs(term)
        drift[pair], scale[pair] = total, size


def advantages(process: Process, values: Floats) -> tuple[Floats, Floats]:
    """Return Q(pair) − V(its state), and the total size of the terms that each one sums.

    The terms are differences between values, so rounding stays at the scale of one step's
    reward, however large the values are.
    """
    drift, scale = np.empty((2, len(process.rewards)))
    _drift(work=process.entries + len(drift))(process.rows, process.owners, values, drift, scale)
    discount = process.discount
    decay = (1 - discount + discount * process.ends) * values.take(process.owners)
    return (
        process.rewards + discount * drift - decay,
        np.abs(process.rewards) + scale + np.abs(decay),
    )
