"""Readings that some hidden states make certain, against the unrolled network."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import CPT, Gaussian
from pgm.inference.kalman import masses
from tests.state_space.models import unrolled_evidence
from tests.state_space.test_against_unrolled import assert_same

STEPS = 4


def rain(initial=(0.5, 0.5)):
    """A dry day has no rain at all, and is never followed by another."""
    return pgm.HMM([[0, 1], [0.4, 0.6]], Gaussian("Y", [0, 1], [0, 1]), initial=list(initial))


def random_case(seed):
    """Return a model with many zeros, and readings that its chain often cannot make certain."""
    rng = np.random.default_rng(seed)

    def table(*shape):
        cells = rng.random(shape) * (rng.random(shape) < 0.6)
        cells[..., -1] += 0.3
        cells[..., 0, 0] *= len(shape) < 2
        return cells / cells.sum(axis=-1, keepdims=True)

    slopes = {"Y[t-1]": [0, 0.5, -0.4]} if seed % 2 else {}
    initial = [CPT("S", [0.3, 0.3, 0.4]), Gaussian("Z[0]", 0, 1)]
    transition = [
        CPT("S", table(2, 3, 3), ["Kind", "S[t-1]"]),
        CPT("Sign", table(3, 2), "S"),
        Gaussian("Y", [0, 0, 1], [0, seed % 3, 2], "S", coefficients=slopes),
        Gaussian("Z", 0, rng.integers(2, size=(3, 2)) * [1, 0] + [0, 1], ["S[t-1]", "Sign"]),
    ]
    initial += [Gaussian("Y[0]", 0, [0, 1, 2], "S")] * bool(slopes)
    model = pgm.DynamicBayesNet(initial, transition, [CPT("Kind", [0.4, 0.6])])
    rows = [{"Y": 0.0, "Z": rng.choice([0, 0, 1.5])} for _ in range(STEPS)]
    rows[rng.integers(STEPS)]["Y"] = 0.7
    rows[rng.integers(STEPS)]["Sign"] = 1
    del rows[2]["Z"]
    return model, rows


@pytest.fixture
def used(monkeypatch):
    """The steps that were taken by levels."""
    steps = []
    advance = masses._advance
    monkeypatch.setattr(masses, "_advance", lambda *step: steps.append(step) or advance(*step))
    return steps


def test_a_state_that_cannot_be_leaves_the_density_of_another(used):
    density = np.exp(-0.5) / np.sqrt(2 * np.pi)
    assert rain().log_likelihood([0.0, 1.0, 0.0]) == pytest.approx(
        np.log(0.5 * 0.4 / np.sqrt(2 * np.pi))
    )
    assert not used
    assert rain((0, 1)).log_likelihood([0.0]) == pytest.approx(np.log(density))
    assert rain().log_likelihood([0.0, 0.0]) == pytest.approx(np.log(0.7 * density))
    assert_allclose(rain().filter([0.0, 0.0])[0], [1, 2 / 7])
    assert_allclose(rain().smooth([0.0, 0.0])[0], [5 / 7, 2 / 7])
    assert rain().most_likely([0.0] * 5).states.tolist() == [0, 1, 0, 1, 0]
    known = pd.DataFrame({"X": [None, 1], "Y": [1.0, 0.0]})
    assert_allclose(rain().smooth(known, clamp=True)[1], [1, 1])


def test_evidence_that_is_impossible_still_is():
    stuck = pgm.HMM(np.eye(2), Gaussian("Y", [0, 1], [0, 0]), initial=[0.5, 0.5])
    totals = stuck.log_likelihood([[0.0, 0.0], [0.0, 1.0, 0.0]])
    assert totals.tolist() == [np.log(0.5), -np.inf]
    with pytest.raises(pgm.ImpossibleEvidenceError, match="step 1 of sequence 1"):
        stuck.smooth([[0.0, 0.0], [0.0, 1.0, 0.0]])


def test_one_more_mass_outweighs_any_number_of_densities():
    sensor = Gaussian("Y", [[0, 40], [0, 0]], parents="X", cov=[np.diag([0, 1]), np.eye(2)])
    model = pgm.HMM(np.eye(2), sensor, initial=[0.5, 0.5])
    values = np.tile([np.nan, 0], (300, 1))
    values[[-3, -1], 0] = 0, 1
    stream = model.stream()
    for found in (model.filter(values)[0], [stream.update(each)[0] for each in values]):
        assert list(found)[-4:] == [0, 1, 1, 0]


@pytest.mark.parametrize("seed", range(6))
def test_each_call_equals_the_unrolled_network(seed, used):
    model, rows = random_case(seed)
    net = model.unroll(STEPS)
    given = unrolled_evidence(model, rows)
    assert model.log_likelihood(rows) == pytest.approx(net.log_probability(given))
    assert bool(used) == bool(seed % 3)
    names = ["Kind", "S", "Sign", "Z"]
    filtered = model.filter(rows, names)
    smoothed = model.smooth(rows, names)
    for step, name in enumerate(["S", "Kind", "Z", "Sign"]):
        assert_same(filtered[name].iloc[step], model, name, step, rows[: step + 1])
        assert_same(smoothed[name].iloc[step], model, name, step, rows)
    assert_same(model.predict(rows, "Y").iloc[0], model, "Y", STEPS, rows)

    path = ["Kind", *[f"S[{step}]" for step in range(STEPS)]]
    joint = net.query(path, given)
    best = model.most_likely(rows, ["Kind", "S"])
    assert joint[best.states["Kind"][0], *best.states["S"]] == pytest.approx(joint.max())
    assert best.log_probability == pytest.approx(np.log(joint.max()) + net.log_probability(given))

    for lag in (0, 2):
        stream = model.stream(names, lag)
        for step, row in enumerate(rows):
            stream = pickle.loads(pickle.dumps(stream))
            for name, found in (stream.update(row) or {}).items():
                assert_allclose(found, model.smooth(rows[: step + 1], name).iloc[step - lag])


def test_messages_are_refused_where_no_one_table_holds_them():
    assert rain().messages([0.0, 1.0]).forward.iloc[0].tolist() == [0.5, 0]
    with pytest.raises(pgm.EvidenceError, match=r"std=0.*smooth"):
        rain().messages([0.0, 0.0])


def test_draws_have_the_posterior():
    draws = rain().sample(2, [0.0, 0.0], seed=0, sequences=500)["X"].astype(int).to_numpy()
    assert (draws[::2] != draws[1::2]).all()
    assert draws[1::2].mean() == pytest.approx(5 / 7, abs=0.06)


def test_an_update_of_em_counts_the_paths_on_the_most_masses(used):
    model = rain()
    series = [[0.0, 0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 0.5]]
    pairs = np.zeros((2, 2))
    wet = []
    for values in series:
        net = model.unroll(len(values))
        given = {f"Y[{step}]": value for step, value in enumerate(values)}
        wet += [net.query(f"X[{step}]", given)[1] for step in range(len(values))]
        for step in range(1, len(values)):
            pairs += net.query([f"X[{step - 1}]", f"X[{step}]"], given).to_numpy().reshape(2, 2)
    fitted = pgm.fit(model, series, max_iter=1, tol=0)
    assert used
    assert fitted.training.log_likelihoods[0] == pytest.approx(model.log_likelihood(series).sum())
    assert_allclose(fitted.transition, pairs / pairs.sum(axis=1, keepdims=True))
    assert fitted.sensor.mean[1] == pytest.approx(np.average(np.hstack(series), weights=wet))
