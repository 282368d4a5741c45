"""The limit on the memory that one call may ask for."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from pgm.checks import is_number
from pgm.errors import ModelError, TooLargeError

_UNITS = {"B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12, "PB": 10**15}
_chosen: int | None = None


@cache
def _machine_memory() -> int:
    """Return the least of the machine's, the container's and the process's memory."""
    if sys.platform == "win32":
        return 8 * _UNITS["GB"]
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits += cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min(limit for limit in limits if limit > 0)


def cgroup_limits(membership: Path, mount: Path) -> list[int]:
    """Return the memory limits of this process's control groups, and of all that hold them."""
    groups = ["/"]
    with suppress(OSError):
        groups += re.findall(r"^\d+:(?:|[^:]*memory[^:]*):(/.*)$", membership.read_text(), re.M)
    limits = []
    for group in map(Path, groups):
        for level in (group, *group.parents):
            inside = level.relative_to("/")
            version_2 = mount / inside / "memory.max"
            version_1 = mount / "memory" / inside / "memory.limit_in_bytes"
            for path in (version_2, version_1):
                with suppress(OSError, ValueError):
                    limits.append(int(path.read_text()))
    return limits


def memory_limit() -> int:
    """Return the memory that one call may use.

    Returns
    -------
    int
        Bytes. By default, half of what the machine, the container or the job is allowed.

    Examples
    --------
    >>> memory_limit() > 1_000_000
    True
    """
    return _machine_memory() // 2 if _chosen is None else _chosen


def set_memory_limit(limit: float | str | None) -> None:
    """Set the memory that one call may use. Work that needs more raises `TooLargeError`.

    Parameters
    ----------
    limit
        Bytes, or text like "2 GB". None restores the default.

    Examples
    --------
    >>> set_memory_limit("2 GB")
    >>> memory_limit()
    2000000000
    >>> set_memory_limit(None)
    """
    global _chosen
    if isinstance(limit, str) and (
        parts := re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGTP]?B)\s*", limit.upper())
    ):
        limit = float(parts[1]) * _UNITS[parts[2]]
    if limit is not None and not (is_number(limit) and 1 <= float(limit) < float("inf")):
        raise ModelError(f'A memory limit is a number of bytes or like "2 GB", not {limit!r}.')
    _chosen = None if limit is None else int(limit)


def in_bytes(size: float) -> str:
    """Return `size` in the unit that suits it.

    >>> in_bytes(2_500_000_000)
    '2.5 GB'
    """
    size = min(size, 1e300)  # A count of cells can be a whole number too large for a float.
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
