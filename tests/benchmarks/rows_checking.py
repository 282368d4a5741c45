"""How the cost of `check_data` grows.

A graph implies a claim for nearly every pair of variables, so its table has a hundred times the
rows for ten times the variables. That case is measured for each claim.
"""

from functools import partial

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, row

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


def grown(case, small, large):
    """Return the time of `large` beside its limit, for ten times the rows or the claims."""
    (few, before), (many, after) = clock(small), clock(large)
    if many["p_adjusted"].min() < 1e-3:
        raise AssertionError(f"{case}: a true graph is rejected")
    growth = len(many) * many["rows"][0] / (len(few) * few["rows"][0])
    return Result(case, after, f"{LIMIT} times a tenth", before * LIMIT * growth / 10)


@row("growth-check", "Growth of `check_data`, against its limit", mean=1, worst=1)
def growth(options):
    for kind, rows, size in [("states", 50_000, 15), ("numbers", 50_000, 30), ("mixed", 5000, 6)]:
        if options.wants(case := f"{kind}, {10 * rows:,} rows"):
            yield grown(case, job(kind, 7, rows), job(kind, 7, 10 * rows))
        if options.wants(case := f"{kind}, {10 * size} variables, a claim each"):
            yield grown(case, job(kind, size, 500, True), job(kind, 10 * size, 500, True))
        if options.wants(case := f"{kind}, {10 * size} variables, every claim"):
            yield grown(case, job(kind, size, 500), job(kind, 10 * size, 500))
