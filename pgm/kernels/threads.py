"""Independent jobs spread over threads. Compiled kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from threading import current_thread, local, main_thread
from typing import TypeVar

import numpy as np

from pgm.arrays import Flags
from pgm.errors import ModelError

T = TypeVar("T")
R = TypeVar("R")


class _Worker(local):
    stop: Flags | None = None
    """While this thread runs a piece of a job, the flag that tells its kernels to stop."""


_worker = _Worker()
_BRIEF = 1e8
"""Loop steps that take about a tenth of a second, for which Ctrl-C can wait."""
_NEVER = np.zeros(1, dtype=np.bool_)


def thread_count() -> int:
    """Return `PGM_THREADS` if it is set, and otherwise the cores that this process may use."""
    if chosen := os.environ.get("PGM_THREADS", "").strip():
        if not chosen.isdecimal():
            raise ModelError(
                f"PGM_THREADS is a whole number, not {chosen!r}. Unset it to use every core."
            )
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="pgm")


def spread(job: Callable[[T], R], pieces: Sequence[T], brief: bool = False) -> list[R]:
    """Return `job(piece)` for each piece, in order.

    Cut the pieces by the size of the work and never by the thread count, so that results do not
    depend on it. Keep each under a second, or run its kernel `interruptibly`. If every piece is
    `brief`, this thread takes its share, which saves the wait for another to wake.
    """
    if len(pieces) <= 1 or thread_count() == 1 or _worker.stop is not None:
        return [job(piece) for piece in pieces]
    pool = _pool(os.getpid(), thread_count())
    if brief or not _hears_signals():
        return _share(pool, job, pieces)
    return _supervise(pool, job, pieces)


def in_advance(jobs: Sequence[Callable[[], R]]) -> Iterator[R]:
    """Yield what each brief job gives, while another thread does the next."""
    if len(jobs) <= 1 or thread_count() == 1 or not _hears_signals():
        yield from (job() for job in jobs)
        return
    pool = _pool(os.getpid(), thread_count())
    coming = pool.submit(jobs[0])
    for job in jobs[1:]:
        found = coming.result()
        coming = pool.submit(job)
        yield found
    yield coming.result()


def _hears_signals() -> bool:
    """Return whether Ctrl-C reaches this thread."""
    return current_thread() is main_thread()


def _share(pool: ThreadPoolExecutor, job: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """Take the pieces in turn with the pool. The first piece to fail gives the error."""
    waiting = deque(enumerate(pieces))
    outcomes = [Future[R]() for _ in pieces]

    def work() -> None:
        _worker.stop = _NEVER
        with suppress(IndexError):
            while True:
                place, piece = waiting.popleft()
                try:
                    outcomes[place].set_result(job(piece))
                except Exception as error:
                    outcomes[place].set_exception(error)
                    waiting.clear()

    # A pool takes no work once the main thread has ended, and this thread then does it all.
    with suppress(RuntimeError):
        for _ in range(min(thread_count(), len(pieces)) - 1):
            pool.submit(work)
    try:
        work()
    finally:
        _worker.stop = None
        waiting.clear()
    return [outcome.result() for outcome in outcomes]


def _supervise(pool: ThreadPoolExecutor, job: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """Wait for the jobs, and tell their kernels to stop if an error or Ctrl-C ends the wait."""
    stop = np.zeros(1, dtype=np.bool_)

    def supervised(piece: T) -> R:
        _worker.stop = stop
        return job(piece)

    try:
        return list(pool.map(supervised, pieces))
    finally:
        stop[0] = True


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def interruptibly(job: Callable[[Flags], R], work: float) -> R:
    """Return `job(stop)`, for a kernel that returns early once Ctrl-C has set `stop[0]`."""
    if _worker.stop is not None:
        result = job(_worker.stop)
        if _worker.stop[0]:
            raise CancelledError
        return result
    if work < _BRIEF or not _hears_signals():
        return job(_NEVER)
    # Python sees a signal only between its own instructions, so this thread must stay idle.
    with ThreadPoolExecutor(1) as pool:
        return _supervise(pool, lambda _: interruptibly(job, work), [None])[0]
