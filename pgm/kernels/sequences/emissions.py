"""What the evidence in each row says of a plain chain's hidden state."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, dense, log_of
from pgm.factors.observations import Observations, Rows, indicators
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.normals import Densities, log_density
from pgm.kernels.semiring import LOG
from pgm.kernels.sequences.form import NOTHING, TINY, Form, padded, width_of
from pgm.kernels.sequences.process import Process
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_rows
from pgm.kernels.vector_code import LEAST_LOG
from pgm.kernels.vectors import (
    constant,
    exp_above,
    full,
    greater,
    greatest,
    load,
    load_some,
    store,
    vector_kernel,
)

_WIDE = constant(16)
_NO_KEYS: Codes = np.zeros(0, np.int32)


class Emissions(NamedTuple):
    """The likelihood of each row's evidence under each state, at most 1, in padded rows."""

    table: Floats
    keys: Codes
    """Each row's symbol, if the table has a row for a hole and then one for each symbol."""
    shifts: Floats
    """Otherwise the table has every row, and this is the log of the factor taken out of each."""


@inline
def emission_at(form: Form, emissions: Emissions, row: int) -> int:
    """Return where the likelihoods for `row` start in the table."""
    key = emissions.keys[unsigned(row)] - MISSING if len(emissions.keys) else row
    return key * width_of(form)


class Sensors:
    """The variables of a plain chain that depend on the `hidden` one."""

    def __init__(self, process: Process, hidden: int, fragile: bool) -> None:
        self.process, self.hidden, self.size = process, hidden, process.sizes[hidden]
        self._cutoff = -math.inf if fragile else LEAST_LOG
        """If a state may die out, a faint likelihood stays positive, for `recur` to notice."""
        self.table, self._by_symbol = cache(self._table), cache(self._padded_table)

    def _table(self, sensor: int, logs: bool = False) -> Floats:
        """Return P(state of `sensor` | each hidden state) by rows, and last ones for a hole."""
        table = np.vstack([dense(self.process.families[sensor].table).T, np.ones(self.size)])
        return np.ascontiguousarray(log_of(table) if logs else table)

    def _padded_table(self, form: Form, sensor: int | None) -> Floats:
        table = np.ones((1, self.size)) if sensor is None else self.table(sensor)
        return padded(form, np.roll(table, 1, axis=0))

    def emissions(self, form: Form, seen: Observations, rows: slice, piece: int) -> Emissions:
        """Return the likelihoods of `rows`, working out a `piece` of them at a time."""
        count = rows.stop - rows.start
        if self.hidden in seen.codes and seen.codes[self.hidden][rows].max() == MISSING:
            seen = replace(seen, codes={v: c for v, c in seen.codes.items() if v != self.hidden})
        if self.hidden not in seen.codes and not seen.likelihoods and len(seen.codes) <= 1:
            sensor = next(iter(seen.codes), None)
            keys = np.full(count, MISSING, np.int32) if sensor is None else seen.codes[sensor][rows]
            return Emissions(self._by_symbol(form, sensor), keys, NOTHING)
        table, shifts = np.empty((count, form.width)), np.empty(count)

        def fill(part: slice) -> None:
            own = slice(rows.start + part.start, rows.start + part.stop)
            run = _tabulate(8 * table[part].size)
            source, curves = self._source(seen, own)
            source.flags.writeable = False  # As a table's column is, so that one kernel serves.
            run(form, source, curves, self._cutoff, table[part].ravel(), shifts[part])

        spread(fill, spans(count, piece), brief=True)
        return Emissions(table.ravel(), _NO_KEYS, shifts)

    def _source(self, seen: Observations, rows: slice) -> tuple[Floats, Floats]:
        """Return the log likelihoods of `rows`, or a lone normal sensor's values and curves."""
        lone = next(iter(seen.likelihoods.values()), None)
        if isinstance(lone, Densities) and len(seen.likelihoods) + len(seen.codes) == 1:
            return np.ravel(lone.values[rows]), lone.curves.ravel()
        terms = [self._by_hidden(v, logs(rows)) for v, logs in seen.likelihoods.items()]
        for variable, codes in seen.codes.items():
            if variable == self.hidden:
                terms.append(log_of(indicators(codes[rows], rows.stop - rows.start, self.size)))
            else:
                terms.append(self.table(variable, True)[codes[rows]])
        return np.ravel(sum(terms[1:], terms[0])), NOTHING

    def _by_hidden(self, variable: int, logs: Floats) -> Floats:
        """Return log likelihoods by hidden state, from those that `variable`'s evidence gives."""
        if variable == self.hidden or self.process.is_leaf(variable):
            return logs
        weights, shifts = linear_rows(logs)
        linear = weights @ self.table(variable)[:-1]
        found = log_of(linear) + shifts[:, None]
        for row in np.flatnonzero(linear.min(axis=1) < TINY):
            found[row] = np.logaddexp.reduce(logs[row, :, None] + self.table(variable, True)[:-1])
        return found

    def posterior(self, seen: Observations, rows: Rows, sensor: int, hidden: Floats) -> Floats:
        """Return a sensor's posterior in some `rows`, from that of the hidden state there."""
        table = self.table(sensor)[:-1]
        codes = seen.codes[sensor][rows] if sensor in seen.codes else None
        allowed = indicators(codes, len(hidden), len(table))
        if sensor not in seen.likelihoods:
            found = allowed * (hidden @ table.T)
        else:
            logs = log_of(allowed) + seen.likelihoods[sensor](rows)
            shares = log_of(hidden) - np.where(hidden > 0, self._by_hidden(sensor, logs), 0.0)
            found = np.empty(logs.shape)
            for state, chances in enumerate(self.table(sensor, True)[:-1]):
                found[:, state] = np.exp(logs[:, state, None] + chances + shares).sum(axis=1)
        return np.asarray(found / found.sum(axis=1, keepdims=True))


@vector_kernel
def _tabulate(
    form: Form, source: Floats, curves: Floats, cutoff: float, table: Floats, shifts: Floats
) -> None:
    """Fill in `Emissions` from rows of logarithms, or from values if there are normal `curves`."""
    lanes, size, width = form.lanes, form.size, width_of(form)
    bells = np.zeros(3 * width)
    for state in range(width):
        for part in range(3 if state < size and len(curves) else 0):
            bells[part * width + state] = curves[part * size + state]
    bells[2 * width + size :] = -math.inf
    for row in range(len(shifts)):
        tops = full(lanes, -math.inf)
        for j in range(0, width, len(lanes)):
            if not len(curves):
                logs = load_some(lanes, source, row * size + j, size - j, -math.inf)
            elif source[row] == source[row]:
                means, scales = load(lanes, bells, j), load(lanes, bells, width + j)
                logs = log_density(source[row], means, scales, load(lanes, bells, 2 * width + j))
            else:
                logs = full(lanes, 0.0)
            tops = greater(logs, tops)
            store(logs, table, row * width + j)
        top = greatest(tops)
        top = top if top > -math.inf else 0.0
        for j in range(0, width, len(lanes)):
            store(load(lanes, table, row * width + j) - top, table, row * width + j)
        shifts[row] = top
    if not len(form.semiring) & LOG:
        most = len(table) - len(table) % len(_WIDE)
        for at in range(0, most, len(_WIDE)):
            store(exp_above(load(_WIDE, table, at), cutoff), table, at)
        for at in range(most, len(table), len(lanes)):
            store(exp_above(load(lanes, table, at), cutoff), table, at)
