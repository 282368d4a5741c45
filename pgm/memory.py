"""The limit on the memory that one call may ask for."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from pgm.errors import ModelError, TooLargeError

_UNITS = {"B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12, "PB": 10**15}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_chosen: int | None = None


@cache
def _machine_memory() -> int:
    """Return the least of the machine's, the container's and the process's memory."""
    if sys.platform == "win32":
        return 8 * _UNITS["GB"]
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def memory_limit() -> int:
    """Return the bytes that one call may use: by default, half of what the machine has."""
    return _machine_memory() // 2 if _chosen is None else _chosen


def set_memory_limit(limit: float | str | None) -> None:
    """Set the memory that one call may use, in bytes or as text like "2 GB". None resets it."""
    global _chosen
    if isinstance(limit, str) and (
        parts := re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGTP]?B)\s*", limit.upper())
    ):
        limit = float(parts[1]) * _UNITS[parts[2]]
    if limit is not None and (isinstance(limit, str) or not 1 <= limit < float("inf")):
        raise ModelError(f'A memory limit is a number of bytes or like "2 GB", not {limit!r}.')
    _chosen = None if limit is None else int(limit)


def in_bytes(size: float) -> str:
    """Return `size` in the unit that suits it.

    >>> in_bytes(2_500_000_000)
    '2.5 GB'
    """
    unit = max((unit for unit in _UNITS if _UNITS[unit] <= max(size, 1)), key=_UNITS.__getitem__)
    return f"{size / _UNITS[unit]:.3g} {unit}"


def require(size: float, what: str, advice: str) -> None:
    """Raise `TooLargeError` if `what`, which needs `size` bytes, passes the limit."""
    if size > memory_limit():
        raise TooLargeError(
            f"{what} needs {in_bytes(size)}, and the limit is {in_bytes(memory_limit())}. "
            f"{advice} pgm.set_memory_limit changes the limit."
        )


def require_cells(cells: float, what: str) -> None:
    """Raise `TooLargeError` if `what`, which holds this many numbers for its steps, cannot fit."""
    advice = "Work on fewer steps at a time, or use stream(), which takes constant memory."
    require(8 * cells, what, advice)
