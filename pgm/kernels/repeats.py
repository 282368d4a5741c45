"""Numbering the distinct strings of bytes in a long list that has few of them."""

from typing import Any

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Flags, Ints
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned

LONG = 30_000
"""A shorter column is left to pandas (benchmark `fit-counting`)."""
HASH_SECONDS = 3e-8
"""What pandas takes for each label (benchmark `fit-counting`)."""
MOST_DISTINCT = 1024
"""With more labels, the table of slots would leave the cache (benchmark `fit-counting`)."""
_SLOT_BITS = 14
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([256**size - 1 for size in range(9)], np.uint64)


def number_strings(text: Array, bounds: Ints, holes: Flags) -> tuple[Codes, Ints] | None:
    """Return the number of each string between `bounds`, and where each number first occurs.

    `holes` marks the strings to skip, and may be empty. Return None past `MOST_DISTINCT`.
    """
    padded = np.append(text, np.zeros(9, np.uint8))
    words: Array = np.ndarray(len(text) + 2, "<u8", padded, strides=(1,))
    keys, firsts = np.empty(len(bounds) - 1, np.int32), np.empty(MOST_DISTINCT, np.int64)
    found = _number.compiled(words, bounds, holes, keys, firsts)
    return None if found < 0 else (keys, firsts[:found])


@inline
def _word(words: Array, start: Any, left: Any) -> Any:
    """Return the eight bytes from `start`, or as many as are `left`."""
    return words[unsigned(start)] & _MASKS[unsigned(min(left, 8))]


@inline
def _same_tail(words: Array, first: int, second: int, size: int) -> bool:
    at = 8
    while at < size and _word(words, first + at, size - at) == _word(words, second + at, size - at):
        at += 8
    return at >= size


@kernel(compile_seconds=1)
def _number(words: Array, bounds: Ints, holes: Flags, keys: Codes, firsts: Ints) -> int:
    slots, found = np.full(1 << _SLOT_BITS, MISSING, np.int16), 0
    heads, sizes = np.empty(len(firsts), np.uint64), np.empty(len(firsts), np.int64)
    for row in range(len(keys)):
        if len(holes) and holes[row]:
            keys[row] = MISSING
            continue
        start = bounds[row]
        size = bounds[unsigned(row + 1)] - start
        head = _word(words, start, size)
        mixed, at = head * _GOLDEN, 8
        while at < size:
            mixed = (mixed ^ mixed >> unsigned(32) ^ _word(words, start + at, size - at)) * _GOLDEN
            at += 8
        slot = mixed >> unsigned(64 - _SLOT_BITS)
        key = unsigned(slots[slot])
        if size <= 8 and key < unsigned(found) and heads[key] == head and sizes[key] == size:
            keys[row] = key
            continue
        while slots[slot] != MISSING:
            key = unsigned(slots[slot])
            alike = heads[key] == head and sizes[key] == size
            if alike and (size <= 8 or _same_tail(words, bounds[firsts[key]], start, size)):
                break
            slot = (slot + unsigned(1)) % unsigned(1 << _SLOT_BITS)
        if slots[slot] == MISSING:
            if found == len(firsts):
                return -1
            slots[slot], heads[found], sizes[found], firsts[found] = found, head, size, row
            found += 1
        keys[row] = slots[slot]
    return found


REPEATS = Accelerator("the reading of text columns", _number)
