"""Inference over time."""

import itertools
import logging
import tracemalloc
from functools import cache, partial

import numpy as np
import pandas as pd

import pgm
from pgm.gallery.time import maze_robot
from tests.benchmarks.harness import Result, clock, close, race, race_apart, row
from tests.benchmarks.networks import generated, to_agrum
from tests.witness import random_rows

SYMBOLS, SHORT = 12, 20


def hmm_cases(options):
    """Yield a name, our model, hmmlearn's, the observations, and how many sequences they are."""
    from hmmlearn import hmm

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    for size, kind, shape in itertools.product(
        (2, 8, 32, 256), ("categorical", "Gaussian"), ("long", "short")
    ):
        name = f"{size} states, {kind}, {shape}"
        if not options.wants(name):
            continue
        rng, steps = np.random.default_rng(size), {256: 5000, 32: 50_000}.get(size, 200_000)
        count = 1 if shape == "long" else max(steps // SHORT, 1000)
        moves, initial = (random_rows(rng, (size, size)) + np.eye(size)) / 2, random_rows(rng, size)
        if kind == "categorical":
            peer = hmm.CategoricalHMM(size, implementation="scaling", n_features=SYMBOLS)
            sensor = peer.emissionprob_ = random_rows(rng, (size, SYMBOLS))
        else:
            peer = hmm.GaussianHMM(size, "diag", implementation="scaling")
            peer.means_, peer.covars_ = rng.normal(0, 3, (size, 1)), np.ones((size, 1))
            sensor = pgm.Gaussian("Y", peer.means_[:, 0], np.ones(size))
        peer.startprob_, peer.transmat_ = initial, moves
        model = pgm.HMM(moves, sensor, initial)
        values = np.asarray(
            model.sample(steps if count == 1 else SHORT, seed=0, sequences=count)["Y"]
        )
        yield name, model, peer, values, count


@cache
def dynamax_call(question):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax import hidden_markov_model as dynamax

    def one(initial, moves, sensor, values):
        if values.dtype.kind == "f":
            logs = jax.scipy.stats.norm.logpdf(values[:, None], sensor[:, 0])
        else:
            logs = jax.numpy.log(sensor).T[values]
        if question == "smoothing":
            return dynamax.hmm_smoother(initial, moves, logs).smoothed_probs
        if question == "Viterbi":
            return dynamax.hmm_posterior_mode(initial, moves, logs)
        return dynamax.hmm_filter(initial, moves, logs).marginal_loglik

    return jax.jit(one), jax.jit(jax.vmap(one, in_axes=(None, None, None, 0)))


def hmm_row(question, ours, hmmlearn, agree):
    def cases(options):
        for name, model, peer, values, count in hmm_cases(options):
            evidence, by, lengths = values, None, [len(values) // count] * count
            if count > 1:
                evidence, by = (
                    pd.DataFrame({"Y": values, "id": np.repeat(range(count), SHORT)}),
                    "id",
                )
            sensor = peer.means_ if values.dtype.kind == "f" else peer.emissionprob_
            shaped = values if count == 1 else values.reshape(count, -1)
            jitted = partial(
                dynamax_call(question)[count > 1], peer.startprob_, peer.transmat_, sensor, shaped
            )
            peers = {
                "hmmlearn": partial(hmmlearn, peer, values[:, None], lengths),
                "dynamax": lambda jitted=jitted: np.asarray(jitted()),
            }
            yield race(name, partial(ours, model, evidence, by), peers, agree)

    row(f"hmm-{question.lower()}", f"HMM {question}", mean=4, worst=1.5)(cases)


hmm_row(
    "smoothing",
    lambda model, evidence, by: model.smooth(evidence, by=by),
    lambda peer, *data: peer.predict_proba(*data),
    lambda ours, theirs: close(ours, np.reshape(theirs, ours.shape)),
)
# Paths that tie, as when two steps see the same symbol, may be ordered either way.
hmm_row(
    "Viterbi",
    lambda model, evidence, by: model.most_likely(evidence, by=by).states,
    lambda peer, *data: peer.predict(*data),
    lambda ours, theirs: np.mean(np.asarray(ours) == np.ravel(theirs)) > 0.97,
)
hmm_row(
    "likelihood",
    lambda model, evidence, by: model.log_likelihood(evidence, by=by),
    lambda peer, *data: peer.score(*data),
    lambda ours, theirs: close(np.sum(ours) / np.sum(theirs), 1, 1e-9),
)


@row("sparse-hmm", "Sparse HMM", mean=200, worst=100)
def sparse_hmm(options):
    from hmmlearn import hmm

    walls = np.random.default_rng(0).permutation(56 * 56).reshape(56, 56) >= 2500
    model = maze_robot(0.1, ["".join(".#"[wall] for wall in line) for line in walls.tolist()])
    readings = model.sample(200, seed=0)["Reading"]
    peer = hmm.CategoricalHMM(2500, implementation="scaling", n_features=16)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        t.to_numpy() for t in (model.initial, model.transition, model.sensor)
    )
    codes = readings.cat.codes.to_numpy(int)[:, None]
    yield race(
        "maze, smoothing",
        partial(model.smooth, readings),
        {"hmmlearn": partial(peer.predict_proba, codes)},
    )
    yield race(
        "maze, likelihood",
        partial(model.log_likelihood, readings),
        {"hmmlearn": partial(peer.score, codes)},
    )
    yield race(
        "maze, Viterbi",
        lambda: model.most_likely(readings).log_probability,
        {"hmmlearn": lambda: peer.decode(codes)[0]},
    )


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
