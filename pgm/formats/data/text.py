"""The text of a data file. A large one stays on disk, where pandas reads it on several threads."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

import numpy as np

from pgm.formats import limits
from pgm.formats.data.parquet import SIGNATURE
from pgm.formats.source import check_decoded, decode, read_bytes

BLOCK = 2**17
"""The bytes looked at together, which stay in the processor's cache."""
_QUOTED_NA = re.compile(rb'"NA"(?<!""NA")(?!")')


class Text:
    """The file called `name`, as whole lines of UTF-8."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name = name
        self._encoding = encoding
        self.path: str | None = None
        """The file, while it is taken as it stands on disk. With None, it is taken as `content`."""
        self._head = b""
        with suppress(OSError):  # Reading it whole explains the fault.
            if not encoding and BLOCK < os.path.getsize(name) <= limits.DATA_BYTES:
                self.path = os.path.abspath(name)
                self._head = next(self.blocks())
        # Packed bytes are not sound, since gzip's first two are no UTF-8.
        if not self._head or self._head.startswith(SIGNATURE) or not is_sound(self._head):
            self.path = None

    def parquet(self) -> bytes | None:
        """Return the file's bytes if they are Parquet, and not text."""
        if self.path or not self._stored.startswith(SIGNATURE):
            return None
        return self._stored if self._stored.endswith(SIGNATURE) or b"\0" in self._stored else None

    @cached_property
    def _stored(self) -> bytes:
        return read_bytes(self._name, limits.DATA_BYTES)

    @cached_property
    def content(self) -> bytes:
        """All of the text, in which a quoted NA is padded to tell it from a bare one."""
        return _tidied(self._stored, self._encoding)

    def lines(self) -> Iterator[bytes]:
        """Yield the lines of `content`, without reading all of it for the sake of the first few."""
        head = _tidied(self._head, None) if self.path else b""
        yield from io.BytesIO(head)
        rest = io.BytesIO(self.content)
        rest.seek(len(head))
        yield from rest

    def open(self, skip: int = 0) -> BinaryIO:
        """Return the file or the `content`, after `skip` lines."""
        file = open(self.path, "rb") if self.path else io.BytesIO(self.content)  # noqa: SIM115
        for _ in zip(range(skip), file, strict=False):
            pass
        return file

    def blocks(self, skip: int = 0) -> Iterator[bytes]:
        """Yield what `open` gives, some whole lines at a time."""
        with self.open(skip) as file:
            while block := file.read(BLOCK) + file.readline():
                yield block

    def holds(self, *parts: bytes) -> bool:
        """Return whether the text has any of the `parts`, which lie within a line."""
        return any(part in block for block in self.blocks() for part in parts)


def is_sound(block: bytes) -> bool:
    """Return whether pandas finds the same cells in some lines as it would once they are tidied."""
    if b"\0" in block or b"\x1a" in block or (b'"' in block and b"N" in block and b'"NA"' in block):
        return False
    if b"\r" in block:
        codes = np.frombuffer(block + b" ", np.uint8)
        if ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any():
            return False
    try:
        return block.isascii() or bool(block.decode())
    except UnicodeDecodeError:
        return False


def _tidied(content: bytes, encoding: str | None) -> bytes:
    if encoding or not content.isascii() or any(byte in content for byte in b"\0\r\x1a"):
        check_decoded(text := decode(content, encoding))
        content = text.rstrip("\x1a").encode(errors="replace")
    if b'"' in content and _QUOTED_NA.search(content):
        content = _QUOTED_NA.sub(b'"NA\x1f"', content)
    return content if content.endswith(b"\n") else content + b"\n"
