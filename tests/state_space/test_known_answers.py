"""Cases that were worked in exact arithmetic, and the Nile's published figures."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import StateSpace

pytestmark = pytest.mark.usefixtures("either_way")
LINE = [[1, 1], [0, 1]]


@pytest.mark.parametrize("variance", [1e18, 1e60, None])
def test_a_vague_prior_keeps_the_data(variance):
    last = StateSpace(1, 1, 0, 1, initial_cov=variance).filter([3, 5]).iloc[-1]
    assert_allclose([last["mean"], last["std"] ** 2], [4, 0.5], rtol=1e-14)


def test_a_vague_line_is_smoothed_to_least_squares():
    readings = [1, 3, 4, 8]
    vague = StateSpace(LINE, [1, 0], np.zeros((2, 2)), 1, [0, 0], 1e12 * np.eye(2))
    flat = StateSpace(LINE, [1, 0], np.zeros((2, 2)), 1)
    for model in (vague, flat):
        first = model.smooth(readings).iloc[0]
        assert_allclose(first["mean"], [0.7, 2.2], rtol=1e-10)
        assert_allclose(first["std"] ** 2, [0.7, 0.2], rtol=1e-10)
    assert vague.log_likelihood(readings) == pytest.approx(-33.7046413855, abs=1e-9)
    assert flat.log_likelihood(readings) == pytest.approx(-33.7046413855 + np.log(1e12), abs=1e-9)


def test_what_a_flat_prior_leaves_open_has_no_mean():
    first = StateSpace(LINE, [1, 0], np.eye(2), 1).filter([1, 3], quantiles=0.9).iloc[0]
    assert_allclose(first["mean"], [1, np.nan])
    assert_allclose(first["std"], [1, np.inf])
    assert_allclose(first[0.9], [2.2815515655446004, np.nan])


@pytest.mark.parametrize("unit", [1, 1e-6, 1e-100, 1e100])
def test_answers_follow_the_units(unit):
    model = StateSpace(1, 1, unit**2, unit**2, 0, unit**2)
    readings = unit * np.array([1, 2, 4, 3, 6])
    found = model.smooth(readings) / unit
    assert_allclose(found["mean"] * 89, [92, 187, 291, 330, 432], rtol=1e-13)
    assert_allclose(found["std"] ** 2 * 89, [34, 39, 40, 42, 55], rtol=1e-13)
    expected = -10.5581119745 - 5 * np.log(unit)
    assert model.log_likelihood(readings) == pytest.approx(expected, abs=1e-9)


def test_entries_in_units_far_apart_settle_on_their_own():
    """The large entry settles at once, and the small one never does."""
    readings = np.random.default_rng(0).normal(size=(400, 2))
    units = np.array([1e12, 1e-12])
    both = StateSpace(np.diag([0.1, 1]), np.eye(2), np.diag([1e24, 0]), np.diag(units**2))
    found = both.filter(readings * units)
    assert_allclose(found["std"][1], 1e-12 / np.sqrt(np.arange(1, 401)), rtol=1e-12)
    assert_allclose(found["mean"][1].iloc[-1], 1e-12 * readings[:, 1].mean(), rtol=1e-10)


def test_large_offsets_change_only_the_means():
    model = StateSpace(1, 1, 1, 1)
    readings = np.array([1.0, 2, 4, 3, 6])
    assert_allclose(model.smooth(readings + 1e9) - [1e9, 0], model.smooth(readings), atol=1e-6)
    assert model.log_likelihood(readings + 1e9) == pytest.approx(model.log_likelihood(readings))


def test_exact_readings_agree_or_are_impossible():
    twice = StateSpace(
        np.eye(2), [[1, 1], [2, 2]], np.zeros((2, 2)), np.zeros((2, 2)), [0, 0], np.diag([1, 4])
    )
    readings = [[5, 10], [5, None], [5, 10]]
    for found in (twice.filter(readings), twice.smooth(readings)):
        assert_allclose(found["mean"], [[1, 4]] * 3, rtol=1e-13)
        assert_allclose(found["std"] ** 2, 0.8, rtol=1e-13)
    assert twice.log_likelihood(readings) == pytest.approx(-2.5 - np.log(10 * np.pi) / 2)
    for wrong, step in ([[5, 11]], 0), ([[5, 10], [5.000001, None]], 1):
        assert twice.log_likelihood(wrong) == -np.inf
        for call in (twice.filter, twice.smooth, twice.predict, twice.most_likely):
            with pytest.raises(pgm.ImpossibleEvidenceError, match=f"step {step}"):
                call(wrong)


def test_a_mass_outweighs_a_density():
    sensor = pgm.Gaussian("D", {"dry": 0, "wet": 1}, {"dry": 0, "wet": 1})
    hmm = pgm.HMM([[0.9, 0.1], [0.9, 0.1]], sensor, [0.9, 0.1], states=["dry", "wet"])
    assert hmm.smooth([0, 0.001, None])["dry"].tolist() == pytest.approx([1, 0, 0.9])
    assert hmm.particle_filter([0, 0.001], particles=99)["dry"].tolist() == pytest.approx([1, 0])


def test_the_smoother_survives_a_singular_prediction():
    model = StateSpace(LINE, [1, 0], np.diag([1, 0]), 1, [0, 1], np.diag([1, 0]))
    found = model.smooth([0, 2, 1])
    assert_allclose(found["mean"] * 13, [[1, 13], [16, 13], [21, 13]], rtol=1e-13)
    assert_allclose(found["std"] ** 2 * 13, [[5, 0], [6, 0], [8, 0]], rtol=1e-13)
    assert model.log_likelihood([0, 2, 1]) == pytest.approx(-4.7315979707, abs=1e-9)


def test_part_of_a_reading_may_be_missing():
    model = StateSpace(1, [[1], [1]], 1, [[1, 0.5], [0.5, 2]], 0, 1)
    readings = [[None, 3], [1, None], [None, None], [2, 4]]
    filtered = model.filter(readings)
    assert_allclose(filtered["mean"], [1, 1, 1, 17 / 8], rtol=1e-13)
    assert_allclose(filtered["std"] ** 2, [2 / 3, 5 / 8, 13 / 8, 21 / 32], rtol=1e-13)
    smoothed = model.smooth(readings)
    assert_allclose(smoothed["mean"] * 56, [62, 71, 95, 119], rtol=1e-13)
    assert_allclose(smoothed["std"] ** 2 * 224, [108, 115, 195, 147], rtol=1e-13)
    assert model.log_likelihood(readings) == pytest.approx(-8.5098585496, abs=1e-9)


def test_covariances_do_not_decay():
    model = StateSpace([[1.1, 0.3], [-0.2, 1.1]], [1, 0], np.eye(2), 1, [0, 0], np.eye(2))
    variances = model.filter(np.ones(3000))["std"].iloc[[150, 200, -1]] ** 2
    assert_allclose(variances, [[0.7503110470807, 6.827122146884]] * 3, rtol=1e-12)


def test_two_readings_that_are_nearly_the_same():
    d = 2.0**-30
    sensor = [[1, 1], [1, 1 + d]]
    model = StateSpace(np.eye(2), sensor, np.eye(2), d * d * np.eye(2), [0, 0], np.eye(2))
    found = model.filter([[2, 2 + d]]).iloc[0]
    assert_allclose(found["mean"], [0.9999999998137, 1.000000000186], rtol=0, atol=5e-13)
    assert_allclose(found["std"] ** 2, [0.4000000002235, 0.399999999851], rtol=0, atol=5e-14)
    # Without the first reading there is no difference to take.
    found = model.smooth([[2, 2 + d], [None, 3]])
    assert_allclose(found["mean"].iloc[1] @ sensor[1], 3)
    net = model.unroll(2)
    given = {"Y[0]": [2, 2 + d], "Y[1]": [np.nan, 3]}
    assert_allclose(found["mean"].iloc[0], net.query("X[0]", given).mean, rtol=1e-12)
    total = model.log_likelihood([[2, 2 + d], [None, 3]])
    assert total == pytest.approx(15.636307270733885, rel=1e-14)  # Worked in fractions.


def test_the_nile(corpus):
    folder = corpus / "continuous" / "series"
    volume = pd.read_csv(folder / "nile.csv", index_col="year")["volume"]
    for case in json.loads((folder / "nile.answers.json").read_text())["cases"]:
        given = case["model"]
        prior = () if given["P0"] == "flat" else (given["m0"], given["P0"])
        model = StateSpace(given["A"], given["C"], given["Q"], given["R"], *prior)
        readings = np.array(volume, float)[:, None]
        for step, column in case["missing"]:
            readings[step, column] = np.nan
        assert model.log_likelihood(readings) == pytest.approx(case["loglik"], rel=1e-12)
        for name, call in ("filtered", model.filter), ("smoothed", model.smooth):
            found = call(readings).iloc[case["steps"]]
            assert_allclose(found["mean"], case[f"{name}_mean"], rtol=1e-11)
            assert_allclose(found["std"] ** 2, case[f"{name}_variance"], rtol=1e-11)
    level = StateSpace(1, 1, 1469.1, 15099).smooth(volume)
    assert level.loc[[1871, 1970], "mean"].tolist() == pytest.approx([1111.668319, 798.370293])


def test_the_switching_regression_of_the_federal_funds_rate(corpus):
    folder = corpus / "continuous" / "series"
    answers = json.loads((folder / "fedfunds.answers.json").read_text())
    given = answers["model"]
    rate = pd.read_csv(folder / "fedfunds.csv").iloc[:, -1].to_numpy()
    std = given["variance"] ** 0.5
    model = pgm.DynamicBayesNet(
        [
            pgm.CPT("S", pgm.MarkovChain(given["transition"]).stationary().to_dict()),
            pgm.Gaussian("Y", rate[0], 0),
        ],
        [
            pgm.CPT("S", given["transition"], "S[t-1]"),
            pgm.Gaussian("Y", given["intercept"], std, "S", coefficients={"Y[t-1]": given["ar"]}),
        ],
    )
    assert model.log_likelihood({"Y": rate}) == pytest.approx(answers["loglik"], abs=1e-8)
    assert_allclose(model.filter({"Y": rate}, "S")[1][1:], answers["filtered"], atol=1e-9)
