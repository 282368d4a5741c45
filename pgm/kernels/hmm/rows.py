"""Work on each row of a table of steps by states, a vector at a time."""

import math
from typing import Any

from pgm.arrays import MISSING, Codes, Floats
from pgm.kernels.hmm.transition import TINY
from pgm.kernels.hmm.tuning import FEW_STATES
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.normals import log_density
from pgm.kernels.semiring import fast_exp
from pgm.kernels.vectors import (
    Lanes,
    Vector,
    full,
    greater,
    greatest,
    if_above,
    load,
    load_some,
    store,
    store_some,
    total,
)


@inline
def likelihood_at(symbols: Codes, row: int, size: int) -> int:
    """Return where the likelihoods of `row` start, in a table by symbol if there are `symbols`."""
    return (symbols[unsigned(row)] - MISSING if len(symbols) else row) * size


@inline
def shift_at(shifts: Floats, row: int) -> float:
    """Return the log of the factor that was taken out of the likelihoods of `row`."""
    return float(shifts[unsigned(row)]) if len(shifts) else 0.0


@inline
def before_last_vector(lanes: Lanes, size: int) -> int:
    """Return where a row's last vector starts. Only the longest vectors serve longer rows."""
    return (size - 1) // len(lanes) * len(lanes) if len(lanes) == FEW_STATES else 0


@inline
def fades(prediction: Vector, likelihood: Vector) -> bool:
    """Return whether the product leaves a possible state with a tiny belief."""
    lesser = if_above(prediction, likelihood, likelihood, prediction)
    return bool(greatest(if_above(TINY, prediction * likelihood, lesser, 0.0)) > 0)


@inline
def log_densities(lanes: Lanes, value: Any, curves: Floats, j: int) -> Vector:
    """Return those of `value` under the padded normal `curves` from state j on, or 0 if a hole."""
    width = len(curves) // 3
    means = load(lanes, curves, j)
    logs = log_density(
        value, means, load(lanes, curves, width + j), load(lanes, curves, 2 * width + j)
    )
    return full(lanes, 0.0) if math.isnan(value) else logs


def rescale(
    lanes: Lanes,
    source: Floats,
    curves: Floats,
    in_logs: bool,
    floor: float,
    table: Floats,
    shifts: Floats,
) -> None:
    """Set `shifts` to the greatest of each row of logarithms, and `table` to the rows less that.

    `source` holds the rows, or if there are normal `curves`, padded, a number for each. Unless
    `in_logs`, the table is then exponentiated, and nothing positive goes below `floor`.
    """
    size = len(table) // len(shifts)
    whole = before_last_vector(lanes, size)
    for row in range(len(shifts)):
        at = row * size
        if len(curves):
            last = log_densities(lanes, source[row], curves, whole)
        else:
            last = load_some(lanes, source, at + whole, size - whole, -math.inf)
        tops = last
        for j in range(0, whole, len(lanes)):
            if len(curves):
                logs = log_densities(lanes, source[row], curves, j)
            else:
                logs = load(lanes, source, at + j)
            store(logs, table, at + j)
            tops = greater(tops, logs)
        top = greatest(tops)
        shift = shifts[row] = top if top > -math.inf else 0.0
        for j in range(at, at + whole, len(lanes)):
            store(load(lanes, table, j) - shift, table, j)
        store_some(lanes, last - shift, table, at + whole, size - whole)
    if floor and not in_logs:
        for at in range(len(table)):
            table[at] = max(fast_exp(table[at]), floor) if table[at] > -math.inf else 0.0
    elif not in_logs:
        for at in range(len(table)):
            table[at] = fast_exp(table[at])


def normalize(lanes: Lanes, size: int, rows: Floats, factors: Floats, stride: int) -> bool:
    """Multiply `rows` by `factors`, and scale each to sum to 1. Return False on underflow."""
    whole = before_last_vector(lanes, size)
    for row in range(len(rows) // size):
        at = row * size
        last = load_some(lanes, rows, at + whole, size - whole, 0.0)
        sums = last = last * load_some(lanes, factors, row * stride + whole, size - whole, 0.0)
        for j in range(0, whole, len(lanes)):
            product = load(lanes, rows, at + j) * load(lanes, factors, row * stride + j)
            store(product, rows, at + j)
            sums = sums + product
        if total(sums) < TINY:
            return False
        inverse = 1 / total(sums)
        for j in range(at, at + whole, len(lanes)):
            store(load(lanes, rows, j) * inverse, rows, j)
        store_some(lanes, last * inverse, rows, at + whole, size - whole)
    return True
