"""Rows of the speed table, and the race that times one case of a row."""

import contextlib
import multiprocessing
import resource
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ROWS = {}


@dataclass(frozen=True)
class Row:
    title: str
    mean: float
    worst: float
    cases: Callable


@dataclass(frozen=True)
class Result:
    """Seconds for one case: ours, and the fastest peer's."""

    case: str
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self):
        return self.theirs / self.ours


def row(name, title, *, mean, worst):
    """Register a generator of `Result`s, with its targets for the mean and the lowest ratio.

    The generator takes the command line's options, and skips cases for which
    `options.wants(case)` is false.
    """

    def register(cases):
        ROWS[name] = Row(title, mean, worst, cases)
        return cases

    return register


def close(ours, theirs, tolerance=1e-6):
    return np.allclose(np.asarray(ours, float), np.asarray(theirs, float), rtol=0, atol=tolerance)


def clock(call, budget=0.3):
    """Return the answer of a first call, and the median seconds of the calls after it."""
    answer = call()
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return answer, statistics.median(times)


def peak_memory(call):
    """Return the most bytes that `call()` holds at once, in Python, NumPy and kernels."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def apart(job, seconds, memory=16e9):
    """Return `job()` from a child process, or None if it fails or passes a limit."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
        with contextlib.suppress(Exception):
            sender.send(job())

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        child.kill()
        child.join()


def race_apart(case, ours, peers, agree=close, setup=0.0, measure=clock):
    """Like `race`, for peers that may run out of time or memory on a large case.

    Each peer is a function that prepares it and returns its call. It runs in a child process,
    and is given up once it has had `setup` seconds more than it needs to be the fastest so far.
    """
    answer, seconds = clock(ours)
    times = {}
    for name, prepare in peers.items():
        allowed = setup + 2 + 2.5 * min(times.values(), default=40)
        if found := apart(lambda prepare=prepare: measure(prepare()), allowed):
            theirs, times[name] = found
            if not agree(answer, theirs):
                raise AssertionError(f"{case}: {name} gives another answer")
    if not times:
        print(f"  {case:<44}{seconds * 1e3:>11.3f} ms  no peer finished", flush=True)
        return None
    fastest = min(times, key=times.get)
    return Result(case, seconds, fastest, times[fastest])


def race(case, ours, peers, agree=close):
    """Time `ours()` and each of the `{name: call}` peers, whose answers must `agree` with ours."""
    answer, seconds = clock(ours)
    times = {}
    for name, call in peers.items():
        theirs, times[name] = clock(call)
        if not agree(answer, theirs):
            raise AssertionError(f"{case}: {name} gives another answer")
    fastest = min(times, key=times.get)
    return Result(case, seconds, fastest, times[fastest])
