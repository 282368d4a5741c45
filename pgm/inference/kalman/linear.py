"""The answers for Gaussian variables whose discrete parents were all observed."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.linear_chain import Beliefs, LinearChain
from pgm.factors.observations import FamilyMoments
from pgm.factors.sequences import ImpossibleStepError
from pgm.inference.kalman.panel import Panel
from pgm.inference.kalman.runs import Run, runs
from pgm.inference.kalman.series import Series, numeric_links
from pgm.inference.kalman.smoothing import FlatError, draw, smoothed
from pgm.inference.kalman.state_space import Kind, Link, StateSpaceForm
from pgm.kernels.kalman import tuning
from pgm.kernels.threads import spread
from pgm.memory import require_cells

T = TypeVar("T")


class Linear:
    """Answers by the Kalman filter, for some `variables` that include their numeric parents."""

    def __init__(
        self, series: Series, variables: Sequence[int], form_of: Callable[..., StateSpaceForm]
    ) -> None:
        self.series = series
        self.variables = tuple(variables)
        self._read = tuple([v for v in variables if v in series.sequences.values])
        self._form_of = form_of

    def _form(self, wanted: Sequence[Link] = (), tracks: bool = False) -> StateSpaceForm:
        return self._form_of(self.variables, self._read, tuple(wanted), tracks)

    def _chain(self, form: StateSpaceForm) -> tuple[list[Kind], LinearChain]:
        series = self.series
        kinds = form.kinds_of(series.phases, {v: series.switches(v) for v in form.switched})
        readings = form.readings(series)
        return kinds[0], form.chain(
            kinds, readings, series.sequences.bounds, series.sequences.state
        )

    def _by_group(self, chain: LinearChain, job: Callable[[slice, LinearChain], T]) -> list[T]:
        """Return `job(rows, part)` for groups of whole sequences, which threads share."""

        def part(group: slice) -> T:
            rows = slice(int(chain.bounds[group.start]), int(chain.bounds[group.stop]))
            try:
                return job(rows, chain.part(rows))
            except ImpossibleStepError as error:
                raise ImpossibleStepError(rows.start + error.row) from None

        return spread(part, self.series.sequences.groups(tuning.GROUP_ROWS))

    def log_totals(self, is_strict: bool = False) -> Floats:
        """Return ln p(readings) of each sequence. Unless it `is_strict`, that may be -inf."""

        def totals(_: slice, part: LinearChain) -> Floats:
            found = np.zeros(len(part.bounds) - 1)
            for run in runs(part):
                if is_strict:
                    run.require_possible()
                first = part.bounds.searchsorted(run.rows.start, "right") - 1
                sums = np.add.reduceat(run.log_likelihoods(), run.chain.bounds[:-1])
                found[first : first + len(sums)] += sums
            return found

        if not self.series.count:
            return np.zeros(0)
        _, chain = self._chain(self._form())
        panel = Panel.of(chain)
        return panel.log_totals() if panel else np.concatenate(self._by_group(chain, totals))

    def posteriors(
        self, asked: Sequence[int], smooth: bool, wanted: Ints | None = None
    ) -> dict[int, Floats]:
        """Return each asked variable's means and stds, shape (`wanted` rows, 2, entries)."""
        links = [(variable, 0) for variable in asked]
        form = self._form(links, tracks=smooth)
        entries = form.entries(links)
        require_cells(2 * self.series.count * len(entries), "The posteriors")
        if self.series.count:
            _, chain = self._chain(form)
            panel = Panel.of(chain)
            found = panel.moments(entries) if panel else self._one_by_one(chain, entries, smooth)
        else:
            found = np.empty((0, 2, len(entries)))
        means, stds = found.swapaxes(0, 1)
        places = dict(zip(asked, self._spans(asked), strict=True))
        for variable in places.keys() & self._read:
            values = self.series.known(variable, hindsight=smooth)
            np.copyto(means[:, places[variable]], values, where=~np.isnan(values))
            np.copyto(stds[:, places[variable]], 0, where=~np.isnan(values))
        kept = found if wanted is None else found[wanted]
        return {variable: kept[..., span] for variable, span in places.items()}

    def _one_by_one(self, chain: LinearChain, entries: Ints, smooth: bool) -> Floats:
        found = np.empty((self.series.count, 2, len(entries)))

        def fill(rows: slice, part: LinearChain) -> None:
            means, stds = found[rows].swapaxes(0, 1)
            if smooth:
                for own, run in smoothed(part, entries):
                    moments = run.moments(run.chain.state.stop + np.arange(len(entries)))
                    means[own], stds[own] = moments
                return
            for run in runs(part):
                run.require_possible()
                means[run.rows], stds[run.rows] = run.moments(entries)

        self._by_group(chain, fill)
        return found

    def _spans(self, variables: Sequence[int]) -> Iterator[slice]:
        start = 0
        for variable in variables:
            yield slice(start, start := start + self.series.width(variable))

    def advance(self) -> Beliefs:
        """Return the belief after the first row of a stream's window."""
        _, chain = self._chain(self._form())
        return next(runs(chain.part(slice(0, 1)))).last_belief()

    def draw(self, rng: np.random.Generator) -> dict[int, Floats]:
        """Return one draw of each variable in every row, given all the readings."""
        links = [(variable, 0) for variable in self.variables]
        form = self._form(links, tracks=bool(self._read))
        drawn = draw(self._chain(form)[1], form.entries(links), rng)
        found = {}
        for variable, span in zip(self.variables, self._spans(self.variables), strict=True):
            values = self.series.known(variable, hindsight=True)
            found[variable] = np.where(np.isnan(values), drawn[:, span], values)
            if variable < self.series.graph.static:
                bounds = self.series.sequences.bounds
                found[variable] = found[variable][bounds[:-1]].repeat(np.diff(bounds), axis=0)
        return found

    def expectations(self) -> tuple[Floats, list[FamilyMoments]]:
        """Return the E step: each sequence's weighted log-likelihood, and moments in parts."""
        graph = self.series.graph
        sequences = self.series.sequences
        families = [link for v in self.variables for link in [*numeric_links(graph, v), (v, 0)]]
        links = list(dict.fromkeys(families))
        form = self._form(links, tracks=True)
        entries = form.entries(links)
        place = {entry: at for at, entry in enumerate(entries.tolist())}
        kinds, chain = self._chain(form)
        weights = np.ones(sequences.count) if sequences.weights is None else sequences.weights
        by_row = weights.repeat(np.diff(sequences.bounds))
        totals = np.empty(self.series.count)

        def moments(rows: slice, part: LinearChain) -> list[tuple[int, float, Floats, Floats]]:
            return [
                each
                for own, run in smoothed(part, entries, totals[rows])
                for each in _moments(run, part.kinds[own], by_row[rows][own])
            ]

        found = []
        for group in self._by_group(chain, moments):
            for kind, weight, mean, root in group:
                for variable in self.variables:
                    if family := form.family(kinds[kind], variable):
                        members = [*graph.numeric_parents.get(family[0], ()), (variable, 0)]
                        own = np.array([place[entry] for entry in form.entries(members).tolist()])
                        found.append(FamilyMoments(*family, weight, mean[own], root[:, own]))
        return weights * np.add.reduceat(totals, sequences.bounds[:-1]), found


def _moments(run: Run, kinds: Ints, weights: Floats) -> Iterator[tuple[int, float, Floats, Floats]]:
    """Yield each kind of step in a smoothed run, and its entries' weight, mean and root."""
    means, _, table_of, tables, is_flat = run.found
    entries = slice(run.chain.state.stop, None)
    if is_flat.any() and np.isinf(run.moments(np.arange(means.shape[1])[entries])[1]).any():
        raise FlatError
    # NumPy is slow along a short last axis.
    columns = np.ascontiguousarray(means[:, entries].T)
    for kind in np.flatnonzero(np.bincount(kinds)).tolist():
        rows = np.flatnonzero(kinds == kind)
        shares = weights[rows]
        origin = columns[:, rows[0]]
        gaps = columns.take(rows, axis=1)
        gaps -= origin[:, None]
        shift = np.einsum("ij,j->i", gaps, shares) / shares.sum()
        gaps -= shift[:, None]
        gaps *= np.sqrt(shares)
        by_table = np.bincount(table_of[rows], shares)
        used = np.flatnonzero(by_table)
        loadings = tables[used, :, entries] * np.sqrt(by_table[used, None, None])
        loadings = loadings.reshape(-1, len(shift))
        spreads = np.hstack([gaps, loadings[loadings.any(axis=1)].T])
        root = np.asarray(np.linalg.qr(spreads.T, mode="r"))
        yield kind, float(shares.sum()), origin + shift, root
