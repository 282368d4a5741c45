"""Paths, and writing a file so that it is never seen, or left, half-written."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from pgm.errors import FormatError

FilePath: TypeAlias = str | os.PathLike[str]


class MissingFileError(FormatError, FileNotFoundError):
    """There is no file, or no folder, at the path given."""


class ForbiddenFileError(FormatError, PermissionError):
    """The file at the path given may not be read, or may not be replaced."""


def path_text(path: object) -> str:
    """Return `path` as text, with a leading ~ spelt out, or raise `FormatError`."""
    if not isinstance(path, str | os.PathLike):
        raise FormatError(f"Give the path of a file, as text or a Path, not {type(path).__name__}.")
    return os.path.expanduser(os.fsdecode(path))


def check_folder(path: FilePath) -> None:
    """Refuse a `path` to write whose folder does not exist. Call this before long work."""
    folder = os.path.dirname(path_text(path))
    if folder and not os.path.isdir(folder):
        raise MissingFileError(f"{path}: There is no folder {folder!r}. Create it first.")


def write_atomically(path: FilePath, content: bytes) -> None:
    """Make `content` the whole of the file at `path`, or raise `OSError` and change nothing.

    A file that is replaced keeps its permissions, and a symbolic link is written through.
    """
    check_folder(path)
    target = Path(os.path.realpath(path_text(path)))
    _check_replaceable(target, path)
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        # The user named the file, and knows nothing of the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _check_replaceable(target: Path, path: FilePath) -> None:
    """Refuse what a rename would replace although it is not a file that may be written."""
    if not target.exists():
        return
    if not target.is_file():
        raise ForbiddenFileError(f"{path}: This is a folder or a device. Name a file.")
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise ForbiddenFileError(
            f"{path}: The file is read-only. Make it writable, or name another."
        )
