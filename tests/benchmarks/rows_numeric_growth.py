"""How the cost of `check_data`, and of Gaussian networks, grows.

A graph implies a claim for nearly every pair of variables, so its table has a hundred times the
rows for ten times the variables. That case is measured for each claim.
"""

from functools import partial

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, peak_memory, row
from tests.benchmarks.rows_gaussian import generated
from tests.continuous.witness import build

LIMIT = 12
"""The most that ten times the input may cost."""
EVERY = {"states": 1, "numbers": None, "mixed": 3}
"""In each kind of table, one variable in so many has states."""


def band(kind, size, rows):
    """Return a graph in which each variable has two parents just before it, and rows from it."""
    values = np.random.default_rng(0).normal(size=(size, rows))
    columns = {}
    for at, own in enumerate(values):
        own += 0.4 * values[max(at - 2, 0) : at].sum(axis=0)
        columns[f"V{at}"] = own
        if EVERY[kind] and at % EVERY[kind] == 0:
            own[:] = np.digitize(own, [-0.5, 0.5]) - 1
            columns[f"V{at}"] = pd.Categorical.from_codes(own.astype(int) + 1, list("abc"))
    arcs = [(f"V{up}", f"V{at}") for at in range(size) for up in range(max(at - 2, 0), at)]
    return pgm.DAG(arcs), pd.DataFrame(columns)


def job(kind, size, rows, listed=False):
    """Return a call of `check_data`; if `listed`, with just one claim for each variable."""
    claims = [f"V{at} _|_ V{at - 3} | V{at - 1}, V{at - 2}" for at in range(3, size)]
    return partial(pgm.check_data, *band(kind, size, rows), claims if listed else None)


def query(size):
    net = build(generated(10, size))
    given = net.sample(1, seed=0).iloc[0][::-10].to_dict()
    return partial(net.query, f"X{size // 2}", given)


def em(size, rows):
    net = build(generated(10, size))
    data = net.sample(rows, seed=0)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    return partial(pgm.fit, net, data, max_iter=1, tol=0)


def grown(case, small, large, with_memory=False):
    """Return the time of `large` beside its limit, which memory, if asked for, must keep too."""
    (few, before), (many, after) = clock(small), clock(large)
    limit = LIMIT
    if isinstance(many, pd.DataFrame):
        if many["p_adjusted"].min() < 1e-3:
            raise AssertionError(f"{case}: a true graph is rejected")
        limit *= len(many) * many["rows"][0] / (len(few) * few["rows"][0]) / 10
    if with_memory and peak_memory(large) > limit * peak_memory(small):
        raise AssertionError(f"{case}: the memory grows too fast")
    return Result(case, after, "the limit", before * limit)


@row("growth-numeric", "Growth of `check_data` and Gaussian networks", mean=1, worst=1)
def growth(options):
    for kind, rows, size in [
        ("states", 50_000, 100),
        ("numbers", 50_000, 100),
        ("mixed", 3000, 12),
    ]:
        if options.wants(case := f"check {kind}, {10 * rows:,} rows"):
            yield grown(case, job(kind, 5, rows), job(kind, 5, 10 * rows), with_memory=True)
        if options.wants(case := f"check {kind}, {10 * size:,} variables, a claim each"):
            yield grown(case, job(kind, size, 300, True), job(kind, 10 * size, 300, True))
        if kind != "mixed" and options.wants(case := f"check {kind}, 100 variables, by the claim"):
            yield grown(case, job(kind, 10, 300), job(kind, 100, 300))
    if options.wants(case := "one query, 3,000 nodes"):
        yield grown(case, query(300), query(3000))
    if options.wants(case := "EM with holes, 20,000 rows"):
        yield grown(case, em(20, 2000), em(20, 20_000), with_memory=True)
    if options.wants(case := "EM with holes, 200 variables"):
        yield grown(case, em(20, 2000), em(200, 2000))
