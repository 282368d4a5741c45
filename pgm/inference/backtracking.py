"""States chosen by going back through the buckets: the most likely ones, or exact draws.

Once the later variables have states, a bucket's product is over its own variable alone.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

from pgm.arrays import Array, Floats
from pgm.factors.protocol import multiply
from pgm.factors.table import TableFactor
from pgm.inference.variable_elimination import Bucket
from pgm.kernels.semiring import draw_by_weight, first_greatest

Buckets: TypeAlias = Sequence[Bucket[TableFactor]]


def most_likely_states(
    buckets: Buckets, maximised: Collection[int], kept: Mapping[int, Array] | None = None
) -> dict[int, Array]:
    """Return each row's best states of `maximised`, given those of the variables `kept`.

    In a tie, the variable eliminated last takes the first of its best states, and so on back.
    """
    states = dict(kept or {})
    for bucket in reversed(buckets):
        if bucket.variable is not None and bucket.variable in maximised:
            states[bucket.variable] = first_greatest(_conditional(bucket, states))
    return states


def draw_states(
    buckets: Buckets, uniforms: Callable[[int], Floats], kept: Mapping[int, Array] | None = None
) -> dict[int, Array]:
    """Return states drawn from the normalised product, given those of the variables `kept`.

    `uniforms(v)` holds the number in [0, 1) that decides the state of variable v in each draw.
    """
    states = dict(kept or {})
    for bucket in reversed(buckets):
        if bucket.variable is not None:
            weights = _conditional(bucket, states)
            states[bucket.variable] = draw_by_weight(weights, uniforms(bucket.variable))
    return states


def _conditional(bucket: Bucket[TableFactor], states: Mapping[int, Array]) -> Floats:
    return multiply(factor.condition(states) for factor in bucket.factors).probabilities()
