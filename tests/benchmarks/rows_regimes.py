"""EM for mixtures and autoregressions under a regime, from the data alone to a fit as good."""

import time
import warnings
from functools import partial

import numpy as np

import pgm
from tests.benchmarks.harness import Result, clock, row

SLACK = 1e-4
"""A likelihood is as good as another if it is within this for each step."""
PATIENCE = 8
"""The seconds after which a peer gets no further start, unless another took less."""


def regimes(states, steps):
    transition = 0.9 * np.eye(states) + 0.1 / states
    return pgm.MarkovChain(transition).sample(steps, seed=0)["X"].to_numpy(int)


def mixed(states, components, width, steps):
    rng = np.random.default_rng(0)
    path = regimes(states, steps)
    means = 4 * np.arange(states * components)[:, None] * rng.uniform(0.5, 1, width)
    parts = components * path + rng.integers(components, size=steps)
    return means[parts] + rng.normal(size=(steps, width))


def regressed(states, lags, width, steps):
    rng = np.random.default_rng(0)
    slopes = rng.uniform(-0.8, 0.8, (states, lags, width, width)) / (lags * width)
    values = rng.normal(size=(steps, width))
    for step, state in list(enumerate(regimes(states, steps)))[lags:]:
        values[step] *= 1 + state / 2
        values[step] += 2 * state + np.einsum("lij,lj", slopes[state], values[step - lags : step])
    return values


def with_hmmlearn(values, states, components, seed):
    from hmmlearn.hmm import GMMHMM

    tol = SLACK * len(values) / 10
    peer = GMMHMM(states, components, covariance_type="full", n_iter=200, tol=tol)
    return peer.set_params(random_state=seed).fit(values).monitor_.history[-1]


def with_statsmodels(values, states, lags, seed):
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    past = np.hstack([values[lags - lag : -lag] for lag in range(1, lags + 1)])
    peer = MarkovRegression(values[lags:, 0], states, exog=past, switching_variance=True)
    return peer.fit(cov_type="none", search_reps=seed).llf


def with_dynamax(values, states, lags):
    """Return EM from a seed. It is compiled once, and stops when an update gains little."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import LinearAutoregressiveHMM

    peer = LinearAutoregressiveHMM(states, values.shape[1], num_lags=lags)
    inputs = peer.compute_inputs(values)[None, lags:]
    emissions = jax.numpy.asarray(values[None, lags:])
    _, free = peer.initialize(jax.random.PRNGKey(0))
    state = peer.initialize_m_step_state(_, free)

    @jax.jit
    def update(parameters):
        statistics, totals = jax.vmap(partial(peer.e_step, parameters))(emissions, inputs)
        return peer.m_step(parameters, free, statistics, state)[0], totals.sum()

    def fit(seed, updates=200):
        parameters, _ = peer.initialize(jax.random.PRNGKey(seed), "kmeans", emissions=values)
        best = -np.inf
        for _ in range(updates):
            parameters, total = update(parameters)
            if not total - best > SLACK * len(values) / 10:
                break
            best = float(total)
        return best

    fit(0, updates=2)
    return fit


def seconds_to(target, fit, patience):
    """Return how long starts take to reach `target`, or that patience ran out; and the best."""
    start = time.perf_counter()
    best = -np.inf
    for seed in range(100):
        with warnings.catch_warnings(action="ignore"):
            best = max(best, fit(seed))
        if best >= target or time.perf_counter() - start > patience:
            break
    return time.perf_counter() - start, best


def timed(case, values, states, peers, **shape):
    """Race one start of ours against as many of each peer's as it needs to match it."""
    values = values[:, 0] if values.shape[1] == 1 else values
    slack = SLACK * len(values)
    fit = partial(pgm.HMM.from_data, values, states, restarts=1, tol=slack / 10, **shape)
    hmm, seconds = clock(fit)
    lags = shape.get("lags", 0)
    ours = hmm.training.log_likelihood - (hmm.log_likelihood(values[:lags]) if lags else 0)
    times = {}
    for name, peer in peers.items():
        times[name], theirs = seconds_to(ours - slack, peer, min([PATIENCE, *times.values()]))
        if theirs > ours + slack:
            raise AssertionError(f"{case}: {name} finds a better fit")
    fastest = min(times, key=times.get)
    return Result(case, seconds, fastest, times[fastest])


@row("regimes", "EM for mixture and autoregressive HMMs", mean=5, worst=2)
def em(options):
    for states, components, width, steps in [(2, 2, 1, 50_000), (3, 2, 3, 10_000)]:
        if options.wants(case := f"{states} states of {components} parts, {steps} x {width}"):
            values = mixed(states, components, width, steps)
            peer = partial(with_hmmlearn, values, states, components)
            with_hmmlearn(values[:200], states, components, 0)
            yield timed(case, values, states, {"hmmlearn": peer}, components=components)
    for states, lags, width, steps in [(2, 1, 1, 10_000), (3, 4, 1, 50_000), (3, 2, 3, 20_000)]:
        if options.wants(case := f"{states} states, {lags} lags, {steps} x {width}"):
            values = regressed(states, lags, width, steps)
            peers = {"dynamax": with_dynamax(values, states, lags)}
            if width == 1 and steps <= 10_000:
                peers["statsmodels"] = partial(with_statsmodels, values, states, lags)
            yield timed(case, values, states, peers, lags=lags)
