"""Random numbers that depend on their place and not on the order of asking.

Draws are then the same on any number of threads, compiled or not.
"""

from typing import Any, TypeAlias

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.errors import ModelError
from pgm.kernels.jit import inline, unsigned

Seed: TypeAlias = int | np.random.Generator | None
"""What makes draws repeatable. With None they are fresh."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_A, _MIX_B = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def generator(seed: Seed) -> np.random.Generator:
    """Return the generator for a user's `seed`."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ModelError(f"A seed is a whole number, 0 or more, not {seed!r}.") from None


def kernel_seed(rng: np.random.Generator) -> int:
    """Return a seed for `uniform`."""
    return int(rng.integers(2**62))


@inline
def _mix(z: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = (z ^ (z >> unsigned(30))) * _MIX_A
    z = (z ^ (z >> unsigned(27))) * _MIX_B
    return z ^ (z >> unsigned(31))


@inline
def uniform(seed: int, stream: Any, draw: Any) -> Any:
    """Return number `draw` of a stream that is uniform on [0, 1), or an array of such numbers."""
    start = _mix(unsigned(seed) + unsigned(stream) * _GOLDEN)
    return np.int64(_mix(start + unsigned(draw) * _GOLDEN) >> unsigned(11)) * 2.0**-53


def uniforms(seed: int, stream: int | Ints, first: int, count: int) -> Floats:
    """Return `count` numbers of a stream, or of each in a column, from number `first`."""
    with np.errstate(over="ignore"):
        return np.asarray(uniform(seed, stream, np.arange(first, first + count)))
