"""Fitting by counting and by EM, and naive Bayes, from a table of labels to a fitted model."""

import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

import pgm
from tests.benchmarks.harness import Result, apart, clock, close, race, row
from tests.benchmarks.networks import networks, to_agrum, to_pgmpy
from tests.learning.witness import with_holes
from tests.witness import random_rows

ROWS, UPDATES = 100_000, 10
SLIGHT = 1e-3
"""The pseudocount for EM. pyAgrum discards an update in which a larger one costs likelihood."""


def slow_race(case, ours, peers):
    """Like `race`, for peers so slow that each runs once."""
    (answer, seconds), times = clock(ours), {}
    for name, call in peers.items():
        start = time.perf_counter()
        theirs = call()
        times[name] = time.perf_counter() - start
        if not close(answer, theirs):
            raise AssertionError(f"{case}: {name} gives another answer")
    return Result(case, seconds, min(times, key=times.get), min(times.values()))


def all_tables(net):
    return np.concatenate([node.values for node in net.nodes], axis=None)


def fitted_tables(net, rows, pseudocount):
    return all_tables(pgm.fit(net, rows, pseudocount))


def agrum_tables(net, peer, rows, updates=0):
    import pyagrum

    learner = pyagrum.BNLearner(rows, peer, ["?"])
    learner.useSmoothingPrior(SLIGHT if updates else 1)
    if updates:
        learner.useEM(1e-30, 0)
        learner.EMsetMaxIter(updates)
    found = learner.learnParameters(peer if updates else peer.dag(), False)
    tables = [found.cpt(v).reorganize([v, *net.parents(v)[::-1]]) for v in net.variables]
    return np.concatenate([np.ravel(table.tolist()) for table in tables])


def pgmpy_tables(net, peer, rows):
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    states = {name: list(net.states(name)) for name in net.variables}
    found = peer.fit(rows, DiscreteBayesianEstimator(states, prior_type="K2"))
    tables = {name: found.get_cpds(name) for name in net.variables}
    orders = {v: list(map(tables[v].variables.index, [*net.parents(v), v])) for v in tables}
    return np.concatenate([tables[v].values.transpose(orders[v]).ravel() for v in tables])


def uniform(node):
    return pgm.CPT(node.name, 0 * node.table + 1 / len(node.states), node.parents)


@row("fit-counting", "Fit by counting", mean=20, worst=10)
def counting(options):
    """pyAgrum passes rows through a CSV file, and is run only where that costs it least."""
    for name, net in networks(options):
        if len(net.variables) > 500:
            continue
        rows = net.sample(ROWS, seed=0)
        forms = {"categorical": rows} | ({"text": rows.astype(str)} if rows.shape[1] < 50 else {})
        for form, rows in forms.items():
            peers = {"pgmpy": partial(pgmpy_tables, net, to_pgmpy(net), rows)}
            if rows.shape[1] < 12:
                peers["pyAgrum"] = partial(agrum_tables, net, to_agrum(net), rows)
            # The peers make a row with no data uniform, where we keep it. So ours starts uniform.
            ours = partial(fitted_tables, pgm.BayesNet(map(uniform, net.nodes)), rows, 1)
            yield slow_race(f"{name}, {form}", ours, peers)


def pgmpy_latent(net, hidden, updates, rows):
    from pgmpy.parameter_estimator import DiscreteEM

    peer, states = to_pgmpy(net), {name: list(net.states(name)) for name in rows}
    start = {table.variable: table for table in peer.cpds}
    peer.latents = {hidden}
    options = {"max_iter": updates, "atol": 0, "init_cpds": start, "show_progress": False}
    estimator = DiscreteEM(states, {hidden: len(net.states(hidden))}, **options)
    return peer.fit(rows, estimator).get_cpds(hidden).values


def on_a_part(call, rows):
    """Return some first rows, what `call` gives for them, and its seconds scaled to all the rows.

    Only what the later rows add is scaled, and not the time that the call takes to start.
    """

    def timed(count):
        start = time.perf_counter()
        return count, call(rows[:count]), time.perf_counter() - start

    least = 1 + 100 // rows.shape[1]
    fixed = min(timed(least)[2], timed(least)[2])
    count, answer, seconds = timed(4 * least)
    while seconds < fixed + max(0.3, fixed / 2):
        count, answer, seconds = timed(3 * count)
    return rows[:count], answer, fixed + (seconds - fixed) * len(rows) / (count - least)


def once(call):
    """Return the seconds for a call whose kernels have run, with repeats only if it is brief."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    return seconds if seconds > 0.2 else clock(call)[1]


def with_data(fitted):
    """Flag the entries in rows that had data. pyAgrum makes the others uniform."""
    flags = []
    for name in fitted.variables:
        table = fitted.cpt(name)
        unseen = table.index.isin(fitted.training.unseen.get(name, ()))
        flags.append(~unseen.repeat(table.shape[1]))
    return np.concatenate(flags)


@row("fit-holes", "Fit by EM, with a tenth of every column missing", mean=20, worst=10)
def holes(options):
    """pgmpy drops such rows. pyAgrum runs one update on a part of them, and its time is scaled."""
    for name, net in networks(options):
        if len(net.variables) > 200:
            continue
        rows = with_holes(net.sample(ROWS, seed=0), 0.1)
        ours = partial(pgm.fit, net, pseudocount=SLIGHT, max_iter=1, tol=0)
        peer = partial(agrum_tables, net, to_agrum(net), updates=1)
        found = apart(partial(on_a_part, peer, rows), 8, memory=4e9)
        few, theirs, scaled = found or (rows[:100], None, None)
        fitted = ours(few)
        seconds = once(partial(ours, rows))
        if found is None:
            print(f"  {name:<44}{seconds * 1e3:>11.3f} ms  no peer finished", flush=True)
            continue
        seen = with_data(fitted)
        assert close(all_tables(fitted)[seen], theirs[seen]), name
        yield Result(name, seconds, "pyAgrum", scaled)


@row("fit-em", "Fit by EM, with a hidden variable", mean=20, worst=10)
def em(options):
    """pgmpy merges rows that are alike. Where none are, it runs on a part, and is scaled."""
    for size, updates in (4, UPDATES), (10, 1), (50, 1), (200, 1):
        if not options.wants(case := f"a hidden class with {size} signs"):
            continue
        rng = np.random.default_rng(size)
        signs = [pgm.CPT(f"S{n}", random_rows(rng, (3, 2)), "Class") for n in range(size)]
        net = pgm.BayesNet([pgm.CPT("Class", random_rows(rng, 3)), *signs])
        rows = net.sample(ROWS, seed=0).drop(columns="Class")
        peer = partial(pgmpy_latent, net, "Class", updates)

        def ours(rows, net=net, updates=updates):
            return pgm.fit(net, rows, max_iter=updates, tol=0).node("Class").values[0]

        if size <= 10:
            yield slow_race(case, partial(ours, rows), {"pgmpy": partial(peer, rows)})
            continue
        few, theirs, scaled = on_a_part(peer, rows)
        assert close(ours(few), theirs.ravel()), case
        yield Result(case, once(partial(ours, rows)), "pgmpy", scaled)


def features(kind, classes, rng, count=500_000):
    """Return the rows and labels of a classification, and scikit-learn's classifier for them."""
    from sklearn import naive_bayes

    labels = rng.integers(classes, size=count)
    if kind == "categorical":
        codes = (rng.integers(3, size=(20, count)) + labels * np.arange(20)[:, None]) % 5
        return pd.DataFrame(codes.T), labels, naive_bayes.CategoricalNB()
    if kind == "Gaussian":
        points = rng.normal(rng.normal(size=(20, classes)).take(labels, axis=1) / 3)
        return pd.DataFrame(points.T), labels, naive_bayes.GaussianNB(var_smoothing=0)
    words = (50_000 * rng.random((count, 20)) ** (4 + labels[:, None] % 3)).astype(np.int32)
    bounds = np.arange(0, words.size + 1, 20, dtype=np.int32)
    counts = sparse.csr_matrix((np.ones(words.size, np.int64), words.ravel(), bounds))
    counts.sum_duplicates()
    peer = naive_bayes.MultinomialNB if kind == "multinomial" else naive_bayes.BernoulliNB
    return counts, labels, peer()


@row("naive-bayes", "Naive Bayes, fit and predict", mean=5, worst=2)
def naive_bayes(options):
    def case(kind, classes):
        rows, labels, peer = features(kind, classes, np.random.default_rng(classes))

        def ours():
            return pgm.NaiveBayes.from_data(rows, labels, kinds=kind).predict_proba(rows)

        peers = {"scikit-learn": lambda: peer.fit(rows, labels).predict_proba(rows)}
        return race(f"{kind}, {classes} classes", ours, peers)

    for kind in ("categorical", "Gaussian", "multinomial", "Bernoulli"):
        yield from (case(kind, n) for n in (2, 10) if options.wants(f"{kind}, {n} classes"))
