"""The inner loops of dense elimination and of detailed balance."""

import math

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import Accelerator, kernel

_IMBALANCE = 1e-13
"""Opposite flows this close, in relative terms, differ only by rounding."""


@kernel
def invert(moves: Floats, leak: Floats) -> None:
    """Overwrite `moves` with the inverse of I - Q, by Gauss-Jordan elimination."""
    size = len(leak)
    row = np.empty(size)
    for k in range(size):
        pivot = leak[k]
        for j in range(k + 1, size):
            pivot += moves[k, j]
        moves[k, k] = 1.0
        for j in range(size):
            row[j] = moves[k, j] / pivot
        lost = leak[k] / pivot
        for i in range(size):
            share = moves[i, k]
            moves[i, k] = 0.0
            leak[i] += share * lost
            for j in range(size):
                moves[i, j] += share * row[j]
        for j in range(size):
            moves[k, j] = row[j]


DENSE_ELIMINATION = Accelerator("the elimination of states", invert)


@kernel
def balance(
    starts: Ints, ends: Ints, forth: Floats, back: Floats, digits: Floats, powers: Ints
) -> bool:
    """Spread weights by breadth-first search, and return whether every move agrees with them."""
    queue = np.empty(len(digits), dtype=np.int64)
    head = tail = 0
    for root in range(len(digits)):
        if digits[root] == 0:
            digits[root] = 1.0
            queue[tail] = root
            tail += 1
        while head < tail:
            state = queue[head]
            head += 1
            for move in range(starts[state], starts[state + 1]):
                end = ends[move]
                up, up_power = math.frexp(forth[move])
                down, down_power = math.frexp(back[move])
                weight, shift = math.frexp(digits[state] * up / down)
                power = powers[state] + up_power - down_power + shift
                if digits[end] == 0:
                    digits[end] = weight
                    powers[end] = power
                    queue[tail] = end
                    tail += 1
                elif (
                    abs(power - powers[end]) > 1
                    or abs(weight * 2.0 ** (power - powers[end]) - digits[end]) > _IMBALANCE
                ):
                    return False
    return True
