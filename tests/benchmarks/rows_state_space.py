"""The Kalman filter, its smoother and EM, against statsmodels and dynamax."""

import time
from functools import partial

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, race, row

SIZES = [(1, 1), (4, 2), (20, 10)]
"""The entries of the state, and of a reading."""
PATIENCE = 20
"""A peer that has not reached our likelihood after so many seconds is charged only those."""
SHAPES = [(1, 100_000), (2000, 100)]
PEER_ROWS = 10_000
"""statsmodels, which takes each row as long as any other, is timed on so many and scaled."""


def matrices(size, width, seed=0):
    rng = np.random.default_rng(seed)
    moves = 0.95 * np.linalg.qr(rng.normal(size=(size, size)))[0]
    noise, error = rng.normal(size=(size, 2 * size)), rng.normal(size=(width, 2 * width))
    covs = noise @ noise.T / (20 * size), error @ error.T / (2 * width)
    return moves, rng.normal(size=(width, size)), *covs, np.zeros(size), np.eye(size)


def readings(parameters, series, steps, holes):
    drawn = pgm.StateSpace(*parameters).sample(steps, seed=0, sequences=series)
    values = np.vstack(drawn["Y"])
    values[np.random.default_rng(1).random(len(values)) < holes] = np.nan
    return values.reshape(series, steps, -1)


def with_statsmodels(work, parameters, values):
    from statsmodels.tsa.statespace import kalman_smoother

    moves, sensor, noise, error, mean, cov = parameters
    peer = kalman_smoother.KalmanSmoother(len(sensor), len(moves))
    peer.bind(values[0].copy())
    peer["transition"], peer["design"], peer["selection"] = moves, sensor, np.eye(len(moves))
    peer["state_cov"], peer["obs_cov"] = noise, error
    peer.initialize_known(mean, cov)
    peer.smoother_output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV

    def answer(series):
        peer.bind(series)
        # The peer would otherwise go on with the readings that it had before.
        peer._representations, peer._statespaces = {}, {}
        if work == "likelihood":
            return [peer.loglike()]
        return (
            peer.filter().filtered_state if work == "filter" else peer.smooth().smoothed_state
        ).T

    return lambda: np.concatenate([answer(series) for series in values])


def dynamax_parameters(parameters):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm import inference

    moves, sensor, noise, error, mean, cov = map(jax.numpy.asarray, parameters)
    return inference.make_lgssm_params(mean, cov, moves, noise, sensor, error)


def with_dynamax(work, parameters, values):
    import jax
    from dynamax.linear_gaussian_ssm import inference

    model = dynamax_parameters(parameters)
    run = inference.lgssm_smoother if work == "smoother" else inference.lgssm_filter
    field = {"likelihood": "marginal_loglik", "filter": "filtered_means"}.get(
        work, "smoothed_means"
    )

    def answer(series):
        found = run(model, series)
        covs = found.smoothed_covariances if work == "smoother" else found.filtered_covariances
        return getattr(found, field), None if work == "likelihood" else covs.diagonal(0, 1, 2)

    compiled = jax.jit(jax.vmap(answer))
    given = jax.numpy.asarray(values)
    return lambda: np.asarray(jax.block_until_ready(compiled(given))[0])


def cases(work, options):
    for size, width in SIZES:
        parameters = matrices(size, width)
        model = pgm.StateSpace(*parameters)
        call = {"likelihood": model.log_likelihood, "filter": model.filter}.get(work, model.smooth)
        for (series, steps), holes in [(shape, share) for shape in SHAPES for share in (0, 0.1)]:
            case = f"state {size}, {series:,} × {steps:,}" + ", holes" * bool(holes)
            if not options.wants(case):
                continue
            values = readings(parameters, series, steps, holes)
            table = pd.DataFrame(values.reshape(-1, width))
            by = None
            if series > 1:
                table[by := "id"] = np.arange(series).repeat(steps)
            _, ours = clock(partial(call, table, by=by))
            some = values[: max(PEER_ROWS // steps, 1), :PEER_ROWS]
            peers = {"statsmodels": (with_statsmodels, some)}
            if not holes:
                peers["dynamax"] = with_dynamax, values if series > 1 else some
            times = {}
            for name, (prepare, own) in peers.items():
                theirs, seconds = clock(prepare(work, parameters, own))
                times[name] = seconds * values.size / own.size
                mine = call(table[: own.size // width], by=by)
                mine = np.ravel(mine if work == "likelihood" else mine["mean"])
                if not np.allclose(mine, np.ravel(theirs), rtol=1e-6, atol=1e-5):
                    raise AssertionError(f"{case}: {name} gives another answer")
            fastest = min(times, key=times.get)
            yield Result(case, ours, fastest, times[fastest])


for each in ("likelihood", "filter", "smoother"):
    row(f"kalman-{each}", f"Kalman {each}", mean=4, worst=1.5)(partial(cases, each))


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def em_with_dynamax(start, values, goal):
    """Return the seconds that dynamax, once compiled, takes to reach `goal` or to give up."""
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
    return time.perf_counter() - began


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
            values = readings(matrices(size, width), 1, steps, 0)
            start = (0.5 * np.eye(size), *matrices(size, width, seed=1)[1:])
            fitted, ours = timed(partial(pgm.fit, pgm.StateSpace(*start), values[0]))
            goal = fitted.training.log_likelihood - 1e-5 * steps
            yield Result(case, ours, "dynamax", em_with_dynamax(start, values, goal))
