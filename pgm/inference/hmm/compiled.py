"""The same passes, run by compiled kernels."""

from functools import cache
from typing import Any

import numpy as np

from pgm.arrays import Array, Codes, Flags, Floats, Ints, dense
from pgm.inference.hmm.passes import NO_SYMBOLS, NOTHING, Likelihoods, Passes
from pgm.kernels.buffers import read_only
from pgm.kernels.hmm import few_states, many_states, products, rows, tuning
from pgm.kernels.hmm.transition import Arrivals, Transition
from pgm.kernels.jit import Accelerator
from pgm.kernels.normals import Densities
from pgm.kernels.semiring import LOG, MAX
from pgm.kernels.threads import interruptibly
from pgm.kernels.underflow import FAINT, UnderflowError
from pgm.kernels.vectors import VectorKernel

_COMPILE_SECONDS = {
    rows.rescale: 0.7,
    rows.normalize: 0.3,
    products.count_transitions: 1.5,
    few_states.forward_backward: 0.7,
    few_states.viterbi: 0.6,
    many_states.forward_backward: 3.5,
}
_NO_INTS: Ints = np.zeros(0, np.int64)
_NO_ARRIVALS = Arrivals(_NO_INTS, NO_SYMBOLS, _NO_INTS, NOTHING, NOTHING)


@cache
def _kernel(source: Any, lanes: int) -> VectorKernel:
    return VectorKernel(source, _COMPILE_SECONDS[source], lanes)


@cache
def _accelerator(ring: int, lanes: int, few: bool) -> Accelerator:
    if not few:
        recursion = _kernel(many_states.forward_backward, 0)
    else:
        recursion = _kernel(
            few_states.viterbi if ring & MAX else few_states.forward_backward, lanes
        )
    rescale = _kernel(rows.rescale, lanes)
    if ring & MAX:
        backtrack = few_states.backtrack if few else many_states.backtrack
        return Accelerator("the Viterbi algorithm", recursion, rescale, backtrack)
    return Accelerator("forward-backward", recursion, rescale, _kernel(rows.normalize, lanes))


@cache
def _counting(lanes: int) -> Accelerator:
    return Accelerator("the Baum-Welch algorithm", _kernel(products.count_transitions, lanes))


class CompiledPasses(Passes):
    """Passes that need the kernels of their `accelerator`."""

    is_compiled = True

    def __init__(self, transition: Transition, ring: int) -> None:
        super().__init__(transition, ring)
        self._few = ring != LOG and self.size <= tuning.FEW_STATES
        self._lanes = next((n for n in (2, 4) if self.size <= n), many_states.STEP)
        self.accelerator = _accelerator(ring, self._lanes, self._few)

    def _call(self, source: Any, *arguments: Any) -> Any:
        return _kernel(source, self._lanes).compiled((0,) * self._lanes, *arguments)

    def densities(self, normal: Densities, rows: slice) -> Likelihoods:
        padded = np.minimum(np.arange(self.size + -self.size % self._lanes), self.size - 1)
        curves = normal.curves.take(padded, axis=1).ravel()
        if self._few and self.ring & MAX:
            return Likelihoods(normal.values[rows], curves=curves)
        return self.rescale(normal.values[rows], curves)

    def rescale(self, logs: Floats, curves: Floats = NOTHING) -> Likelihoods:
        table = np.empty((len(logs), self.size))
        shifts = np.empty(len(logs))
        # If a state may die out, a faint likelihood stays positive, for the recursion to notice.
        floor = FAINT if self.transition.is_fragile else 0.0
        self._call(
            rows.rescale,
            read_only(logs).ravel(),
            curves,
            self.in_logs,
            floor,
            table.ravel(),
            shifts,
        )
        return Likelihoods(table, shifts=shifts)

    def trellis(self, rows: int) -> Array:
        if self._few and self.ring & MAX:
            return np.empty((rows, self._lanes + 1), np.int8)
        return super().trellis(rows)

    def run(
        self, back: bool, likelihoods: Likelihoods, bounds: Ints, message: Floats, kept: Array
    ) -> tuple[Floats, Floats]:
        if self.transition.is_faint and not self.in_logs:
            raise UnderflowError
        transition = self.transition.transposed if back else self.transition
        fragile = transition.is_fragile and not self.in_logs
        maximise = bool(self.ring & MAX)
        message = message.copy()
        totals = np.zeros(len(bounds) - 1)
        table = read_only(likelihoods.table).ravel()
        arrays = (
            table,
            read_only(likelihoods.symbols, np.int32),
            likelihoods.shifts,
            bounds,
            message,
            kept.ravel(),
            totals,
        )

        def recursion(_: Flags) -> Any:
            if self._few:
                matrix = transition.strips(self._lanes, maximise)
                if maximise:
                    return self._call(few_states.viterbi, likelihoods.curves, matrix, *arrays)
                return self._call(few_states.forward_backward, back, fragile, matrix, *arrays)
            strips = (
                NOTHING if transition.is_sparse else transition.strips(many_states.STEP, maximise)
            )
            arrivals = (
                transition.arrivals if transition.is_sparse or self.ring == LOG else _NO_ARRIVALS
            )
            kernel = _kernel(many_states.forward_backward, 0).compiled
            return kernel(self.ring, back, fragile, strips, arrivals, *arrays)

        if interruptibly(recursion, work=0) is False:
            raise UnderflowError
        return totals, message

    def normalize(self, beliefs: Floats, factors: Floats = NOTHING) -> None:
        if self.in_logs:
            super().normalize(beliefs, factors)
            return
        others = (factors.ravel(), self.size) if len(factors) else (np.ones(self.size), 0)
        if not self._call(rows.normalize, self.size, beliefs.ravel(), *others):
            raise UnderflowError

    def count_transitions(self, before: Floats, after: Floats, moved: Flags) -> Floats:
        plain = super().count_transitions
        if self.in_logs or self.transition.is_sparse:
            return plain(before, after, moved)
        lanes = max(self._lanes, products.LEAST_LANES)

        def compiled(before: Floats, after: Floats, moved: Flags) -> Floats:
            kernel = _kernel(products.count_transitions, lanes).compiled
            strips = self.transition.strips(lanes, False)
            sums = kernel((0,) * lanes, self.size, strips, before.ravel(), after.ravel(), moved)
            return np.asarray(dense(self.transition.matrix) * sums[: self.size, : self.size])

        seconds = before.size * (tuning.CELL_SECONDS + self.size * tuning.PRODUCT_SECONDS)
        return _counting(lanes).choose(plain, compiled, seconds)(before, after, moved)

    def backtrack(self, trellis: Array, bounds: Ints, uniforms: Floats, path: Codes) -> None:
        if self._few and self.ring & MAX:
            few_states.backtrack.compiled(trellis, bounds, path)
        else:
            arrivals = self.transition.arrivals
            many_states.backtrack.compiled(self.ring, arrivals, trellis, bounds, uniforms, path)
