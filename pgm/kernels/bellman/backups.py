"""Bellman backups, compiled. They skip pairs that cannot be best, and can work in place."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, is_sparse
from pgm.kernels.bellman import tuning
from pgm.kernels.chains.rows import (
    SHORT_ROW,
    Rows,
    ShortRows,
    dense_step,
    dot,
    rows_of,
    short_sweep,
    sweep,
)
from pgm.kernels.jit import Accelerator, kernel, unsigned
from pgm.kernels.threads import spans, spread

T = TypeVar("T")


class Change(NamedTuple):
    """The least and the greatest amount by which a pass changed any value."""

    low: float
    high: float


def _in_pieces(job: Callable[[int, int], T], count: int, entries: float) -> list[T]:
    """Return `job(begin, end)` for runs of `count` rows, on threads if their `entries` repay it."""
    if entries < tuning.ENTRIES_FOR_THREADS:
        return [job(0, count)]
    pieces = 2 + 2 * int(entries // tuning.ENTRIES_PER_PIECE)
    runs = spans(count, -(-count // pieces))
    return spread(lambda run: job(run.start, run.stop), runs, brief=True)


@kernel
def _first_best(
    first: Ints, scores: Floats, window: float, policy: Ints, begin: int, end: int
) -> None:
    for state in range(unsigned(begin), unsigned(end)):
        start = unsigned(first[state])
        stop = unsigned(first[state + unsigned(1)])
        top = scores[start]
        for pair in range(start, stop):
            top = scores[pair] if scores[pair] > top else top
        choice = stop - unsigned(1)
        for pair in range(start, stop):
            choice = min(choice, choice if scores[pair] < top - window else unsigned(pair))
        policy[state] = choice


def first_best(first: Ints, scores: Floats, window: float) -> Ints:
    """Return each state's first pair whose score is within `window` of its best."""
    policy = np.empty(len(first) - 1, np.int64)
    job = partial(_first_best.compiled, first, scores, window, policy)
    _in_pieces(job, len(policy), tuning.ROW_COST * len(scores))
    return policy


@kernel(compile_seconds=0.8)
def _improve(
    begin: int,
    end: int,
    model: tuple[Ints, Rows, Floats, float],
    values: Floats,
    ceilings: tuple[Floats, float, float],
    best: Floats,
    policy: Ints,
) -> tuple[float, float, int]:
    first, (starts, stops, targets, weights), rewards, discount = model
    scores, rise, slack = ceilings
    skips = slack < np.inf
    low = np.inf
    high = -np.inf
    switches = 0
    for state in range(unsigned(begin), unsigned(end)):
        start = unsigned(first[state])
        held = unsigned(policy[state])
        choice = held
        top = -np.inf
        if skips:
            top = best[state]
            scores[held] = top - rise
        for pair in range(start, unsigned(first[state + unsigned(1)])):
            if not skips or (pair != held and scores[pair] + rise + slack >= top):
                later = dot(targets, weights, starts[pair], stops[pair], values)
                q = rewards[pair] + discount * later
                scores[pair] = q - rise
                choice = unsigned(pair) if q > top else choice
                top = max(top, q)
        low = min(low, top - values[state])
        high = max(high, top - values[state])
        best[state] = top
        policy[state] = choice
        switches += int(choice != held)
    return low, high, switches


@kernel
def _gather(rows: Rows, policy: Ints, held: Ints, copy: ShortRows, begin: int, end: int) -> None:
    """Copy the row of each state whose pair is no longer the one `held`."""
    starts, stops, targets, weights = rows
    new_targets, new_weights = copy
    for state in range(unsigned(begin), unsigned(end)):
        if policy[state] != held[state]:
            held[state] = policy[state]
            pair = unsigned(policy[state])
            for at in range(unsigned(new_targets.shape[1])):
                entry = starts[pair] + at
                new_targets[state, at] = targets[entry] if entry < stops[pair] else 0
                new_weights[state, at] = weights[entry] if entry < stops[pair] else 0.0


class Backups:
    """Backups of one process, under the best pairs or under a policy."""

    def __init__(
        self, first: Ints, transitions: Sparse, rewards: Floats, discount: float, in_place: bool
    ) -> None:
        self._rows = rows_of(transitions)
        self._model = first, self._rows, rewards, discount
        self._rewards = rewards
        self._discount = discount
        self._in_place = in_place
        self._is_sparse = is_sparse(transitions)
        self._width = transitions.size / len(rewards)
        self._transitions = transitions
        self._copy: ShortRows | None = None
        """The rows of the last policy followed, if all are short. It is patched as that changes."""
        self._held = np.full(len(first) - 1, -1)
        if self._is_sparse and (longest := np.diff(transitions.indptr).max()) <= SHORT_ROW:
            shape = len(self._held), longest
            self._copy = ShortRows(np.empty(shape, np.uint32), np.empty(shape))

    def _over_states(self, job: Callable[[int, int], T], states: int, rows: int) -> list[T]:
        entries = rows * (self._width + tuning.ROW_COST)
        return _in_pieces(job, states, 0 if self._in_place else entries)

    def improve(
        self, values: Floats, policy: Ints, scores: Floats, rise: float, slack: float
    ) -> tuple[Floats, Change, int]:
        """Update `policy` and `scores`. Return each state's best Q, the change, and the switches.

        No Q has risen above its score plus `rise`, so a pair whose ceiling is further than `slack`
        below the best is skipped (the test of Hastings and van Nunen).
        """
        # A short row costs less to compute than a wrongly foreseen skip.
        skips = slack < np.inf and self._width > tuning.LONG_ROW
        ceilings = scores, rise, float(slack) if skips else np.inf
        if skips:
            best, _ = self.follow(policy)(values, self._rewards[policy])
        else:
            best = values if self._in_place else np.empty(len(values))

        def job(begin: int, end: int) -> tuple[float, float, int]:
            return _improve.compiled(begin, end, self._model, values, ceilings, best, policy)

        parts = self._over_states(job, len(values), len(values if skips else scores))
        lows, highs, switches = zip(*parts, strict=True)
        return best, Change(min(lows), max(highs)), sum(switches)

    def follow(self, policy: Ints) -> Callable[[Floats, Floats], tuple[Floats, Change]]:
        """Return the function that gives rewards + discount × P values, under `policy`."""
        step, rows = self._step_under(policy)

        def evaluate(values: Floats, rewards: Floats) -> tuple[Floats, Change]:
            out = values if self._in_place else np.empty(len(values))

            def job(begin: int, end: int) -> tuple[float, float]:
                return step(begin, end, rows, rewards, self._discount, values, out)

            lows, highs = zip(*self._over_states(job, len(out), len(out)), strict=True)
            return out, Change(min(lows), max(highs))

        return evaluate

    def _step_under(
        self, policy: Ints
    ) -> tuple[Callable[..., tuple[float, float]], Rows | ShortRows]:
        """Return a kernel and its rows. Only long ones are as quick to read where they lie."""
        rows = self._rows
        if self._copy is not None:
            job = partial(_gather.compiled, rows, policy, self._held, self._copy)
            self._over_states(job, len(policy), 2 * len(policy))
            return short_sweep.compiled, self._copy
        if self._is_sparse and self._width <= tuning.LONG_ROW:
            return sweep.compiled, rows_of(self._transitions[policy])
        chosen = rows._replace(starts=rows.starts[policy], stops=rows.stops[policy])
        return (sweep if self._is_sparse else dense_step).compiled, chosen


@kernel(compile_seconds=0.6)
def _fold(
    begin: int,
    end: int,
    model: tuple[Ints, Rows, Floats, Floats, float],
    places: tuple[Ints, Ints, Ints],
    folded: Rows,
    new_rewards: Floats,
) -> None:
    first, (starts, stops, targets, weights), rewards, ends, discount = model
    rank, new_first, new_entry = places
    _, new_stops, new_targets, new_weights = folded
    for state in range(unsigned(begin), unsigned(end)):
        row = unsigned(new_first[rank[state]])
        at = unsigned(new_entry[rank[state]])
        for pair in range(unsigned(first[state]), unsigned(first[state + unsigned(1)])):
            away = ends[pair]
            for entry in range(starts[pair], stops[pair]):
                away += 0.0 if targets[entry] == state else weights[entry]
            visits = 1 / (1 - discount + discount * away)
            for entry in range(starts[pair], stops[pair]):
                weight = 0.0 if targets[entry] == state else weights[entry]
                new_targets[at] = rank[targets[entry]]
                new_weights[at] = weight * discount * visits
                at += unsigned(1)
            new_rewards[row] = rewards[pair] * visits
            new_stops[row] = at
            row += unsigned(1)


def fold(
    first: Ints, transitions: Sparse, rewards: Floats, ends: Floats, discount: float, rank: Ints
) -> tuple[Ints, tuple[Floats, Array, Array], Floats]:
    """Renumber each state as its `rank`, and fold the discount and each pair's loop into its row.

    Return the new `first`, the weights, targets and starts of the new rows, and the new rewards.
    """

    def moved(bounds: Ints) -> Ints:
        counts = np.zeros(len(bounds), np.int64)
        counts[1:][rank] = np.diff(bounds)
        return np.cumsum(counts, out=counts)

    model = first, rows_of(transitions), rewards, ends, discount
    new_first = moved(first)
    places = rank, new_first, moved(transitions.indptr[first])
    bounds = np.zeros(len(rewards) + 1, np.uint32)
    rows = Rows(bounds, bounds[1:], np.empty(transitions.nnz, np.uint32), np.empty(transitions.nnz))
    new_rewards = np.empty_like(rewards)

    def job(begin: int, end: int) -> None:
        _fold.compiled(begin, end, model, places, rows, new_rewards)

    _in_pieces(job, len(rank), 4 * transitions.nnz)
    return new_first, (rows.weights, rows.targets.view(np.int32), bounds), new_rewards


@kernel
def _drift(rows: Rows, values: Floats, own: Floats, totals: Floats, sizes: Floats) -> None:
    starts, stops, targets, weights = rows
    is_dense = len(targets) < len(weights)
    for pair in range(len(own)):
        start = starts[pair]
        total = size = 0.0
        for entry in range(start, stops[pair]):
            state = entry - start if is_dense else targets[entry]
            term = weights[entry] * (values[state] - own[pair])
            total += term
            size += abs(term)
        totals[pair] = total
        sizes[pair] = size


def drift(transitions: Sparse, values: Floats, own: Floats) -> tuple[Floats, Floats]:
    """Return the expectations of V(next state) − V(own state), and of its size, for each pair."""
    totals, sizes = np.empty((2, len(own)))
    _drift.compiled(rows_of(transitions), values, own, totals, sizes)
    return totals, sizes


BACKUPS = Accelerator(
    "Bellman backups", _first_best, _improve, sweep, short_sweep, dense_step, _gather, _fold
)
DRIFT = Accelerator("policy evaluation", _drift)
