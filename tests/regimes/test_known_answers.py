"""The published switching regressions, and mixtures that were worked apart from this code."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import CPT, HMM, Gaussian
from pgm.inference.hmm.regimes import Regimes

pytestmark = pytest.mark.usefixtures("either_way")
FLAT = -np.log(2 * np.pi) / 2
"""What a reading with a flat prior adds to a likelihood that the sources take as given it."""


def series(corpus, name):
    folder = corpus / "continuous" / "series"
    answers = json.loads((folder / f"{name}.answers.json").read_text())
    return pd.read_csv(folder / f"{name}.csv"), answers


def switching(transition, sensor, lags):
    start = pgm.MarkovChain(transition).stationary().to_numpy()
    firsts = [Gaussian(f"{sensor.name}[{step}]", 0, np.inf) for step in range(lags)]
    regime = CPT("S", transition, parents="S[t-1]")
    return pgm.DynamicBayesNet([CPT("S", start), *firsts], [regime, sensor])


def test_the_federal_funds_rate_has_statas_likelihood(corpus):
    data, answers = series(corpus, "fedfunds")
    known = answers["model"]
    slopes = {"rate[t-1]": known["ar"]}
    rate = Gaussian("rate", known["intercept"], known["variance"] ** 0.5, "S", coefficients=slopes)
    model = switching(known["transition"], rate, 1)
    assert isinstance(model._method, Regimes)
    assert model.log_likelihood(data) - FLAT == pytest.approx(answers["loglik"], abs=1e-9)
    assert model.log_likelihood(data) - FLAT == pytest.approx(-264.71069, abs=5e-6)
    assert_allclose(model.filter(data, "S")[1][1:], answers["filtered"], rtol=1e-9)
    assert_allclose(model.smooth(data, "S")[1][1:], answers["smoothed"], rtol=1e-9)


def test_the_federal_funds_rate_is_fitted_as_by_stata(corpus):
    data, answers = series(corpus, "fedfunds")
    known = answers["model"]
    hmm = HMM.from_data(data, 2, lags=1, covariance="tied")
    order = np.argsort(hmm.sensor.coefficients["rate[t-1]"].to_numpy())
    # Stata starts from the stationary distribution, and here the start is fitted.
    assert_allclose(hmm.sensor.coefficients["rate[t-1]"][order], known["ar"], atol=0.005)
    assert_allclose(hmm.sensor.mean[order], known["intercept"], atol=0.03)
    assert_allclose(hmm.sensor.cov, known["variance"], atol=0.005)
    given_first = hmm.log_likelihood(data) - hmm.log_likelihood(data[:1])
    assert answers["loglik"] < given_first < answers["loglik"] + 1


def test_hamiltons_business_cycle_has_the_published_figures(corpus):
    data, answers = series(corpus, "gnp")
    known = answers["model"]
    levels = np.array(known["mean"])[np.indices([2] * 5)]
    intercepts = levels[0] - np.tensordot(known["ar"], levels[1:], 1)
    regimes = ["S", *[f"S[t-{lag}]" for lag in range(1, 5)]]
    slopes = {f"growth[t-{lag}]": each for lag, each in enumerate(known["ar"], 1)}
    growth = Gaussian("growth", intercepts, known["variance"] ** 0.5, regimes, coefficients=slopes)
    model = switching(known["transition"], growth, 4)
    assert model.log_likelihood(data) - 4 * FLAT == pytest.approx(answers["loglik"], abs=1e-9)
    assert model.log_likelihood(data) - 4 * FLAT == pytest.approx(-181.26339, abs=5e-6)
    for call, key in [(model.filter, "filtered"), (model.smooth, "smoothed")]:
        assert_allclose(call(data, "S")[1][4:], answers[key], rtol=1e-9)
        assert_allclose(call(data, "S")[1][4:], answers["published"][key], atol=1e-5)


def test_the_geyser_under_a_mixture_in_each_state(corpus):
    data, answers = series(corpus, "geyser")
    known, after = answers["model"], answers["after_one_em_step"]
    sensor = Gaussian("Y", known["means"], parents=["X", "Y component"], cov=known["covariances"])
    nodes = [sensor, CPT("Y component", known["weights"], "X")]
    hmm = HMM(known["transition"], nodes, known["initial"])
    readings = data.to_numpy()
    assert hmm.log_likelihood(readings) == pytest.approx(answers["loglik"], abs=1e-9)
    assert_allclose(hmm.filter(readings)[1], answers["filtered"], rtol=1e-9)
    assert_allclose(hmm.smooth(readings)[1], answers["smoothed"], rtol=1e-9)
    assert hmm.most_likely(readings).states.tolist() == answers["viterbi"]
    stepped = pgm.fit(hmm, readings, max_iter=1, tol=0)
    assert_allclose(stepped.transition, after["transition"], rtol=1e-9)
    assert_allclose(stepped.cpt("Y component"), after["weights"], rtol=1e-9)
    assert_allclose(stepped.sensor.mean, np.vstack(after["means"]), rtol=1e-9)
    assert_allclose(np.stack(stepped.sensor.cov), np.vstack(after["covariances"]), rtol=1e-9)


def test_one_state_is_the_best_mixture_for_old_faithful(corpus):
    data, _ = series(corpus, "faithful")
    hmm = HMM.from_data(data, 1, "gaussian", components=2)
    assert hmm.log_likelihood(data) == pytest.approx(-1130.2639602, abs=1e-4)
    assert list(hmm.sensor.mean.columns) == list(data.columns)


def mixture(means, stds):
    sensor = Gaussian("Y", [means], [stds], ["X", "Y component"])
    return HMM([[1.0]], [sensor, CPT("Y component", [[0.5, 0.5]], "X")])


def test_a_step_of_em_takes_squares_about_the_new_means():
    hmm = pgm.fit(mixture([-1, 3], [1, 1]), [0, 1, 3, 4], max_iter=1, tol=0)
    assert_allclose(hmm.cpt("Y component"), [[0.370588821086, 0.629411178914]], rtol=1e-11)
    assert_allclose(hmm.sensor.mean, [0.337996317335, 2.97856537353], rtol=1e-11)
    assert_allclose(hmm.sensor.cov, [0.225161912711, 1.25542456847], rtol=1e-11)


@pytest.mark.parametrize("unit", [1e-60, 1e-6, 1e60])
def test_a_collapsing_component_stops_at_a_floor_that_follows_the_units(unit):
    start = mixture([0, 3 * unit], [0.01 * unit, 2 * unit])
    hmm = pgm.fit(start, unit * np.array([0.0, 0, 0, 1, 3, 4]))
    assert hmm.training.floored["Y"] == ((0, 0),)
    assert hmm.sensor.std.min() / unit == pytest.approx(12**-0.5)
