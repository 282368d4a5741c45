"""Structure search, to a BIC at least as good as the peer's."""

import functools
import importlib
import time

import numpy as np

import pgm
from tests.benchmarks.harness import Result, apart, clock, row
from tests.benchmarks.networks import networks
from tests.benchmarks.rows_independence import random_graph
from tests.structure.simulate import simulate

ROWS = 20_000
ENGINES = ("GreedyHillClimbing", "GreedyThickThinning", "LocalSearchWithTabuList")
SLOW = 3.0
"""An engine that takes more seconds than this is the last tried; they take about as long."""
PATIENCE = 30.0
"""The seconds after which an engine is given up. Its time is then at least this."""


def generated(size, evenness):
    states = np.random.default_rng(size).integers(2, 5, size)
    data = simulate(random_graph(size, reach=30), ROWS, size, states, evenness)
    return data.astype(str).radd("s").astype("category")


def tables(options):
    if options.networks:
        for name, net in networks(options):
            if 30 <= len(net.variables) <= 230:
                yield name, net.sample(ROWS, seed=0)
    else:
        for size, evenness in ((30, 1.0), (50, 0.3), (100, 1.0), (200, 0.5)):
            if options.wants(name := f"{size} variables"):
                yield name, generated(size, evenness)


def pyagrum_search(data, engine):
    """Return its graph, and the seconds from the DataFrame to that."""
    import pyagrum

    start = time.perf_counter()
    learner = pyagrum.BNLearner(data)
    getattr(learner, f"use{engine}")()
    learner.useScoreBIC()
    learner.useNoPrior()
    graph = learner.learnDAG()
    seconds = time.perf_counter() - start
    return pgm.DAG([[*map(learner.nameFromId, arc)] for arc in graph.arcs()], list(data)), seconds


@row("structure", "Structure search, to a score at least as good", mean=5, worst=2)
def structure(options):
    importlib.import_module("pyagrum")  # Once, and not in the time of each child.
    for case, ordered in tables(options):
        # The columns are shuffled, so that their order says nothing of the arcs.
        data = ordered.sample(frac=1, axis=1, random_state=0)
        ours, seconds = clock(functools.partial(pgm.learn_structure, data))
        times = {}
        for engine in ENGINES:
            start = time.perf_counter()
            found = apart(functools.partial(pyagrum_search, data, engine), PATIENCE)
            if found is None:
                if time.perf_counter() - start < PATIENCE:
                    raise AssertionError(f"{case}: pyAgrum's {engine} failed")
                times[f"{engine}, cut short"] = PATIENCE
                break
            theirs, times[engine] = found
            if pgm.score(ours, data) < pgm.score(theirs, data) - 1e-6:
                raise AssertionError(f"{case}: pyAgrum's {engine} finds a better graph")
            if times[engine] > SLOW:
                break
        fastest = min(times, key=times.get)
        yield Result(case, seconds, f"pyAgrum {fastest}", times[fastest])
