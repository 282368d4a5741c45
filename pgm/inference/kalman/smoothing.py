"""The smoother of Rauch, Tung and Striebel (1965), and draws given all the readings.

Given the readings, a linear chain is another linear chain that runs backward. The filter has
already written it down: each table says how the errors of the last state load on those that are
carried to the next, and on those that are spent. Filtering that chain, which has no readings, is
smoothing. So no predicted covariance is inverted, and one may be singular.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.linear_chain import Beliefs, Dynamics, LinearChain
from pgm.inference.kalman.filtering import states_before
from pgm.inference.kalman.runs import Run, as_slice, runs
from pgm.kernels.kalman import tuning
from pgm.kernels.threads import in_advance, spans


class FlatError(Exception):
    """Something has a flat prior that the readings do not settle, and so no distribution."""


def _latest_first(
    chain: LinearChain, entries: Ints, is_joint: bool = True, plain: bool = False
) -> Iterator[tuple[Run, LinearChain]]:
    """Yield each run of the filter and its reverse, those of a long sequence from its end back."""
    kept: list[Run] = []
    forgotten: list[Callable[[], Run]] = []

    def is_kept() -> bool:
        arrays = [array for run in kept for array in run.found]
        return sum(len(each) * each.strides[0] for each in arrays) < 8 * tuning.KEPT_CELLS

    def remade(again: Callable[[], Run]) -> tuple[Run, LinearChain]:
        run = again()
        return run, reversed_chain(run, entries, is_joint)

    for run in runs(chain, is_kept, plain):
        run.require_possible()
        if is_kept():
            kept.append(run)
        else:
            forgotten.append(run.forgotten())
        if not _goes_on(chain, run):
            yield from in_advance([partial(remade, again) for again in reversed(forgotten)])
            yield from ((each, reversed_chain(each, entries, is_joint)) for each in reversed(kept))
            kept.clear()
            forgotten.clear()


def reversed_chain(run: Run, entries: Ints, is_joint: bool) -> LinearChain:
    """Return the rows of `run` from the last back, as a chain over errors and then `entries`.

    It starts as if no rows came after.
    """
    chain = run.chain
    found = run.found
    state = chain.state
    count, size, width = len(chain.kinds), *chain.dynamics.moves.shape[1:]
    loadings = found.tables[:, state.start :]
    kept = slice(width - size, width), as_slice(entries)
    moves, noises, offsets = (
        np.concatenate([each[..., part] for part in kept], axis=-1)
        for each in (loadings[:, :size], loadings[:, size:], found.means)
    )
    later = _untouched(found.is_flat[found.table_of[chain.bounds[:0:-1] - 1], state])
    rows = np.arange(count - 1, -1, -1)
    dynamics = Dynamics(moves, noises, found.is_flat[:, state.stop :], is_joint=is_joint)
    bounds = count - chain.bounds[::-1]
    return LinearChain(
        dynamics, found.table_of[rows], offsets, rows, np.zeros((count, 0)), bounds, later
    )


def _untouched(is_flat: Flags) -> Beliefs:
    """Return the beliefs about errors that no reading has borne on."""
    count, size = is_flat.shape
    which = np.arange(count) * is_flat.any(axis=1) + is_flat.any(axis=1)
    roots = np.broadcast_to(np.eye(size), (count + 1, size, size))
    flags = np.concatenate([np.zeros((1, size), np.bool_), is_flat])
    return Beliefs(np.zeros((count, size)), which, roots, flags).take(slice(None))


def _goes_on(chain: LinearChain, run: Run) -> bool:
    """Return whether the last sequence of `run` has more rows."""
    return bool(chain.bounds[chain.bounds.searchsorted(run.rows.stop)] > run.rows.stop)


def smoothed(
    chain: LinearChain, entries: Ints, totals: Floats | None = None
) -> Iterator[tuple[slice, Run]]:
    """Yield falling rows of `chain` and a run that has their `entries`, after its state.

    For EM there are `totals`, which get the log-likelihood of each row. Only then do the run's
    tables also hold how the entries vary together.
    """
    last = None
    for run, backward in _latest_first(chain, entries, is_joint=totals is not None):
        if totals is not None:
            totals[run.rows] = run.log_likelihoods()
        if last and _goes_on(chain, run):
            backward = replace(backward, before=last.last_belief())
        for last in runs(backward):
            stop = run.rows.stop - last.rows.stop - 1
            yield slice(run.rows.stop - last.rows.start - 1, stop if stop >= 0 else None, -1), last


def draw(chain: LinearChain, entries: Ints, rng: np.random.Generator) -> Floats:
    """Return one draw of the `entries` in every row, given all the readings.

    It stays on NumPy: the tiers may mix errors differently, and a seed must give one result.
    """
    if np.isnan(chain.readings).all():
        return _simulate(chain, rng)[:, entries]
    size = chain.dynamics.moves.shape[1]
    found = np.empty((len(chain.kinds), len(entries)))
    values = np.zeros((0, 0))
    for run, backward in _latest_first(chain, entries, plain=True):
        before = backward.before
        if _goes_on(chain, run):
            errors = values[-1:, :size]
        elif before.is_flat.any():
            raise FlatError
        else:
            errors = rng.standard_normal(before.means.shape)
        values = _simulate(replace(backward, before=before._replace(means=errors)), rng)
        found[run.rows] = values[::-1, size:]
    return found


def _simulate(chain: LinearChain, rng: np.random.Generator) -> Floats:
    """Return a draw of all the entries, from the means that the chain starts with."""
    moves, noises, is_flat, *_ = chain.dynamics
    if (is_flat & noises.any(axis=2))[chain.kinds].any():
        raise FlatError
    state = chain.state
    found = np.empty((len(chain.kinds), moves.shape[2]))
    for rows in spans(len(found), tuning.RUN_CELLS // (noises[0].size + moves[0].size + 1) + 1):
        carried = Beliefs.blank(1, moves.shape[1])._replace(
            means=found[rows.start - 1, None, state]
        )
        part = chain.part(rows, carried)
        errors = rng.standard_normal((len(part.kinds), 1, noises.shape[1]))
        shifts = part.offsets[part.offset_of, None] + errors @ noises[part.kinds]
        with np.errstate(over="ignore", invalid="ignore"):
            before = states_before(part, moves[part.kinds, :, state], shifts[..., state])
            found[rows] = (shifts + before @ moves[part.kinds])[:, 0]
        if not np.isfinite(found[rows.stop - 1]).all():
            raise OverflowError
    return found
