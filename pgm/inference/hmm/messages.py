"""The forward, backward and Viterbi tables of one sequence, as the textbooks scale them."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import MISSING, Floats, log_of
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.forward_backward import Filter, backward, forward
from pgm.inference.hmm.chain import Chain
from pgm.inference.hmm.passes import Passes
from pgm.inference.hmm.sum_product import LogSumProduct
from pgm.inference.viterbi import MaxProduct
from pgm.kernels.semiring import LOG
from pgm.memory import require_cells


class LogTable(NamedTuple):
    """A table of steps by states, whose logarithms are `logs` plus each row's `shifts`."""

    logs: Floats
    shifts: Floats


def messages(chain: Chain, sequence: Sequences) -> tuple[LogTable, LogTable, LogTable]:
    """Return alpha, beta and delta."""
    steps = sequence.seen.count
    require_cells(8 * steps * chain.size, "The tables of messages")
    passes = Passes(chain.transition, LOG)
    table, symbols, shifts, _ = chain.sensors.likelihoods(passes, sequence.seen, slice(0, steps))
    likelihoods = table[symbols - MISSING] if len(symbols) else table + shifts[:, None]
    evidence = likelihoods[:, None]
    prior = log_of(chain.initial)[None]

    def run(model: Filter[Floats, Floats]) -> LogTable:
        found = list(forward(model, prior, evidence))
        totals = np.concatenate([step.log_likelihood for step in found])
        return LogTable(np.concatenate([step.alpha for step in found]), totals.cumsum())

    sums = LogSumProduct(chain.transition)
    alpha = run(sums)
    if alpha.shifts[-1] == -np.inf:
        raise ImpossibleStepError(int(np.argmax(alpha.shifts == -np.inf)))
    betas = np.concatenate(list(backward(sums, np.zeros_like(prior), evidence[::-1])))[::-1]
    # At every step, the sum of alpha × beta is the probability of all the evidence.
    overlap = np.logaddexp.reduce(alpha.logs + betas, axis=1)
    beta_shifts = alpha.shifts[-1] - alpha.shifts - overlap
    beta_shifts[-1] = 0
    return alpha, LogTable(betas, beta_shifts), run(MaxProduct(chain.transition))
