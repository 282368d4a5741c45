"""A chain filtered in runs of rows, each by the tier that pays, and what a run tells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.equations import LOG_ROOT_TWO_PI
from pgm.factors.linear_chain import Beliefs, Filtered, LinearChain
from pgm.factors.sequences import ImpossibleStepError
from pgm.inference.kalman.filtering import kalman_filter
from pgm.kernels.kalman import tuning
from pgm.kernels.kalman.square_root import KALMAN, compiled_filter

_DRIFT = 1e-10
"""How far rounding can carry a certain reading, as a share of the terms that predict it."""


@dataclass(frozen=True)
class Run:
    """Some `rows` of a chain, as a chain of their own, and what the filter `found` in them."""

    rows: slice
    chain: LinearChain
    found: Filtered
    again: Callable[[], Filtered]
    """Filters the rows once more, to the very same tables."""

    def forgotten(self) -> Callable[[], "Run"]:
        """Return what makes this run anew, and meanwhile holds none of its tables."""
        rows, chain, again = self.rows, self.chain, self.again
        return lambda: Run(rows, chain, again(), again)

    def last_belief(self) -> Beliefs:
        """Return the distribution of the state after the last row."""
        return self.found.beliefs(self.chain.bounds[-1:] - 1, self.chain.state)

    def _spreads(self) -> Floats:
        """Return, by table, the std of each reading given those before it."""
        return self.found.tables.diagonal(axis1=1, axis2=2)[:, : self.chain.state.start]

    def log_peaks(self) -> Floats:
        """Return the log density that each row's readings would have at their means."""
        spreads = self._spreads()
        logs = np.log(spreads, out=np.full(spreads.shape, -LOG_ROOT_TWO_PI), where=spreads != 0)
        return np.asarray(-(logs + LOG_ROOT_TWO_PI).sum(axis=1)[self.found.table_of])

    def log_likelihoods(self) -> Floats:
        """Return ln p(readings | earlier readings) of each row, or -inf."""
        totals = self.log_peaks() - self.found.distances / 2
        totals[self.impossible()] = -np.inf
        return np.asarray(totals)

    def certain(self) -> Flags:
        """Return the readings of each row that those before had left in no doubt."""
        return np.asarray(
            (self._spreads() == 0)[self.found.table_of] & ~np.isnan(self.chain.readings)
        )

    def impossible(self) -> Ints:
        """Return the rows with a reading that was certain to be something else."""
        chain = self.chain
        if not chain.dynamics.is_exact or not (certain := self.certain()).any():
            return np.zeros(0, np.int64)
        gaps = abs(chain.readings - self.found.means[:, : chain.state.start])
        sizes = np.maximum.reduceat(self._sizes(), chain.bounds[:-1]).repeat(
            np.diff(chain.bounds), 0
        )
        return np.flatnonzero((certain & (gaps > _DRIFT * sizes)).any(axis=1))

    def _sizes(self) -> Floats:
        """Return a bound on the terms that went into the prediction of each reading."""
        chain = self.chain
        count = chain.state.start
        before = np.roll(self.found.means[:, chain.state], 1, axis=0)
        before[chain.bounds[:-1]] = chain.before.means
        sizes = np.einsum(
            "ri,rij->rj", abs(before), abs(chain.dynamics.moves[chain.kinds, :, :count])
        )
        sizes += abs(chain.offsets[chain.offset_of, :count]) + abs(np.nan_to_num(chain.readings))
        spreads = self._spreads()[:, :, None]
        slopes = abs(self.found.tables[:, :count, :count]) / np.where(spreads, spreads, np.inf)
        for entry in range(count):
            later = slice(entry + 1, count)
            sizes[:, later] += sizes[:, entry, None] * slopes[self.found.table_of, entry, later]
        return np.asarray(sizes)

    def require_possible(self) -> None:
        """Raise `ImpossibleStepError` for the first row that has probability zero."""
        if len(rows := self.impossible()):
            raise ImpossibleStepError(self.rows.start + rows[0])

    def moments(self, entries: Ints) -> tuple[Floats, Floats]:
        """Return the means and stds of some `entries`: NaN and infinity where they are flat."""
        means, _, table_of, tables, is_flat = self.found
        rest = slice(self.chain.state.start, None)
        span = as_slice(entries)
        loadings = tables[:, rest, span]
        stds = np.sqrt(np.einsum("tej,tej->tj", loadings, loadings))
        if np.isinf(stds).any():  # A std may be in range though its square is not.
            stds = np.hypot.reduce(abs(loadings), axis=1)
        means = means[:, span]
        if is_flat[:, rest].any():
            is_open = ((loadings != 0) & is_flat[:, rest, None]).any(axis=1)
            stds[is_open] = np.inf
            means = np.where(is_open[table_of], np.nan, means)
        return means, stds.take(table_of, axis=0)


def as_slice(places: Ints) -> slice | Ints:
    """Return consecutive `places` as a slice, which needs no copy."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places


def runs(
    chain: LinearChain, is_kept: Callable[[], bool] | None = None, plain: bool = False
) -> Iterator[Run]:
    """Yield the runs of `chain` in turn, in constant memory.

    A smoother says whether the next run `is_kept`, or only its state is. A run then stops where a
    sequence ends, if it can. With `plain`, it is on NumPy.
    """
    count = len(chain.kinds)
    entries = chain.dynamics.moves.shape[2] + 8
    capacity = max(tuning.RUN_CELLS // (chain.kept * entries + 1), tuning.LEAST_TABLES)
    room = most = tuning.RUN_CELLS // entries + 1
    done = 0
    carried = None
    while done < count:
        stop = min(done + room, count)
        part = chain.part(slice(done, _whole(chain, done, stop) if is_kept else stop), carried)
        tier = kalman_filter
        if not plain:
            seconds = 0 if KALMAN.pays(0) else _seconds(part) * (count - done) / len(part.kinds)
            tier = KALMAN.choose(kalman_filter, compiled_filter, seconds)
        dynamics = (
            part.dynamics._replace(is_joint=False) if is_kept and not is_kept() else part.dynamics
        )
        found = tier(replace(part, dynamics=dynamics), capacity)
        length = len(found.table_of)
        # The next run takes about as many rows as will fill its tables.
        room = min(length * capacity // len(found.tables) + 1, most)
        if is_kept:
            length = _whole(chain, done, done + length) - done
        if length < len(part.kinds):
            part = part.part(slice(0, length))
        found = found.first(length)
        run = Run(slice(done, done + length), part, found, partial(tier, part, capacity))
        if not np.isfinite(found.means[part.bounds[1:] - 1, part.state.start :]).all():
            raise OverflowError
        yield run
        done += length
        carried = run.last_belief() if done < count else None


def _whole(chain: LinearChain, start: int, stop: int) -> int:
    """Return where the last sequence to end between two rows does so, or else `stop`."""
    end = int(chain.bounds[chain.bounds.searchsorted(stop, "right") - 1])
    return end if end > start else stop


def _seconds(chain: LinearChain) -> float:
    """Return about how long NumPy takes to filter `chain`."""
    holes = np.isnan(chain.readings)
    changes = int(np.count_nonzero((holes[1:] != holes[:-1]).any(axis=1)))
    if chain.dynamics.is_triangular:
        changes += int(np.count_nonzero(np.diff(chain.kinds))) - 2 * (len(chain.bounds) - 2)
    settling = tuning.SETTLING_STEPS * (max(changes, 0) + len(chain.before.roots))
    tables = min(settling, len(holes))
    size = chain.state.stop
    return float(
        tuning.ENTRY_SECONDS * tables * (size + 1) + tuning.ROW_SECONDS * len(holes) * size
    )
