"""Adjustment sets and identification, on the corpus's random graphs."""

import gzip
import json
import os
import time
from itertools import islice
from pathlib import Path

import pgm
from tests.benchmarks.harness import Result, apart, clock, race, row

DAGITTY_SECONDS = {"shallow_50": 0.101, "deep_50": 0.145, "shallow_200": 0.7, "shallow_1000": 6.2}
"""What dagitty's JavaScript took to list up to 1,000 sets: a stated baseline."""
Y0_SECONDS = 8
"""y0 is given up after this long, which then stands for its time and understates the ratio."""

_HEAD = "EDGES --> <--\nSETS {}\nSTART {} AT S\nOUTPUT ...\n\n"
_UNCUT = "next in A and (current not in C or next not in T)"
RULES = {
    "up": _HEAD.format("S, W", "<--") + "... | <-- | next not in W",
    "down": _HEAD.format("S", "-->") + "... | --> | true",
    "ball": _HEAD.format("S, Z, A, T, C", "<--")
    + f"--> | <-- | {_UNCUT}\n<-- | <-- | current not in Z and {_UNCUT}\n"
    + "... | --> | current not in Z and next in A and (current not in T or next not in C)",
}


def graphs(options):
    if not os.environ.get("PGM_CORPUS"):
        print("  These cases need PGM_CORPUS.")
        return
    packed = Path(os.environ["PGM_CORPUS"], "causal/random_graphs.json.gz").read_bytes()
    for name, case in json.loads(gzip.decompress(packed)).items():
        if options.wants(name):
            yield name, case, case["exposure"], case["outcome"]


def cifly_call(case, x, y):
    """Return the same search for the minimal set nearest the outcome, as ciflypy's rule tables."""
    import ciflypy

    tables = {key: ciflypy.Ruletable(text, table_as_string=True) for key, text in RULES.items()}
    graph = ciflypy.Graph({"-->": list(map(tuple, case["directed"]))}, tables["up"])

    def reach(rules, **sets):
        return ciflypy.reach(graph, sets, tables[rules])

    def find():
        carriers = list(set(reach("down", S=[x])).intersection(reach("up", S=[y], W=[x])))
        inside = reach("up", S=[x, y], W=[])
        walls = set(inside).difference(reach("down", S=carriers), [x, y])
        for start, end in ((y, x), (x, y)):
            met = reach("ball", S=[start], Z=list(walls), A=inside, T=[x], C=carriers)
            if end in met:
                return None
            walls = walls.intersection(met)
        return tuple(sorted(walls))

    return find


@row("adjustment-set", "One adjustment set, graph already built", mean=2, worst=1)
def adjustment_set(options):
    for name, case, x, y in graphs(options):
        dag = pgm.DAG(case["directed"], range(case["n"]))
        peers = {"ciflypy": cifly_call(case, x, y)}
        yield race(name, lambda dag=dag, x=x, y=y: dag.adjustment_set(x, y), peers, tuple.__eq__)


@row("adjustment-sets", "The first 1,000 minimal adjustment sets", mean=5, worst=2)
def adjustment_sets(options):
    for name, case, x, y in graphs(options):
        if name in DAGITTY_SECONDS:
            dag = pgm.DAG(case["directed"], range(case["n"]))
            sets, seconds = clock(
                lambda dag=dag, x=x, y=y: list(islice(dag.adjustment_sets(x, y), 1000))
            )
            assert len(set(sets)) == (len(case.get("minimal_adjustment_sets", ())) or 1000)
            yield Result(name, seconds, "dagitty (stated)", DAGITTY_SECONDS[name])


def y0_call(case, x, y):
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    arcs = (
        [(f"V{a}", f"V{b}") for a, b in case[key]]
        for key in ("directed", "bidirected_for_identification")
    )
    graph = NxMixedGraph.from_str_edges(directed=next(arcs), undirected=next(arcs))
    return lambda: identify_outcomes(graph, Variable(f"V{x}"), Variable(f"V{y}")) is not None


def clock_within(call, seconds):
    """Return what `clock` does, from one run if that is slow, or None if it passes `seconds`."""

    def timed():
        start = time.perf_counter()
        answer = call()
        taken = time.perf_counter() - start
        return (answer, taken) if taken > 1 else clock(call)

    deadline = time.perf_counter() + seconds
    found = apart(timed, seconds)
    assert found or time.perf_counter() >= deadline, "the peer failed, and was not just slow"
    return found


@row("identification", "Identification, with its formula", mean=50, worst=10)
def identification(options):
    for name, case, x, y in graphs(options):
        pairs = case["bidirected_for_identification"]
        dag = pgm.DAG(case["directed"], range(case["n"]), bidirected=pairs)
        answer, seconds = clock(lambda dag=dag, x=x, y=y: " = " in str(dag.identify(y, x)))
        found = clock_within(y0_call(case, x, y), Y0_SECONDS)
        if found is None:
            yield Result(name, seconds, "y0 (given up)", Y0_SECONDS)
        else:
            assert found[0] == answer, f"{name}: y0 gives another answer"
            yield Result(name, seconds, "y0", found[1])
