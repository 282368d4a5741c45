"""A look at a table's bytes, for whatever pandas' parser would pass over."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pgm.arrays import Flags
from pgm.formats.data.layout import Layout
from pgm.formats.data.text import Text, is_sound


@dataclass
class Survey:
    """What a `text` holds, whose rows are all of one length."""

    text: Text
    quotes: bool
    odd: set[int] = field(default_factory=set)
    """The columns with a cell that is padded, starts like 007 or +1, or has a character that may
    be spelt in another way, as any may but Latin letters."""

    @cached_property
    def groups_digits(self) -> bool:
        """Whether a whole number may be written with a mark, as 1.000 is."""
        marks = [mark for mark in (b".", b",") if self.text.holds(mark)]
        return self.text.holds(*[mark + b"000" for mark in marks])


def survey(layout: Layout, find_codes: bool) -> Survey | None:
    """Return the survey, or None if the table is no grid, or its text must first be tidied."""
    text, width = layout.text, len(layout.names)
    _, first = next(layout.rows(), (0, []))
    plain = layout.quoted and layout.separator.isascii() and layout.separator != " "
    if not plain or len(first) != width or first == [""]:
        return None
    found = Survey(text, '"' in layout.header)
    for lines in text.blocks(layout.start):
        if text.path and not is_sound(lines):
            return None
        block = b"\n" + (lines if lines.endswith(b"\n") else lines + b"\n")
        codes = np.frombuffer(block, np.uint8)
        breaks = codes == ord("\n")
        ends = breaks | (codes == ord(layout.separator))
        edges = ends | (codes == ord("\r")) if b"\r" in block else ends
        if b'"' in block:
            found.quotes = True
            quotes = codes == ord('"')
            outside = _outside(quotes)
            bare = outside & ~edges & ~quotes
            if not outside[-1] or (quotes[1:] & bare[:-1]).any() or (quotes[:-1] & bare[1:]).any():
                return None
            if b"\r" in block and (breaks & ~outside).any():
                return None
            breaks &= outside
            ends = ends & outside
            edges = (edges & outside) | quotes
        # pandas refuses a row that is too long, so this leaves no room for one that is too short.
        if np.count_nonzero(ends[1:]) != width * np.count_nonzero(breaks[1:]):
            return None
        if (odd := _odd_bytes(block, edges, find_codes)).any():
            cells = np.flatnonzero(ends[1:]).searchsorted(np.flatnonzero(odd))
            found.odd.update(np.flatnonzero(np.bincount(cells % width)).tolist())
    return found


def _outside(quotes: Flags) -> Flags:
    """Flag the bytes with an even number of `quotes` up to them, counting 64 at a time."""
    packed = np.packbits(quotes, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<i8")
    for shift in 1, 2, 4, 8, 16, 32:
        words ^= words << shift
    words[1:] ^= np.bitwise_xor.accumulate(words[:-1] >> 63)
    return np.unpackbits(~words.view(np.uint8), count=len(quotes), bitorder="little").view(bool)


def _odd_bytes(block: bytes, edges: Flags, find_codes: bool) -> Flags:
    """Flag the bytes, after the first, that are odd. `edges` are the ends of cells, and quotes."""
    codes = np.frombuffer(block, np.uint8)
    here = codes[1:-1]
    if find_codes:
        odd: Flags = codes[2:] - ord("0") < 10
        odd &= here == ord("0")
        odd &= edges[:-2]
    else:
        odd = np.zeros(len(here), bool)
    if find_codes and b"+" in block:
        odd |= edges[:-2] & (here == ord("+"))
    if any(blank in block for blank in b" \t\x1f"):
        odd |= (here <= ord(" ")) & ~edges[1:-1] & (edges[:-2] | edges[2:])
    if not block.isascii():
        odd |= (here == 0xC2) | (here >= 0xCA)
    return odd
