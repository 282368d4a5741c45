"""Hidden Markov models."""

import copy
import itertools
import logging
import time
from functools import cache, partial

import numpy as np
import pandas as pd

import pgm
from pgm.gallery.time import maze_robot
from tests.benchmarks.harness import Result, clock, close, row
from tests.witness import random_rows

SYMBOLS, SHORT, UPDATES = 12, 20, 10
TRIAL = 20
"""hmmlearn first runs on one part in so many, and goes on if it might be the faster peer."""


class Case:
    """Our model and hmmlearn's, with `values` that are one long sequence or a row for each."""

    def __init__(self, size, kind, shape):
        from hmmlearn import hmm

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        rng, steps = np.random.default_rng(size), {256: 5000, 32: 50_000}.get(size, 200_000)
        moves, initial = (random_rows(rng, (size, size)) + np.eye(size)) / 2, random_rows(rng, size)
        if kind == "categorical":
            peer = hmm.CategoricalHMM(size, implementation="scaling", n_features=SYMBOLS)
            sensor = self.sensor = peer.emissionprob_ = random_rows(rng, (size, SYMBOLS))
        else:
            peer = hmm.GaussianHMM(size, "diag", implementation="scaling")
            peer.set_params(covars_prior=0, covars_weight=1)
            peer.means_, peer.covars_ = rng.normal(0, 3, (size, 1)), np.ones((size, 1))
            self.sensor = np.array([peer.means_[:, 0], np.ones(size)])
            sensor = pgm.Gaussian("Y", *self.sensor)
        peer.startprob_, peer.transmat_ = initial, moves
        self.peer, self.model = peer, pgm.HMM(moves, sensor, initial)
        self.updates = UPDATES if size < 100 else 1
        if shape == "long":
            self.values = np.asarray(self.model.sample(steps, seed=0)["Y"])
            self.evidence, self.by = self.values, None
        else:
            count = max(steps // SHORT, 1000)
            values = np.asarray(self.model.sample(SHORT, seed=0, sequences=count)["Y"])
            self.values = values.reshape(count, SHORT)
            self.evidence = pd.DataFrame({"Y": values, "id": np.repeat(range(count), SHORT)})
            self.by = "id"

    def hmmlearn(self, ask, share=1):
        """Return a call of hmmlearn on one in `share` of the steps, or of the sequences."""
        values = np.atleast_2d(self.values[: len(self.values) // share])
        return partial(ask, self, values.reshape(-1, 1), [values.shape[1]] * len(values))

    def dynamax(self, function):
        """Return a call of `function`, already compiled."""
        import jax

        jax.config.update("jax_enable_x64", True)
        arrays = self.peer.startprob_, self.peer.transmat_, self.sensor, self.values
        compiled = jax.jit(function(self)).lower(*arrays).compile()
        return lambda: np.asarray(compiled(*arrays))


case_of = cache(Case)


def once(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def briefly(call):
    """Like `clock`, but a call that takes over half a second is made only once."""
    answer, seconds = once(call)
    return (answer, seconds) if seconds > 0.5 else clock(call, budget=0.15)


def hmm_row(name, title, ours, hmmlearn, dynamax, agree):
    @row(f"hmm-{name}", f"HMM {title}", mean=4, worst=1.5)
    def cases(options):
        for kind in itertools.product(
            (2, 8, 32, 256), ("categorical", "Gaussian"), ("long", "short")
        ):
            if not options.wants(name := "{} states, {}, {}".format(*kind)):
                continue
            case = case_of(*kind)
            compiled = case.dynamax(dynamax)
            answer, seconds = clock(partial(ours, case))
            found = {"dynamax": briefly(compiled)}
            trial = case.hmmlearn(hmmlearn, TRIAL)
            if TRIAL * min(once(trial)[1], once(trial)[1]) < 2 * found["dynamax"][1]:
                found["hmmlearn"] = briefly(case.hmmlearn(hmmlearn))
            for peer, (theirs, _) in found.items():
                if not agree(answer, theirs):
                    raise AssertionError(f"{name}: {peer} gives another answer")
            fastest = min(found, key=lambda peer: found[peer][1])
            yield Result(name, seconds, fastest, found[fastest][1])


def log_likelihoods(sensor, values):
    import jax

    if values.dtype.kind == "f":
        return jax.scipy.stats.norm.logpdf(values[..., None], *sensor)
    return jax.numpy.log(sensor).T[values]


def dynamax_pass(ask, case):
    """Return a function that does `ask(dynamax, initial, moves, logs)` for each sequence."""
    import jax
    from dynamax import hidden_markov_model

    def one(initial, moves, sensor, values):
        if values.dtype.kind == "f":  # Every spread is 1, which the compiler may as well know.
            sensor = sensor[:1]
        return ask(hidden_markov_model, initial, moves, log_likelihoods(sensor, values))

    return jax.vmap(one, in_axes=(None, None, None, 0)) if case.by else one


def dynamax_em(case):
    """Return dynamax's smoother with a plain M step. Its own `fit_em` compiles at every call."""
    import jax
    from dynamax.hidden_markov_model import hmm_smoother
    from jax import numpy as jnp

    def update(values, parameters, _):
        initial, moves, sensor = parameters
        logs = log_likelihoods(sensor, values)
        found = jax.vmap(hmm_smoother, (None, None, 0))(initial, moves, logs)
        weights, flat = found.smoothed_probs.reshape(-1, len(initial)), values.ravel()
        totals, moves = weights.sum(axis=0), found.trans_probs.sum(axis=0)
        if values.dtype.kind == "f":
            means = flat @ weights / totals
            variances = ((flat[:, None] - means) ** 2 * weights).sum(axis=0) / totals
            sensor = jnp.stack([means, jnp.sqrt(variances)])
        else:
            sensor = (jnp.zeros(sensor.T.shape).at[flat].add(weights) / totals).T
        initial = found.smoothed_probs[:, 0].mean(axis=0)
        return (initial, moves / moves.sum(axis=1, keepdims=True), sensor), None

    def run(initial, moves, sensor, values):
        step = partial(update, jnp.atleast_2d(values))
        return jax.lax.scan(step, (initial, moves, sensor), length=case.updates)[0][1]

    return run


def hmmlearn_em(case, values, lengths):
    peer = copy.deepcopy(case.peer)
    peer.set_params(n_iter=case.updates, init_params="")
    peer.monitor_.n_iter, peer.monitor_.tol = case.updates, -np.inf
    return peer.fit(values, lengths).transmat_


def our_em(case):
    return pgm.fit(case.model, case.evidence, by=case.by, max_iter=case.updates, tol=0).transition


hmm_row(
    "smoothing",
    "smoothing",
    lambda case: case.model.smooth(case.evidence, by=case.by),
    lambda case, *data: case.peer.predict_proba(*data),
    partial(dynamax_pass, lambda hmm, *arrays: hmm.hmm_smoother(*arrays).smoothed_probs),
    lambda ours, theirs: close(ours, np.reshape(theirs, ours.shape)),
)
# Paths that tie, as when two steps see the same symbol, may be ordered either way.
hmm_row(
    "viterbi",
    "Viterbi",
    lambda case: case.model.most_likely(case.evidence, by=case.by).states,
    lambda case, *data: case.peer.predict(*data),
    partial(dynamax_pass, lambda hmm, *arrays: hmm.hmm_posterior_mode(*arrays)),
    lambda ours, theirs: np.mean(np.asarray(ours) == np.ravel(theirs)) > 0.97,
)
hmm_row(
    "likelihood",
    "likelihood",
    lambda case: case.model.log_likelihood(case.evidence, by=case.by),
    lambda case, *data: case.peer.score(*data),
    partial(dynamax_pass, lambda hmm, *arrays: hmm.hmm_filter(*arrays).marginal_loglik),
    lambda ours, theirs: close(np.sum(ours) / np.sum(theirs), 1, 1e-9),
)
hmm_row("em", f"EM, {UPDATES} updates (one for 256 states)", our_em, hmmlearn_em, dynamax_em, close)


@row("sparse-hmm", "Sparse HMM", mean=200, worst=100)
def sparse_hmm(options):
    """hmmlearn runs 2 and 22 of the 200 steps, and its time is carried on in a straight line."""
    from hmmlearn import hmm

    walls = np.random.default_rng(0).permutation(56 * 56).reshape(56, 56) >= 2500
    model = maze_robot(0.1, ["".join(".#"[wall] for wall in line) for line in walls.tolist()])
    readings = model.sample(200, seed=0)["Reading"]
    peer = hmm.CategoricalHMM(2500, implementation="scaling", n_features=16)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        t.to_numpy() for t in (model.initial, model.transition, model.sensor)
    )
    codes = readings.cat.codes.to_numpy(int)[:, None]
    calls = {
        "maze, smoothing": (model.smooth, peer.predict_proba),
        "maze, likelihood": (model.log_likelihood, peer.score),
        "maze, Viterbi": (
            lambda steps: model.most_likely(steps).log_probability,
            lambda steps: peer.decode(steps)[0],
        ),
    }
    for name, (ours, theirs) in calls.items():
        if options.wants(name):
            seconds = clock(partial(ours, readings))[1]
            start = clock(partial(theirs, codes[:2]))[1]
            answer, part = once(partial(theirs, codes[:22]))
            if not close(ours(readings[:22]), answer):
                raise AssertionError(f"{name}: hmmlearn gives another answer")
            yield Result(name, seconds, "hmmlearn", start + (part - start) * 198 / 20)
