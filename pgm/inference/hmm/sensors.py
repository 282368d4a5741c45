"""What the evidence in each row says of a plain chain's hidden state, and that of its sensors."""

from functools import cache

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, dense, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations, Rows, indicators
from pgm.inference.hmm.passes import Likelihoods, Passes
from pgm.inference.hmm.sum_product import less_greatest
from pgm.kernels.counting import sum_by_group
from pgm.kernels.hmm.transition import TINY
from pgm.kernels.normals import Densities


class Sensors:
    """The variables of a plain chain that depend on the `hidden` one."""

    def __init__(self, graph: FactorGraph, hidden: int) -> None:
        self.graph = graph
        self.hidden = hidden
        self.size = graph.sizes[hidden]
        self.table = cache(self._table)

    def _table(self, sensor: int, logs: bool = False) -> Floats:
        """Return P(symbol | each hidden state): ones for a hole, and then a row for each symbol."""
        table = np.vstack([np.ones(self.size), dense(self.graph.tables[sensor]).T])
        return np.ascontiguousarray(log_of(table) if logs else table)

    def likelihoods(self, passes: Passes, seen: Observations, rows: slice) -> Likelihoods:
        """Return the likelihoods of `rows`, as `passes` takes them."""
        count = rows.stop - rows.start
        first = next(iter(seen.likelihoods.values()), None)
        if isinstance(first, Densities) and len(seen.likelihoods) + len(seen.codes) == 1:
            return passes.densities(first, rows)
        terms = [self._by_hidden(v, logs(rows)) for v, logs in seen.likelihoods.items()]
        columns = {variable: codes[rows] for variable, codes in seen.codes.items()}
        states = columns.pop(self.hidden, None)
        if states is not None and states.max() != MISSING:
            terms.append(log_of(indicators(states, count, self.size)))
        if not terms and len(columns) == 1:
            [(sensor, symbols)] = columns.items()
            return Likelihoods(self.table(sensor, passes.in_logs), symbols)
        terms += [self.table(sensor, True)[codes - MISSING] for sensor, codes in columns.items()]
        return passes.rescale(sum(terms[1:], terms[0]) if terms else np.zeros((count, self.size)))

    def _by_hidden(self, variable: int, logs: Floats) -> Floats:
        """Return log likelihoods by hidden state, from those that `variable`'s evidence gives."""
        if variable == self.hidden or self.graph.is_continuous(variable):
            return logs
        shifted, shifts = less_greatest(logs)
        linear = np.exp(shifted) @ self.table(variable)[1:]
        found = log_of(linear) + shifts[:, None]
        for row in np.flatnonzero(linear.min(axis=1) < TINY):
            found[row] = np.logaddexp.reduce(logs[row, :, None] + self.table(variable, True)[1:])
        return found

    def counts(self, hidden: Floats, sensor: int, symbols: Codes) -> Floats:
        """Return the flat expected counts of a sensor's table, from the `hidden` posteriors."""
        table = self.table(sensor)
        sums = sum_by_group(symbols - MISSING, hidden, table.shape)
        return np.ravel((sums[1:] + sums[0] * table[1:]).T)

    def posterior(self, seen: Observations, rows: Rows, sensor: int, hidden: Floats) -> Floats:
        """Return a sensor's posterior in some `rows`, from that of the hidden state there."""
        table = self.table(sensor)[1:]
        codes = seen.codes[sensor][rows] if sensor in seen.codes else None
        allowed = indicators(codes, len(hidden), len(table))
        if sensor not in seen.likelihoods:
            found = allowed * (hidden @ table.T)
        else:
            logs = log_of(allowed) + seen.likelihoods[sensor](rows)
            shares = log_of(hidden) - np.where(hidden > 0, self._by_hidden(sensor, logs), 0.0)
            found = np.empty(logs.shape)
            for state, chances in enumerate(self.table(sensor, True)[1:]):
                found[:, state] = np.exp(logs[:, state, None] + chances + shares).sum(axis=1)
        return np.asarray(found / found.sum(axis=1, keepdims=True))
