"""EM for hidden numbers over time."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import StateSpace
from tests.state_space.models import random_evidence, random_model, table, unrolled_evidence

ARGUMENTS = ["transition", "sensor", "transition_cov", "sensor_cov", "initial_mean", "initial_cov"]
TRUTH = StateSpace(
    [[0.8, 0.3], [-0.2, 0.7]], [[1, 0], [0.5, 1], [0, 2]], np.eye(2), np.eye(3), [1, 0], np.eye(2)
)
ONCE = {"max_iter": 1, "tol": 0}


def readings(steps, series=1):
    drawn = TRUTH.sample(steps, seed=0, sequences=series)
    values = pd.DataFrame(drawn["Y"].tolist())
    values = values.mask(np.random.default_rng(0).random(values.shape) < 0.2)
    return values.assign(id=drawn["sequence"])


def test_one_update_is_least_squares_on_the_unrolled_posterior(either_way):
    values = readings(12).drop(columns="id").to_numpy()
    given = {f"Y[{step}]": row for step, row in enumerate(values)}
    net = TRUTH.unroll(12)

    def line(pairs):
        posteriors = [net.query(list(pair), given) for pair in pairs]
        sums = sum(np.asarray(each.cov) + np.outer(each.mean, each.mean) for each in posteriors)
        slopes = np.linalg.solve(sums[:2, :2], sums[:2, 2:]).T
        return slopes, (sums[2:, 2:] - slopes @ sums[:2, 2:]) / len(posteriors)

    moves, noise = line([(f"X[{step}]", f"X[{step + 1}]") for step in range(11)])
    sensor, error = line([(f"X[{step}]", f"Y[{step}]") for step in range(12)])
    first = net.query("X[0]", given)
    fitted = pgm.fit(TRUTH, values, **ONCE)
    for name, expected in zip(
        ARGUMENTS[:-1], [moves, sensor, noise, error, first.mean], strict=True
    ):
        assert_allclose(getattr(fitted, name), expected, atol=1e-9, err_msg=name)
    assert_allclose(np.diag(fitted.initial_cov), first.std**2)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_fixed_takes_the_names_of_the_arguments(name):
    fitted = pgm.fit(TRUTH, readings(10, 3), by="id", fixed=name, **ONCE)
    same = [each for each in ARGUMENTS if getattr(fitted, each).equals(getattr(TRUTH, each))]
    assert same == [name]


def test_a_misspelt_argument_is_named():
    with pytest.raises(pgm.ModelError, match="Did you mean 'sensor_cov'"):
        pgm.fit(TRUTH, readings(5), fixed="sensor_covs")


def test_the_niles_published_variances(corpus):
    folder = corpus / "continuous" / "series"
    best = json.loads((folder / "nile.answers.json").read_text())["mle"]
    volume = pd.read_csv(folder / "nile.csv")["volume"]
    fitted = pgm.fit(StateSpace(1, 1, 1, 1), volume, fixed=["transition", "sensor"], tol=1e-11)
    assert_allclose([fitted.sensor_cov, fitted.transition_cov], [best["R"], best["Q"]], rtol=1e-4)
    assert fitted.training.log_likelihood == pytest.approx(best["loglik"], abs=1e-8)
    assert fitted.initial_cov is None


@pytest.mark.parametrize("width", [1, 2])
def test_a_flat_prior_does_not_let_the_units_run_away(width, either_way):
    values = np.vstack(StateSpace(0.8, [1, 2], 1, np.eye(2), 0, 1).sample(200, seed=0)["Y"])
    start = StateSpace(0.5, np.ones((width, 1)), 3, np.eye(width))
    fitted = pgm.fit(start, values[:, :width], max_iter=60)
    assert fitted.training.converged
    assert (np.diff(fitted.training.log_likelihoods) >= 0).all()
    assert fitted.transition == pytest.approx(0.8, abs=0.1)
    assert (np.ravel(fitted.sensor)[0] == 1) == (width == 1)
    assert (fitted.transition_cov == pytest.approx(3)) == (width == 2)


def test_extrapolation_goes_further_than_plain_updates_in_any_units():
    values = StateSpace(1, 1, 0.05, 1, 0, 1).sample(300, seed=0)["Y"]
    fixed = ["transition", "sensor"]
    quick = pgm.fit(StateSpace(1, 1, 1, 1), values, fixed=fixed)
    updates = len(quick.training.log_likelihoods)
    plain = pgm.fit(StateSpace(1, 1, 1, 1), values, fixed=fixed, max_iter=2 * updates, tol=0)
    assert quick.training.log_likelihood > plain.training.log_likelihood + 1e-3
    small = pgm.fit(StateSpace(1, 1, 1e-12, 1e-12), 1e-6 * values + 1, fixed=fixed)
    assert small.transition_cov * 1e12 == pytest.approx(quick.transition_cov, rel=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_any_linear_net_gains_at_every_update(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    series = [random_evidence(model, 6, rng, holes=0.3) for _ in range(16)]
    long = pd.concat([table(model, rows).assign(id=at) for at, rows in enumerate(series)])
    fitted = pgm.fit(model, long, by="id", max_iter=3, tol=0)
    history = fitted.training.log_likelihoods
    assert (np.diff(history) > 0).all()
    net = fitted.unroll(6)
    total = sum(net.log_probability(unrolled_evidence(model, rows)) for rows in series)
    assert history[-1] == pytest.approx(total)


def test_partitions_and_weights_change_nothing():
    dask = pytest.importorskip("dask.dataframe")
    rows = readings(15, 4)
    options = {"by": "id", "max_iter": 2, "tol": 0}
    twice = pd.concat([rows, rows[rows["id"] == 0].assign(id=4)], ignore_index=True)
    expected = pgm.fit(TRUTH, twice, **options)
    parted = pgm.fit(TRUTH, dask.from_pandas(twice, npartitions=3), **options)
    weighted = pgm.fit(TRUTH, rows.assign(n=1 + (rows["id"] == 0)), weights="n", **options)
    for name in ARGUMENTS:
        assert_allclose(getattr(parted, name), getattr(expected, name), atol=1e-10)
        assert_allclose(getattr(weighted, name), getattr(expected, name), atol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_a_flat_prior_holds_the_size_of_a_singular_noise(seed):
    rng = np.random.default_rng(seed)
    shock = rng.normal(size=(2, 1))
    parts = [[0.9, 0.2], [-0.3, 0.5]], rng.normal(size=(3, 2)), shock @ shock.T, np.eye(3)
    readings = np.stack(StateSpace(*parts, [0, 0], np.eye(2)).sample(60, seed=seed)["Y"].to_numpy())
    with pytest.warns(pgm.ConvergenceWarning):
        fitted = pgm.fit(StateSpace(*parts), readings, max_iter=1, restarts=1)
    assert_allclose(fitted.transition_cov, shock @ shock.T, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_sensor_keeps_its_zeros(seed):
    sensor = [[-0.5, -0.5], [1, 0]]
    model = pgm.StateSpace(np.eye(2), sensor, np.zeros((2, 2)), np.diag([2, 0]), [1, 2], np.eye(2))
    data = model.sample(5, seed=seed, sequences=50)[["sequence", "Y"]]
    fixed = ["transition", "transition_cov"]
    fitted = pgm.fit(model, data, by="sequence", fixed=fixed, max_iter=4, tol=0)
    assert np.asarray(fitted.sensor)[1].tolist() == [1, 0]
    assert (np.diff(fitted.training.log_likelihoods) > -1e-9).all()


@pytest.mark.parametrize("unit", [1e9, 1e40])
def test_a_start_in_the_wrong_units_reaches_the_same_maximum(unit):
    readings = pgm.StateSpace(1, 1, 0.5, 4, 0, 1).sample(200, seed=0)["Y"]
    start = pgm.StateSpace(1, 1, 1, 1)
    near, far = (pgm.fit(start, readings * u, fixed=["transition", "sensor"]) for u in (1, unit))
    assert far.transition_cov / unit**2 == pytest.approx(near.transition_cov, rel=0.01)


def late_panel(blanks):
    """Three series, of which the second starts after `blanks`, with their rows interleaved."""
    series = [StateSpace(0.8, 1, 1, 0.25, 0, 1).sample(80, seed=at)["Y"] for at in range(3)]
    series[1] = pd.Series([np.nan] * blanks + series[1].tolist())
    parts = [pd.DataFrame({"Y": each, "id": at, "cases": at + 1}) for at, each in enumerate(series)]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


@pytest.mark.parametrize("partitions", [0, 2])
def test_blank_first_steps_do_not_bias_a_transition(partitions):
    start, late = StateSpace(0.5, 1, 1, 1), late_panel(100)
    if partitions:
        late = pytest.importorskip("dask.dataframe").from_pandas(late, npartitions=partitions)
    options = {"by": "id", "weights": "cases", "max_iter": 5, "tol": 0}
    found, clean = (pgm.fit(start, rows, **options) for rows in (late, late_panel(0)))
    for name in ARGUMENTS[:4]:
        assert_allclose(getattr(found, name), getattr(clean, name))
    assert found.transition == pytest.approx(0.8, abs=0.1)


def test_blank_first_steps_are_refused_where_leaving_them_out_would_move_a_prior():
    start = StateSpace(np.eye(2) / 2, [[1, 1]], np.eye(2), 1, [0, 5], np.diag([np.inf, 1]))
    late = late_panel(3).drop(columns="cases")
    with pytest.raises(pgm.EvidenceError, match="X has a flat prior, and a sequence starts"):
        pgm.fit(start, late, by="id", **ONCE)
    kept = pgm.fit(start, late, by="id", fixed="transition", **ONCE)
    assert_allclose(kept.training.log_likelihoods[0], start.log_likelihood(late, by="id").sum())


def test_inputs_before_the_first_reading_are_refused_under_a_flat_prior():
    model = pgm.DynamicBayesNet(
        initial=[pgm.Gaussian("Heat", 0, np.inf)],
        transition=[
            pgm.Gaussian("Power", 0, 1),
            pgm.Gaussian("Heat", 0, 1, coefficients={"Heat[t-1]": 0.5, "Power": 1}),
        ],
    )
    rows = pd.DataFrame({"Power": [1, 0, 2, 1, 3], "Heat": [None, 1, 3, 2, 5]})
    with pytest.raises(pgm.EvidenceError, match="Start each sequence at its first reading"):
        pgm.fit(model, rows)
    assert pgm.fit(model, rows.iloc[1:]).training.converged
