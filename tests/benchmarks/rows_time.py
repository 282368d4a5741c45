"""Dynamic networks, and how time and memory grow."""

import tracemalloc
from functools import partial

import numpy as np

import pgm
from tests.benchmarks.harness import Result, clock, close, race_apart, row
from tests.benchmarks.networks import generated, to_agrum
from tests.witness import random_rows

SYMBOLS = 12


def coupled(count):
    """A ring of binary variables, each with a sensor, that follow themselves and a neighbour."""
    rng, names = np.random.default_rng(count), [f"X{at}" for at in range(count)]
    hidden = [
        pgm.CPT(name, random_rows(rng, (2, 2, 2)), [f"{name}[t-1]", f"{names[at - 1]}[t-1]"])
        for at, name in enumerate(names)
    ]
    sensors = [pgm.CPT(f"Y{name}", random_rows(rng, (2, 2)), name) for name in names]
    return pgm.DynamicBayesNet(
        [pgm.CPT(name, [0.5, 0.5]) for name in names], hidden + sensors
    ), names


@row("dynamic", "Dynamic net smoothing", mean=200, worst=100)
def dynamic(options):
    """pyAgrum works on the unrolled network, where P(evidence) must not underflow: 100 steps.

    Its time is multiplied by 10.
    """
    import pyagrum

    def case(count):
        model, names = coupled(count)
        evidence = model.sample(1000, seed=0).drop(columns=names)
        start = evidence.head(100)
        peer = to_agrum(model.unroll(len(start)))
        given = {f"{v}[{t}]": str(state) for v in start for t, state in enumerate(start[v])}

        def smooth(engine):
            engine = engine(peer)
            engine.setEvidence(given)
            return [[engine.posterior(f"{v}[{t}]").tolist() for t in start.index] for v in names]

        def scaled(call):
            answer, seconds = clock(call)
            return answer, seconds * 10

        engines = pyagrum.ShaferShenoyInference, pyagrum.LazyPropagation
        peers = {each.__name__: partial(partial, smooth, each) for each in engines}
        expected = list(model.smooth(start, names).values())
        ours = partial(model.smooth, evidence, names)
        return race_apart(
            f"{count} variables",
            ours,
            peers,
            lambda _, theirs: close(expected, theirs),
            measure=scaled,
        )

    return (case(count) for count in (5, 7, 10) if options.wants(f"{count} variables"))


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@row("growth", "Growth in steps, rows and nodes: 12 × the small ÷ the large", mean=1, worst=1)
def growth(options):
    """Memory is shown as a millisecond for each megabyte."""
    rng = np.random.default_rng(0)
    hmm = pgm.HMM(random_rows(rng, (8, 8)), random_rows(rng, (8, SYMBOLS)))
    (ring, hidden), net = coupled(5), generated(60, 4, 3, 8)

    def holed(count):
        rows = net.sample(count, seed=0)
        return rows.mask(rng.random(rows.shape) < 0.3)

    def marginals(size):
        large = generated(size, 3, 2, 5)
        return lambda: pgm.BayesNet(large.nodes).marginals({"V7": "s0"})

    jobs = {
        "HMM smoothing": (500_000, lambda n: partial(hmm.smooth, hmm.sample(n, seed=0)["Y"])),
        "HMM Viterbi": (500_000, lambda n: partial(hmm.most_likely, hmm.sample(n, seed=0)["Y"])),
        "dynamic net": (
            10_000,
            lambda n: partial(ring.smooth, ring.sample(n, seed=0).drop(columns=hidden), hidden),
        ),
        "rows": (50_000, lambda n: partial(net.predict_proba, holed(n), "V30")),
        "nodes": (5000, marginals),
    }
    for name, (size, make) in jobs.items():
        if options.wants(name):
            small, large = make(size), make(10 * size)
            peer = f"12 × {size:,}"
            yield Result(f"{name}, time", clock(large)[1], peer, 12 * clock(small)[1])
            yield Result(
                f"{name}, memory", peak_memory(large) / 1e9, peer, 12 * peak_memory(small) / 1e9
            )
