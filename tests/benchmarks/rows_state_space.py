"""The Kalman filter, its smoother and EM, against statsmodels and dynamax."""

import time
import warnings
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, race, row

SIZES = [(1, 1), (4, 2), (20, 10)]
"""The entries of the state, and of a reading."""
PATIENCE = 15
"""If a peer has not reached our likelihood after so many seconds, we race to its own."""
SHAPES = [(1, 100_000), (2000, 100)]
PEER_ROWS = 10_000
"""statsmodels, which takes each row as long as any other, is timed on so many and scaled."""


def matrices(size, width, seed=0):
    rng = np.random.default_rng(seed)
    moves = 0.95 * np.linalg.qr(rng.normal(size=(size, size)))[0]
    noise, error = rng.normal(size=(size, 2 * size)), rng.normal(size=(width, 2 * width))
    covs = noise @ noise.T / (20 * size), error @ error.T / (2 * width)
    return moves, rng.normal(size=(width, size)), *covs, np.zeros(size), np.eye(size)


@cache
def readings(size, width, series, steps):
    """Return a draw from the model of these `matrices`, shape (series, steps, width)."""
    moves, sensor, noise, error, *_ = matrices(size, width)
    rng = np.random.default_rng(0)
    states = rng.multivariate_normal(np.zeros(size), noise, (steps, series))
    states[0] = rng.normal(size=(series, size))
    for step in range(1, steps):
        states[step] += states[step - 1] @ moves.T
    values = states @ sensor.T + rng.multivariate_normal(np.zeros(width), error, (steps, series))
    return values.swapaxes(0, 1)


def table_of(values, holes):
    series, steps, width = values.shape
    is_hole = np.random.default_rng(1).random((series * steps, 1)) < holes
    table = pd.DataFrame(np.where(is_hole, np.nan, values.reshape(-1, width)))
    return table.assign(id=np.arange(series).repeat(steps)) if series > 1 else table


def labelled(peer, table, steps):
    """Return what we do for `table`, by a `peer` of arrays. It is told that series have `steps`."""
    ids = table["id"].to_numpy()[::steps] if "id" in table else [0]
    values = table.iloc[:, : table.shape[1] - ("id" in table)].to_numpy()
    found = peer(values.reshape(len(ids), steps, -1))
    if found.ndim == 1:
        return pd.Series(found, ids)
    return pd.DataFrame(
        found.reshape(len(table), -1), table.index, _columns(found.shape[2]), copy=False
    )


@cache
def _columns(count):
    return pd.MultiIndex.from_product([["mean", "std"], range(count // 2)])


def with_statsmodels(work, parameters):
    from statsmodels.tsa.statespace import kalman_smoother

    moves, sensor, noise, error, mean, cov = parameters
    peer = kalman_smoother.KalmanSmoother(len(sensor), len(moves))
    peer["transition"], peer["design"], peer["selection"] = moves, sensor, np.eye(len(moves))
    peer["state_cov"], peer["obs_cov"] = noise, error
    peer.initialize_known(mean, cov)
    peer.smoother_output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV

    def answer(series):
        peer.bind(series.copy())
        # The peer would otherwise go on with the readings that it had before.
        peer._representations, peer._statespaces = {}, {}
        if work == "likelihood":
            return peer.loglike()
        if work == "filter":
            found = peer.filter()
            means, covs = found.filtered_state, found.filtered_state_cov
        else:
            found = peer.smooth()
            means, covs = found.smoothed_state, found.smoothed_state_cov
        return np.hstack([means.T, np.sqrt(covs.diagonal())])

    return lambda values: np.array([answer(series) for series in values])


def dynamax_parameters(parameters):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm import inference

    moves, sensor, noise, error, mean, cov = map(jax.numpy.asarray, parameters)
    return inference.make_lgssm_params(mean, cov, moves, noise, sensor, error)


def with_dynamax(work, parameters):
    import jax
    from dynamax.linear_gaussian_ssm import inference

    def answer(model, series):
        if work == "smoother":
            found = inference.lgssm_smoother(model, series)
            means, covs = found.smoothed_means, found.smoothed_covariances
        else:
            found = inference.lgssm_filter(model, series)
            means, covs = found.filtered_means, found.filtered_covariances
        if work == "likelihood":
            return found.marginal_loglik
        return jax.numpy.hstack([means, jax.numpy.sqrt(covs.diagonal(0, 1, 2))])

    compiled = jax.jit(jax.vmap(partial(answer, dynamax_parameters(parameters))))
    return lambda values: np.asarray(compiled(values))


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def cases(work, options):
    for (size, width), (series, steps), holes in product(SIZES, SHAPES, (0, 0.1)):
        case = f"state {size}, {series:,} × {steps:,}" + ", holes" * bool(holes)
        if not options.wants(case):
            continue
        parameters = matrices(size, width)
        model = pgm.StateSpace(*parameters)
        call = {"likelihood": model.log_likelihood, "filter": model.filter}.get(work, model.smooth)
        call = partial(call, by="id" if series > 1 else None)
        table = table_of(readings(size, width, series, steps), holes)
        call(table[:PEER_ROWS])
        _, ours = timed(partial(call, table))
        if ours < 0.3:
            _, ours = clock(partial(call, table))
        peers = {"statsmodels": (with_statsmodels, table[:PEER_ROWS])}
        if not holes:
            peers["dynamax"] = with_dynamax, table if series > 1 else table[:PEER_ROWS]
        times = {}
        for name, (prepare, own) in peers.items():
            peer = prepare(work, parameters)
            theirs, seconds = clock(partial(labelled, peer, own, min(steps, len(own))))
            times[name] = seconds * len(table) / len(own)
            if not np.allclose(call(own), theirs, rtol=1e-6, atol=1e-5):
                raise AssertionError(f"{case}: {name} gives another answer")
        fastest = min(times, key=times.get)
        yield Result(case, ours, fastest, times[fastest])


for each in ("likelihood", "filter", "smoother"):
    row(f"kalman-{each}", f"Kalman {each}", mean=4, worst=1.5)(partial(cases, each))


def em_with_dynamax(start, values, goal):
    """Return the likelihood that dynamax reaches on its way to `goal`, and the seconds it takes."""
    import jax
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    peer = LinearGaussianSSM(len(start[0]), len(start[1]), 0, False, False)
    parameters = dynamax_parameters(start)
    _, properties = peer.initialize(jax.random.PRNGKey(0))
    given = jax.numpy.asarray(values)

    @jax.jit
    def update(current):
        statistics, totals = jax.vmap(partial(peer.e_step, current))(given)
        fitted, _ = peer.m_step(current, properties, statistics, None)
        return fitted, totals.sum()

    update(update(parameters)[0])
    began = time.perf_counter()
    while time.perf_counter() - began < PATIENCE:
        parameters, total = update(parameters)
        if not total < goal:
            break
    return float(total), time.perf_counter() - began


def level_with_statsmodels(values):
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    peer = UnobservedComponents(values, "local level", use_exact_diffuse=True)
    return peer.loglike(peer.fit(start_params=[1, 1], disp=False, return_params=True))


@row("kalman-em", "EM for state-space models, to a likelihood as good", mean=5, worst=2)
def em(options):
    pgm.StateSpace(1, 1, 1, 1).smooth([0.0])
    if options.wants(case := "local level, 20,000 steps"):
        values = pgm.StateSpace(1, 1, 0.2, 2, 0, 1).sample(20_000, seed=0)["Y"].to_numpy()
        fit = partial(pgm.fit, pgm.StateSpace(1, 1, 1, 1), values, fixed=["transition", "sensor"])
        yield race(
            case,
            lambda: fit().training.log_likelihood,
            {"statsmodels": partial(level_with_statsmodels, values)},
            agree=lambda ours, theirs: ours > theirs - 0.01,
        )
    for size, width, steps in [(1, 1, 50_000), (4, 2, 10_000)]:
        if options.wants(case := f"state {size}, {steps:,} steps"):
            values = readings(size, width, 1, steps)
            start = (0.5 * np.eye(size), *matrices(size, width, seed=1)[1:])
            fit = partial(pgm.fit, pgm.StateSpace(*start), values[0])
            fitted, ours = timed(fit)
            totals = np.array(fitted.training.log_likelihoods)
            goal = totals[-1] - 1e-5 * steps
            reached, theirs = em_with_dynamax(start, values, goal)
            if reached < goal:
                with warnings.catch_warnings(action="ignore", category=pgm.ConvergenceWarning):
                    fitted, ours = timed(partial(fit, max_iter=int(totals.searchsorted(reached))))
                if fitted.training.log_likelihood < reached:
                    raise AssertionError(f"{case}: dynamax is ahead")
                case += f", to within {totals[-1] - reached:.2g}"
            yield Result(case, ours, "dynamax", theirs)
