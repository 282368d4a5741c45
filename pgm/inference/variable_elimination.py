"""Variable elimination, organised in buckets (Dechter, 1999).

To eliminate a variable, multiply the factors that mention it and sum it out. The result is a new
factor, a *message*, which waits in the bucket of the next of its variables to go.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

from pgm.factors.protocol import F, multiply


@dataclass(frozen=True)
class Bucket(Generic[F]):
    """One step: `result` is the product of `factors`, with `variable` eliminated.

    The last step, the *root*, has no variable. It multiplies the factors that are left.
    """

    variable: int | None
    factors: Sequence[F]
    result: F


def eliminate(factors: Iterable[F], order: Sequence[int], maximised: Collection[int] = ()) -> F:
    """Return the product of `factors`, summed over the variables of `order`, in that order.

    Those that are `maximised` are maximised over instead, and must come after the others.
    """
    return deque(buckets(factors, order, maximised), maxlen=1)[0].result


def buckets(
    factors: Iterable[F], order: Sequence[int], maximised: Collection[int] = ()
) -> Iterator[Bucket[F]]:
    """Yield each step of `eliminate`. A variable that no factor mentions has none."""
    root = len(order)
    rank = {variable: step for step, variable in enumerate(order)}
    waiting: dict[int, list[F]] = {}

    def place(factor: F) -> None:
        step = min([rank.get(variable, root) for variable in factor.scope], default=root)
        waiting.setdefault(step, []).append(factor)

    for factor in factors:
        place(factor)
    for step, variable in enumerate(order):
        if bucket := waiting.pop(step, None):
            product = multiply(bucket)
            if variable in maximised:
                message = product.max_out(variable)
            else:
                message = product.sum_out(variable)
            place(message)
            yield Bucket(variable, bucket, message)
    yield Bucket(None, waiting[root], multiply(waiting[root]))
