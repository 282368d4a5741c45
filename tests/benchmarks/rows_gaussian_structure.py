"""Graphs from Gaussian data: search, to a BIC at least as good as the peer's; and PC."""

import functools

import numpy as np

import pgm
from tests.benchmarks.harness import Result, clock, race, row
from tests.continuous.linear_data import linear_data

CASES = ((50, 2), (50, 4), (50, 8), (200, 2), (200, 4))
ALPHA = 0.01


def tables(options):
    for size, degree in CASES:
        if options.wants(name := f"{size} variables, {degree} neighbours each"):
            yield name, linear_data(size, degree, rows=5000, seed=0)[1]


def member_of(pattern, names):
    """Return a DAG for a matrix that has 1 for an arc, and 2 both ways for an undirected edge."""
    left = list(range(len(pattern)))
    arcs = []
    while left:
        for sink in left:
            near = [other for other in left if pattern[other, sink]]
            loose = [other for other in near if pattern[other, sink] == 2]
            is_closed = all(a == b or pattern[a, b] or pattern[b, a] for a in loose for b in near)
            if is_closed and not (pattern[sink, left] == 1).any():
                break
        arcs += [(names[parent], names[sink]) for parent in near]
        left.remove(sink)
    return pgm.DAG(arcs, names)


def flop(data):
    import flopsearch

    values = data.to_numpy()
    return flopsearch.flop((values - values.mean(0)) / values.std(0), 1.0, restarts=0)


@row("gaussian-search", "Gaussian structure search, to a score as good", mean=2, worst=1)
def gaussian_search(options):
    for case, data in tables(options):
        ours, seconds = clock(functools.partial(pgm.learn_structure, data))
        pattern, theirs = clock(functools.partial(flop, data))
        if pgm.score(ours, data) < pgm.score(member_of(pattern, list(data)), data) - 1e-6:
            raise AssertionError(f"{case}: flopsearch finds a better graph")
        yield Result(case, seconds, "flopsearch", theirs)


def tetrad(data):
    from tetrad_port import TetradPort

    return TetradPort().run_pc(data, alpha=ALPHA)[0]["edges"]


def similar_edges(ours, theirs):
    """Tetrad drops edges as it goes, so borderline ones differ from those of stable PC."""
    first = set(map(frozenset, ours.edges))
    second = {frozenset(np.array(edge.split())[[0, 2]]) for edge in theirs}
    return len(first & second) >= 0.85 * len(first | second)


@row("gaussian-pc", "PC on Gaussian data", mean=2, worst=1)
def gaussian_pc(options):
    for case, data in tables(options):
        ours = functools.partial(pgm.learn_structure, data, "pc", alpha=ALPHA)
        yield race(case, ours, {"tetrad-port": functools.partial(tetrad, data)}, similar_edges)
