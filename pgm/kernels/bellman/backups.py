"""Bellman backups, compiled. They skip pairs that cannot be best, and can work in place."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, is_sparse
from pgm.kernels.bellman import tuning
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned
from pgm.kernels.threads import spans, spread

T = TypeVar("T")


class Change(NamedTuple):
    """The least and the greatest amount by which a pass changed any value."""

    low: float
    high: float


class Rows(NamedTuple):
    """A matrix whose row r has the entries from `starts[r]` up to `stops[r]`."""

    starts: Array
    stops: Array
    targets: Array
    """The column of each entry. Dense rows have none."""
    weights: Floats


def _rows_of(matrix: Sparse) -> Rows:
    # Unsigned positions spare the kernels a test at every look-up.
    if is_sparse(matrix):
        bounds = matrix.indptr.astype(np.int32, copy=False).view(np.uint32)
        targets = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return Rows(bounds[:-1], bounds[1:], targets, matrix.data)
    bounds = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.uint32)
    return Rows(bounds[:-1], bounds[1:], np.empty(0, np.uint32), matrix.ravel())


def _in_pieces(job: Callable[[int, int], T], count: int, entries: float) -> list[T]:
    """Return `job(begin, end)` for runs of `count` rows, on threads if their `entries` repay it."""
    if entries < tuning.ENTRIES_FOR_THREADS:
        return [job(0, count)]
    pieces = 2 + 2 * int(entries // tuning.ENTRIES_PER_PIECE)
    runs = spans(count, -(-count // pieces))
    return spread(lambda run: job(run.start, run.stop), runs, brief=True)


@inline
def _dot(targets: Array, weights: Floats, start: int, end: int, values: Floats) -> float:
    # With an `else` or a second return, numba counts references to the arrays on every row.
    entry = unsigned(start)
    stop = unsigned(end)
    total = 0.0
    if len(targets) < len(weights):
        for state in range(len(values)):
            total += weights[entry + unsigned(state)] * values[state]
        entry = stop
    while entry < stop:
        total += weights[entry] * values[targets[entry]]
        entry += unsigned(1)
    return total


@kernel
def _first_best(first: Ints, scores: Floats, window: float, policy: Ints) -> None:
    for state in range(len(policy)):
        start = unsigned(first[state])
        stop = unsigned(first[state + 1])
        top = scores[start]
        for pair in range(start, stop):
            top = max(top, scores[pair])
        choice = stop - unsigned(1)
        for pair in range(start, stop):
            choice = min(choice, choice if scores[pair] < top - window else unsigned(pair))
        policy[state] = choice


def first_best(first: Ints, scores: Floats, window: float) -> Ints:
    """Return each state's first pair whose score is within `window` of its best."""
    policy = np.empty(len(first) - 1, np.int64)
    _first_best.compiled(first, scores, window, policy)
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
    low = np.inf
    high = -np.inf
    switches = 0
    for state in range(unsigned(begin), unsigned(end)):
        start = unsigned(first[state])
        held = unsigned(policy[state])
        choice = opener = held if slack < np.inf else start
        later = _dot(targets, weights, starts[opener], stops[opener], values)
        top = rewards[opener] + discount * later
        scores[opener] = top - rise
        for pair in range(start, unsigned(first[state + unsigned(1)])):
            if (scores[pair] + rise + slack >= top) & (pair != opener):
                later = _dot(targets, weights, starts[pair], stops[pair], values)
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
def _evaluate(
    begin: int, end: int, rows: Rows, rewards: Floats, discount: float, values: Floats, out: Floats
) -> tuple[float, float]:
    starts, stops, targets, weights = rows
    low = np.inf
    high = -np.inf
    for state in range(unsigned(begin), unsigned(end)):
        later = _dot(targets, weights, starts[state], stops[state], values)
        value = rewards[state] + discount * later
        low = min(low, value - values[state])
        high = max(high, value - values[state])
        out[state] = value
    return low, high


@kernel
def _gather(rows: Rows, policy: Ints, held: Ints, copy: Rows) -> bool:
    """Copy the row of each state whose pair has changed into its slot, if all of them fit."""
    starts, stops, targets, weights = rows
    slots, new_stops, new_targets, new_weights = copy
    for state in range(len(policy)):
        pair = unsigned(policy[state])
        if policy[state] != held[state]:
            at = unsigned(slots[state])
            if at + stops[pair] - starts[pair] > slots[state + 1]:
                return False
            for entry in range(starts[pair], stops[pair]):
                new_targets[at] = targets[entry]
                new_weights[at] = weights[entry]
                at += unsigned(1)
            new_stops[state] = at
            held[state] = pair
    return True


class Backups:
    """Backups of one process, under the best pairs or under a policy."""

    def __init__(
        self, first: Ints, transitions: Sparse, rewards: Floats, discount: float, in_place: bool
    ) -> None:
        self._rows = _rows_of(transitions)
        self._model = first, self._rows, rewards, discount
        self._discount = discount
        self._in_place = in_place
        self._is_sparse = is_sparse(transitions)
        self._width = transitions.size / len(rewards)
        self._is_settled = False
        self._chosen: Rows | None = None
        """The rows of the last policy followed, side by side, and patched as it changes."""
        self._held = np.empty(0, np.int64)

    def _over_states(self, job: Callable[[int, int], T], states: int, rows: int) -> list[T]:
        speed = 1 if self._is_sparse else tuning.DENSE_SPEED
        entries = rows * (self._width + tuning.ROW_COST) / speed
        return _in_pieces(job, states, 0 if self._in_place else entries)

    def improve(
        self, values: Floats, policy: Ints, scores: Floats, rise: float, slack: float
    ) -> tuple[Floats, Change, int]:
        """Update `policy` and `scores`. Return each state's best Q, the change, and the switches.

        No Q has risen above its score plus `rise`, so a pair whose ceiling is further than `slack`
        below the best is skipped (the test of Hastings and van Nunen).
        """
        # Until the policy settles, a short row costs less to compute than a wrongly foreseen skip.
        skips = self._width > tuning.LONG_ROW or self._is_settled
        ceilings = scores, rise, float(slack) if skips else np.inf
        best = values if self._in_place else np.empty(len(values))

        def job(begin: int, end: int) -> tuple[float, float, int]:
            return _improve.compiled(begin, end, self._model, values, ceilings, best, policy)

        parts = self._over_states(job, len(values), len(values if skips else scores))
        lows, highs, switches = zip(*parts, strict=True)
        self._is_settled = sum(switches) < len(values) / 200
        return best, Change(min(lows), max(highs)), sum(switches)

    def follow(self, policy: Ints) -> Callable[[Floats, Floats], tuple[Floats, Change]]:
        """Return the function that gives rewards + discount × P values, under `policy`."""
        rows = self._rows_under(policy)

        def evaluate(values: Floats, rewards: Floats) -> tuple[Floats, Change]:
            out = values if self._in_place else np.empty(len(values))

            def job(begin: int, end: int) -> tuple[float, float]:
                return _evaluate.compiled(begin, end, rows, rewards, self._discount, values, out)

            lows, highs = zip(*self._over_states(job, len(out), len(out)), strict=True)
            return out, Change(min(lows), max(highs))

        return evaluate

    def _rows_under(self, policy: Ints) -> Rows:
        rows = self._rows
        if not self._is_sparse:
            return rows._replace(starts=rows.starts[policy], stops=rows.stops[policy])
        while self._chosen is None or not _gather.compiled(rows, policy, self._held, self._chosen):
            widths = rows.stops - rows.starts
            own = widths[policy]
            # Slots of one width fit any policy.
            if widths.max() <= 1.5 * own.mean():
                own[:] = widths.max()
            slots = np.zeros(len(policy) + 1, np.uint32)
            np.cumsum(own, out=slots[1:])
            self._chosen = Rows(slots, own, np.empty(slots[-1], np.uint32), np.empty(slots[-1]))
            self._held = np.full(len(policy), -1)
        return self._chosen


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

    model = first, _rows_of(transitions), rewards, ends, discount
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
    _drift.compiled(_rows_of(transitions), values, own, totals, sizes)
    return totals, sizes


BACKUPS = Accelerator("Bellman backups", _first_best, _improve, _evaluate, _gather, _fold)
DRIFT = Accelerator("policy evaluation", _drift)
