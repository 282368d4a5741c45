"""`StateSpace` as users write it, save it, draw it and misuse it; and forecasts by HMMs."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pgm
from pgm import StateSpace
from pgm.cli import main
from tests.pickles.test_pickles import modules_named
from tests.test_immutable import spoil

STATE = ["place", "speed"]
MOVES = pd.DataFrame([[1, 1], [0, 1]], STATE, STATE)
SENSOR = pd.DataFrame([[1, 0], [0.5, 2]], ["gps", "wheel"], STATE)
NOISE = pd.DataFrame([[1, 0.2], [0.2, 0.5]], STATE, STATE)
CART = StateSpace(MOVES, SENSOR, NOISE, np.diag([4, 1]))
LOG = pd.DataFrame({"gps": [0.3, None, 4.4], "wheel": [1.0, 2.1, None]})
LEVEL = StateSpace(1, 1, 1, 4, 0, 100)


def test_labels_decide_and_not_positions():
    back = STATE[::-1]
    shuffled = StateSpace(MOVES[back], SENSOR[back], NOISE.loc[back, back], np.diag([4, 1]))
    assert shuffled == CART
    plain = StateSpace(MOVES.to_numpy(), SENSOR.to_numpy(), NOISE.to_numpy(), np.diag([4, 1]))
    found = CART.smooth(LOG[["wheel", "gps"]])
    assert_allclose(found, plain.smooth(LOG.to_numpy()))
    assert list(found["mean"]) == STATE
    pd.testing.assert_frame_equal(CART.sensor, SENSOR, check_names=False, check_dtype=False)
    assert (CART.initial_mean, CART.initial_cov, LEVEL.initial_cov) == (None, None, 100)
    assert (CART.n_parameters, LEVEL.n_parameters) == (14, 6)


def test_numbers_are_readings_of_a_vector_with_one_entry():
    matrices = StateSpace([[1]], [[1]], [[1]], [[4]], [0], [[100]])
    readings = [1.0, None, 3.0]
    for form in (readings, pd.Series(readings), np.array(readings, float)):
        assert_allclose(matrices.smooth(form), LEVEL.smooth(readings))
    assert_allclose(matrices.stream().update(1.0), LEVEL.filter([1.0]).iloc[0])


def test_columns_that_name_entries_of_both_vectors_are_readings():
    model = StateSpace(np.eye(2), np.eye(2), np.eye(2), np.eye(2), [0, 0], np.eye(2))
    values = np.random.default_rng(0).normal(size=(20, 2))
    options = {"max_iter": 1, "tol": 0}
    assert pgm.fit(model, pd.DataFrame(values), **options) == pgm.fit(model, values, **options)
    general = pgm.DynamicBayesNet(model.nodes[2:], model.nodes[:2])
    with pytest.raises(pgm.EvidenceError, match="both X and Y"):
        general.filter(pd.DataFrame(values))
    found = general.filter({"Y": list(pd.DataFrame(values).to_numpy())}, "X")
    assert_allclose(found, model.filter(values))


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (([1, 1], 1, 1, 1), "square matrix"),
        ((np.eye(2), [1, 0], 1, 1), "transition_cov must be 2 by 2"),
        ((np.eye(2), [1, 0, 0], np.eye(2), 1), "sensor must be 1 by 2"),
        ((1, 1, -1, 1), "transition_cov is a variance"),
        ((1, 1, 1, 1, 5), "initial_mean needs initial_cov"),
        (("1", 1, 1, 1), "transition must be a number"),
        ((np.eye(2), [1, 0], [[1, 2], [2, 1]], 1), "semi-definite"),
        ((MOVES, SENSOR.set_axis(["a", "b"], axis=1), NOISE, np.eye(2)), "sensor has the labels"),
    ],
)
def test_bad_arguments_are_named(arguments, phrase):
    with pytest.raises(pgm.ModelError, match=phrase):
        StateSpace(*arguments)


def test_bad_requests_are_named():
    with pytest.raises(pgm.PGMError, match="initial_cov="):
        CART.sample(3)
    for quantiles in (95, [0.5, 1], "0.5", [np.nan]):
        with pytest.raises(pgm.EvidenceError, match="between 0 and 1"):
            LEVEL.predict([1.0], quantiles=quantiles)
    with pytest.raises(pgm.ModelError, match="DynamicBayesNet"):
        LEVEL.replace(pgm.Gaussian("Y", 3, 1, coefficients={"X": 1}))
    with pytest.raises(pgm.ModelError, match="same entries"):
        LEVEL.replace(pgm.Gaussian("X[0]", [0, 0], cov=np.eye(2)))


def test_an_explosion_is_refused(either_way):
    with pytest.raises(pgm.EvidenceError, match="floating point"):
        StateSpace(10, 1, 1, 1).predict([1.0], steps=400)


@pytest.mark.parametrize("model", [CART, LEVEL], ids=["flat vectors", "numbers"])
def test_saving_and_pickling(model, tmp_path):
    pgm.save(model, tmp_path / "model.json")
    spoil(loaded := pgm.load(tmp_path / "model.json"))
    assert (loaded.nodes, loaded.variables) == (model.nodes, model.variables)
    assert pgm.load(tmp_path / "model.json") == pickle.loads(pickle.dumps(model)) == model
    stream = model.stream()
    stream.update(None)
    assert modules_named(pickle.dumps(stream)) == {"pgm.pickles"}


def test_filtered_pictures_show_the_numbers():
    assert "0.96 ± 1.96" in LEVEL.draw(given=[1.0, None], show="filtered").pipe("svg").decode()
    assert "speed" in CART.draw(given=LOG, show="filtered").pipe("svg").decode()


def test_the_command_line_smooths_and_fits(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pgm.save(CART, "cart.json")
    LOG.to_csv("log.csv", index=False)
    assert main(["query", "cart.json", "X", "--data", "log.csv"]) == 0
    heading, first, *_ = capsys.readouterr().out.splitlines()
    assert heading.split()[:2] == ["row", "mean[place]"]
    assert_allclose(list(map(float, first.split()[1:])), CART.smooth(LOG).iloc[0], rtol=1e-5)
    pgm.save(LEVEL, "level.json")
    LEVEL.sample(40, seed=0)[["Y"]].to_csv("level.csv", index=False)
    fixed = ["--fixed", "transition", "sensor", "initial_cov"]
    assert main(["fit", "level.json", "level.csv", *fixed, "-o", "out.json", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["converged"]
    assert pgm.load("out.json").transition == 1


@pytest.mark.parametrize("kind", ["normal", "poisson"])
def test_an_hmm_forecasts_its_sensor(kind, either_way):
    if kind == "normal":
        sensor, parts = pgm.Gaussian("Y", [1, 8], [1, 3]), stats.norm([1, 8], [1, 3])
    else:
        sensor, parts = pgm.Poisson("Y", [1, 8]), stats.poisson([1, 8])
    hmm = pgm.HMM([[0.9, 0.1], [0.2, 0.8]], sensor)
    weights = hmm.predict([1, 9], steps=3).to_numpy()
    found = hmm.predict([1, 9], "Y", steps=3, quantiles=[0.1, 0.9])
    mean = weights @ parts.mean()
    assert_allclose(found["mean"], mean)
    assert_allclose(found["std"] ** 2, weights @ (parts.var() + parts.mean() ** 2) - mean**2)
    for share in (0.1, 0.9):
        cut = found[[share]].to_numpy()
        assert ((weights * parts.cdf(cut + 1e-9)).sum(axis=1) >= share).all()
        assert ((weights * parts.cdf(cut - 1e-9)).sum(axis=1) < share).all()
    filtered = hmm.filter([1, 9, None], "Y")
    assert_allclose(filtered, [[1, 0], [9, 0], found.iloc[0, :2]])
    stream = hmm.stream("Y")
    assert_allclose([stream.update(each) for each in (1, 9, None)], filtered)
    assert_allclose(hmm.particle_filter([1, 9, None], "Y", seed=0), filtered, atol=0.1)
    with pytest.raises(pgm.EvidenceError, match="numeric variable"):
        hmm.predict([1, 9], quantiles=0.5)


def test_known_actions_may_switch_a_number():
    push = pgm.Gaussian("X", {"go": 1, "stay": 0}, 1, "Do[t-1]", coefficients={"X[t-1]": 1})
    rest = [push, pgm.Gaussian("Y", 0, 1, coefficients={"X": 1})]
    first = [pgm.Gaussian("X", 0, 1)]
    deciding = pgm.DynamicBayesNet(first, [pgm.Decision("Do", ["go", "stay"]), *rest])
    chance = pgm.DynamicBayesNet(first, [pgm.CPT("Do", {"go": 0.5, "stay": 0.5}), *rest])
    rows = {"Do": ["go", "stay", "go"], "Y": [0.1, 1.4, 0.7]}
    assert_allclose(deciding.smooth(rows, "X"), chance.smooth(rows, "X"))
    assert deciding.log_likelihood(rows) == pytest.approx(chance.log_likelihood(rows) + np.log(8))


def test_a_count_has_a_posterior_under_known_actions():
    moves = [[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.3, 0.7]]]
    rest = [pgm.CPT("S", moves, ["Do[t-1]", "S[t-1]"]), pgm.Poisson("N", [1, 5], "S")]
    first = [pgm.CPT("S", [0.5, 0.5])]
    deciding = pgm.DynamicBayesNet(first, [pgm.Decision("Do", ["go", "stay"]), *rest])
    chance = pgm.DynamicBayesNet(first, [pgm.CPT("Do", {"go": 0.5, "stay": 0.5}), *rest])
    rows = {"Do": ["go", "stay", "go"], "N": [1, None, 4]}
    assert_allclose(deciding.smooth(rows, "N"), chance.smooth(rows, "N"))


def test_a_stream_takes_the_rows_that_filter_takes():
    entries = ["gps", "wheel"]
    named = pd.DataFrame(np.eye(2), entries, entries)
    reading = pgm.Gaussian("Y", pd.Series(0, entries), cov=np.eye(2), coefficients={"X": [1, 2]})
    network = pgm.DynamicBayesNet(initial=[], transition=[pgm.Gaussian("X", 0, 1), reading])
    rows = [{"wheel": 2, "gps": 1}, {"gps": None, "wheel": 3}, {"gps": 4}]
    for model in pgm.StateSpace(named, named, np.eye(2), np.eye(2)), network:
        for form in dict, pd.Series:
            stream = model.stream("X")
            found = [stream.update(form(row)) for row in rows[:2]] + [stream.update(rows[2])]
            assert np.allclose(found, model.filter(rows, "X"))
        with pytest.raises(pgm.EvidenceError, match="no variable 'clock'"):
            stream.update({"gps": 1, "clock": 2})
        with pytest.raises(pgm.EvidenceError, match="names Y twice"):
            stream.update({"gps": 1, "Y": [1, 2]})


@pytest.mark.parametrize("count", [1, 70])
def test_a_spread_whose_square_overflows_is_not_taken_for_flat(count, either_way):
    last = pgm.StateSpace(10, 1, 0, 1, 1, 1).predict([[None, None]] * count, steps=199).iloc[-1]
    assert last.tolist() == pytest.approx([1e200, 1e200])


def test_a_draw_that_overflows_is_refused():
    with pytest.raises(pgm.EvidenceError, match="grow past"):
        pgm.StateSpace(10, 1, 1, 1, 1, 1).sample(400, seed=0)
