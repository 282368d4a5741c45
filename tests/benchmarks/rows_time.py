"""Dynamic networks, and how time and memory grow."""

from functools import partial

import numpy as np

import pgm
from tests.benchmarks.harness import Result, clock, close, peak_memory, race_apart, row
from tests.benchmarks.networks import generated, to_agrum
from tests.benchmarks.rows_hmm import SYMBOLS, briefly
from tests.witness import random_rows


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
    """pyAgrum works on the unrolled network, where P(evidence) must not underflow.

    It runs 100 of the 1,000 steps, and its time is scaled up. With ten variables it runs 20: any
    fewer are not as wide as the whole, since a change takes ten steps to go round the ring.
    """
    import pyagrum

    def case(count):
        model, names = coupled(count)
        evidence = model.sample(1000, seed=0).drop(columns=names)
        start = evidence.head(100 if count < 10 else 20)
        peer = to_agrum(model.unroll(len(start)))
        given = {f"{v}[{t}]": str(state) for v in start for t, state in enumerate(start[v])}

        def smooth(engine):
            engine = engine(peer)
            engine.setEvidence(given)
            return [[engine.posterior(f"{v}[{t}]").tolist() for t in start.index] for v in names]

        def scaled(call):
            answer, seconds = briefly(call)
            return answer, seconds * len(evidence) / len(start)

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


@row("growth", "Growth in steps, rows and nodes: what is allowed ÷ what is used", mean=1, worst=1)
def growth(options):
    """Memory is shown as a millisecond for each megabyte.

    Ten times the input is allowed twelve times the time and memory. Smoothing is allowed its
    result and a quarter. A likelihood or a stream is allowed what a tenth of the steps took, a
    quarter, and 100 kB. The input, which is left out, has four bytes for each state that was seen.
    """
    rng = np.random.default_rng(0)
    moves = random_rows(rng, (8, 8))
    hmm = pgm.HMM(moves, random_rows(rng, (8, SYMBOLS)))
    normal = pgm.HMM(moves, pgm.Gaussian("Y", np.arange(8), 1))
    (ring, hidden), net = coupled(5), generated(60, 4, 3, 8)

    def over_time(model, call, *asked):
        unseen = hidden if model is ring else "X"
        return lambda n: partial(call, model.sample(n, seed=0).drop(columns=unseen), *asked)

    def streamed(readings):
        stream = hmm.stream(lag=3)
        for reading in readings["Y"]:
            stream.update(reading)

    def holed(count):
        rows = net.sample(count, seed=0)
        return rows.mask(rng.random(rows.shape) < 0.3)

    def marginals(size):
        large = generated(size, 3, 2, 5)
        return lambda: pgm.BayesNet(large.nodes).marginals({"V7": "s0"})

    # Each job has its smaller size, and the bytes of a step's input and result.
    jobs = {
        "HMM smoothing": (500_000, over_time(hmm, hmm.smooth), 4, 64),
        "Gaussian HMM smoothing": (500_000, over_time(normal, normal.smooth), 0, 64),
        "dynamic net smoothing": (40_000, over_time(ring, ring.smooth, hidden), 20, 80),
        "HMM likelihood": (500_000, over_time(hmm, hmm.log_likelihood), 4, 0),
        "Gaussian HMM likelihood": (500_000, over_time(normal, normal.log_likelihood), 0, 0),
        "dynamic net likelihood": (40_000, over_time(ring, ring.log_likelihood), 20, 0),
        "HMM stream": (300, over_time(hmm, streamed), 8, 0),
        "HMM Viterbi": (500_000, over_time(hmm, hmm.most_likely), 0, None),
        "rows": (15_000, lambda n: partial(net.predict_proba, holed(n), "V30"), 0, None),
        "nodes": (5000, marginals, 0, None),
    }
    for name, (size, make, given, result) in jobs.items():
        if not options.wants(name):
            continue
        small, large = make(size), make(10 * size)
        peer = f"12 × {size:,}"
        yield Result(f"{name}, time", clock(large, 1.0)[1], peer, 12 * clock(small)[1])
        little = (peak_memory(small) - given * size) / 1e9
        much = (peak_memory(large) - given * size * 10) / 1e9
        yield Result(f"{name}, memory", much, peer, 12 * little)
        if result:
            yield Result(f"{name}, room", much, "1.25 × the result", 12.5 * size * result / 1e9)
        elif result == 0:
            yield Result(f"{name}, room", much, f"1.25 × {size:,}", 1.25 * little + 1e-4)
