"""The posterior over every factor's scope, from one pass back through the buckets.

A bucket's product, divided by its message, is the distribution of its variable given the later
ones. Times their posterior, that is the posterior over the whole bucket (Lauritzen and
Spiegelhalter, 1988). This gives all marginals, and the expected counts that EM needs.
"""

from collections.abc import Sequence

from pgm.factors.protocol import multiply
from pgm.factors.table import TableFactor
from pgm.inference.variable_elimination import Bucket


def posteriors(
    buckets: Sequence[Bucket[TableFactor]],
    wanted: Sequence[TableFactor],
    root: TableFactor | None = None,
) -> list[TableFactor]:
    """Return the posterior over the scope of each of `wanted`, which are among the factors summed.

    `root` is the posterior of the variables that were kept, if more is known of them than the
    factors say, as in smoothing. Its total, in each row, is the total of every result.
    """
    needed = set(wanted)
    for bucket in buckets[:-1]:
        if not needed.isdisjoint(bucket.factors):
            needed.add(bucket.result)

    found: dict[TableFactor, TableFactor] = {}
    for bucket in reversed(buckets):
        if bucket.variable is None:
            belief = root or bucket.result.normalized()
        elif bucket.result in needed:
            belief = multiply([*bucket.factors, found.pop(bucket.result).divide(bucket.result)])
        # From the widest down, since a posterior that covers the next has less to sum.
        last = belief
        for factor in sorted(bucket.factors, key=lambda factor: -len(factor.scope)):
            if factor in needed:
                source = last if set(factor.scope).issubset(last.scope) else belief
                last = found[factor] = source.marginal(factor.scope)
    return [found[factor] for factor in wanted]
