"""The two loops over an MDP that have no NumPy form: playing an episode, and finding rests."""

import numpy as np

from pgm.arrays import Flags, Floats, Ints, Sparse
from pgm.kernels.jit import kernel
from pgm.kernels.semiring import SUM, choose


@kernel(compile_seconds=0.8)
def _play(
    first: Ints,
    chances: Floats,
    outcomes: tuple[Ints, Floats, Ints],
    state: int,
    uniforms: Floats,
    taken: Ints,
) -> int:
    starts, probabilities, arrivals = outcomes
    for step in range(len(uniforms)):
        if state < 0:
            return step
        pairs = chances[step % len(chances), first[state] : first[state + 1]]
        pair = first[state] + choose(SUM, pairs.copy(), uniforms[step, 0])
        ways = probabilities[starts[pair] : starts[pair + 1]]
        if len(ways) == 0:
            return step
        taken[step] = starts[pair] + choose(SUM, ways.copy(), uniforms[step, 1])
        state = arrivals[taken[step]]
    return len(uniforms)


def play(
    first: Ints, chances: Floats, outcomes: tuple[Ints, Floats, Ints], state: int, uniforms: Floats
) -> Ints:
    """Return the outcomes of one episode from `state`. Each step uses a row of two `uniforms`.

    `chances` of the pairs have a row for each step, or one for all. `outcomes` are compressed
    rows of probabilities and of states arrived in. The episode ends on arrival at -1, or at a
    pair with no outcomes.
    """
    taken = np.empty(len(uniforms), np.int64)
    steps = _play(work=20 * len(taken))(first, chances, outcomes, state, uniforms, taken)
    return taken[:steps]


@kernel(compile_seconds=1.2)
def _prune(starts: Ints, pairs: Ints, owners: Ints, kept: Flags, left: Ints, lost: Ints) -> None:
    """Drop the `pairs` that lead into each `lost` state, and lose each state with none `left`."""
    waiting = np.count_nonzero(left == 0)
    while waiting:
        waiting -= 1
        state = lost[waiting]
        for pair in pairs[starts[state] : starts[state + 1]]:
            if kept[pair]:
                kept[pair] = False
                left[owners[pair]] -= 1
                if left[owners[pair]] == 0:
                    lost[waiting] = owners[pair]
                    waiting += 1


def lasting(transitions: Sparse, owners: Ints, allowed: Flags) -> Flags:
    """Return the `allowed` pairs after which one can keep to allowed pairs for good."""
    size = transitions.shape[1]
    chosen = np.flatnonzero(allowed)
    into = transitions[chosen].tocsc()
    kept = allowed.copy()
    left = np.bincount(owners[chosen], minlength=size)
    lost = np.argsort(left > 0, kind="stable")
    starts = into.indptr.astype(np.int64)
    _prune(work=size + into.nnz)(starts, chosen[into.indices], owners, kept, left, lost)
    return kept
