"""From a path to text: unpacking within a limit, decoding, and errors that say where."""

import errno
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pgm.errors import FormatError, PGMError, TooLargeError, nearest
from pgm.files import ForbiddenFileError, MissingFileError
from pgm.formats.limits import MODEL_BYTES, FileTooLargeError
from pgm.memory import in_bytes

_BEST_PACKING = 1032
"""The most bytes that gzip can unpack from one."""
_UNDECODED = re.compile("[\udc80-\udcff]")
_ENCODING_ADVICE = 'Save it as UTF-8, or name its encoding, as in encoding="{}".'
_BINARY = {
    b"PAR1": "a Parquet file. Read it with pgm.read_data",
    b"ARROW1": "a Feather file. Read it with pandas.read_feather, or save it as CSV",
    b"PK\x03\x04": "a workbook or a zip archive. Save its sheet as CSV in UTF-8, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook. Save its sheet as CSV, in UTF-8",
}
"""How the files start that are most often mistaken for text."""


class Source(NamedTuple):
    """The content of a model file, and what the caller of `load` said about it."""

    content: bytes
    encoding: str | None = None
    memory: bool | None = None

    def text(self) -> str:
        """Return the content as `decode` gives it."""
        return decode(self.content, self.encoding)


def extension(path: str) -> str:
    """Return the extension that names the format.

    >>> extension("nets/ALARM.BIF.gz")
    '.bif'
    """
    _, dot, last = path.lower().removesuffix(".gz").rpartition(".")
    return "" if os.sep in last or not dot else dot + last


def read_bytes(path: str, limit: int) -> bytes:
    """Return the content of a file, unpacked if it is gzipped, unless that passes `limit`."""
    try:
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, limit)
            content = file.read(size + 1)
            if len(content) != size:  # A pipe has no size to check beforehand.
                content += io.BufferedReader(file).read(limit)
    except (FileNotFoundError, NotADirectoryError):
        raise MissingFileError(f"There is no such file.{_similar(path)}") from None
    except IsADirectoryError:
        raise FormatError("This is a folder. Name a file in it.") from None
    except PermissionError:
        raise ForbiddenFileError("There is no permission to read the file.") from None
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise MissingFileError("Give the path of a file, and not its content.") from None
    check_size(len(content), limit)
    return _unpacked(content, limit) if content.startswith(b"\x1f\x8b") else content


def _similar(path: str) -> str:
    folder, name = os.path.split(path)
    with suppress(OSError):
        if guess := nearest(name, sorted(os.listdir(folder or ".")), cutoff=0.8):
            return f" Did you mean {guess!r}?"
    return ""


def _unpacked(packed: bytes, limit: int) -> bytes:
    try:
        if len(packed) * _BEST_PACKING <= limit:
            return gzip.decompress(packed)
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            check_size(file.seek(limit + 1), limit)  # Seeking measures, and keeps nothing.
            file.rewind()
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"The gzip packing is damaged or cut short: {error}.") from None


def check_size(size: int, limit: int) -> None:
    """Refuse a file of `size` bytes if that passes `limit`."""
    if size > limit:
        raise FileTooLargeError(f"The file is too large: the limit is {in_bytes(limit)}, unpacked.")


def decode(content: bytes, encoding: str | None) -> str:
    """Return the text, UTF-8 by default, with every line ending in "\\n".

    Bytes that cannot be decoded are kept, since they do no harm in a comment. Pass whatever is
    used through `check_decoded`.
    """
    try:
        text = content.decode(encoding or "utf-8", "surrogateescape").removeprefix("\ufeff")
    except (LookupError, TypeError, UnicodeError) as error:
        raise FormatError(f"The file cannot be read as {encoding}: {error}.") from None
    if "\0" in text:
        raise _not_text(content, encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _not_text(content: bytes, encoding: str | None) -> FormatError:
    for start, kind in _BINARY.items():
        if content.startswith(start):
            return FormatError(f"This is not text, but {kind}.")
    cause = f"The file has NUL bytes, so it is not {encoding or 'UTF-8'} text."
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return FormatError(f"{cause} {_ENCODING_ADVICE.format('utf-16')}")
    return FormatError(f"{cause} Save it as text, in UTF-8.")


def read_text(path: str, encoding: str | None = None) -> str:
    """Return the text of a file, all of which must be valid."""
    text = decode(read_bytes(path, MODEL_BYTES), encoding)
    check_decoded(text)
    return text


def check_decoded(text: str, line: int = 1) -> None:
    """Refuse `text`, which starts at `line`, if some of its bytes could not be decoded."""
    if not text.isascii() and (found := _UNDECODED.search(text)):
        raise at_line(
            line + text.count("\n", 0, found.start()),
            f"The byte {ord(found[0]) & 0xFF:#x} is not valid in the file's encoding. "
            + _ENCODING_ADVICE.format("cp1252"),
        )


def located(place: str, cause: PGMError | str, advice: str = "") -> FormatError:
    """Return the error that reports `cause` at `place`."""
    place = excerpt(place) if "\n" in place else place
    kind = FileTooLargeError if isinstance(cause, TooLargeError) else FormatError
    return (type(cause) if isinstance(cause, FormatError) else kind)(f"{place}: {cause}{advice}")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Report any `PGMError` from the block as a `FormatError` at `place`."""
    try:
        yield
    except PGMError as error:
        raise located(place, error) from None


def at_line(line: int, cause: PGMError | str) -> FormatError:
    """Return the error that reports `cause` at a line of the file."""
    return located(f"line {line}", cause)


def excerpt(text: str, most: int = 50) -> str:
    """Return the start of `text`, quoted on one line."""
    words = " ".join(text.lstrip()[: 4 * most].split())
    return repr(words if len(words) <= most else f"{words[:most]}…")
