import pickle
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import CPT, EvidenceError

RAIN = CPT("Rain", {True: 0.7, False: 0.3}, parents="Rain[t-1]")
UMBRELLA = CPT("Umbrella", {True: 0.9, False: 0.2}, parents="Rain")
WORLD = pgm.DynamicBayesNet([CPT("Rain", 0.5)], [RAIN, UMBRELLA])
HMM = pgm.HMM({True: 0.7, False: 0.3}, UMBRELLA, name="Rain")
CHAIN = pgm.MarkovChain({"a": {"a": 0.5, "b": 0.5}, "b": {"a": 0.1, "b": 0.9}})


@pytest.mark.parametrize("model", [WORLD, HMM])
def test_cells_are_named_as_in_the_unrolled_network(model):
    cells = {"Umbrella[0]": True, "Rain[2]": False}
    expected = model.unroll(3).query("Rain[1]", cells)
    assert_allclose(model.smooth(cells, "Rain").loc[1], expected, rtol=1e-12)


def test_a_chain_takes_cells_by_step():
    draws = CHAIN.sample(4, given={2: "a"}, seed=0, sequences=50)
    assert set(draws["X"][2::4]) == {"a"}


@pytest.mark.parametrize(
    ("evidence", "advice"),
    [
        ({"Umbrella": True}, r"Umbrella\[0\]"),
        ({"Umbrella[0]": True, 0: False}, "twice"),
        (np.ones((2, 2), bool), r"shape \(2, 2\).*by="),
        ({True, False}, "not a set"),
        (pd.DataFrame({"Rain": [True], "seen": [True]}), "No column names"),
    ],
)
def test_evidence_of_no_known_form_shows_the_repair(evidence, advice):
    with pytest.raises(EvidenceError, match=advice):
        HMM.filter(evidence)


def test_a_count_in_the_place_of_a_variable():
    with pytest.raises(EvidenceError, match="steps="):
        HMM.predict([True], 2)


def test_a_claim_needs_numbered_steps():
    with pytest.raises(EvidenceError, match=r"as a number, as in Rain\[2\]"):
        WORLD.check("Rain[t-1] ⊥ Rain[t+1] | Rain[t]")


@pytest.mark.parametrize("clamp", [None, True])
def test_a_stream_treats_the_hidden_state_as_filter_does(clamp):
    rows, stream = HMM.sample(5, seed=1), HMM.stream(clamp=clamp)
    streamed = [stream.update(row) for _, row in rows.iterrows()]
    assert_allclose(streamed, HMM.filter(rows, clamp=clamp), rtol=1e-12)


def test_a_partly_seen_static_variable_is_in_the_best_sequence():
    model = pgm.DynamicBayesNet([CPT("Rain", 0.5)], [RAIN, UMBRELLA], [CPT("Coast", 0.3)])
    best = model.most_likely([{"Umbrella": True}, {"Coast": True}])
    assert best.states.to_dict("list") == {"Coast": [True, True], "Rain": [True, True]}


def test_only_an_hmm_gives_its_best_sequence_as_a_series():
    assert HMM.most_likely([True]).states.tolist() == [True]
    assert CHAIN.most_likely(["b", None]).states.to_dict("list") == {"X": ["b", "b"]}


@pytest.mark.parametrize("model", [WORLD, HMM])
def test_predicting_for_no_sequence(model):
    assert model.predict(pd.DataFrame({"id": [], "Umbrella": []}), "Rain", by="id").empty


def test_prediction_keeps_no_earlier_belief(monkeypatch):
    model = pgm.DynamicBayesNet([CPT("Rain", 0.5)], [RAIN, UMBRELLA], [CPT("Coast", 0.3)])
    asked = []
    monkeypatch.setattr(
        "pgm.inference.interface.algorithm.require_cells", lambda n, _: asked.append(n)
    )
    found = model.predict([{"Umbrella": True}] * 50, "Rain", steps=3)
    assert_allclose(found, HMM.predict([True] * 50, steps=3), rtol=1e-12)
    assert asked == [6]


def test_sets_in_a_path_and_its_condition_meet():
    assert CHAIN.probability(["a", "b"], given=[{"a", "b"}]) == pytest.approx(0.25, rel=1e-12)


@pytest.mark.parametrize("given", [None, [], [None]])
def test_a_numeric_sensor_is_drawn_with_nothing_given(given):
    model = pgm.HMM([[0.9, 0.1], [0.2, 0.8]], pgm.Poisson("N", [5, 20]))
    assert (model.sample(10, given, seed=0)["N"] >= 0).all()


@pytest.mark.parametrize("model", [WORLD, HMM])
def test_a_pickled_stream_goes_on(model):
    stream = model.stream("Rain", lag=1)
    for seen in (True, False):
        stream.update({"Umbrella": seen})
    assert pickle.loads(pickle.dumps(stream)).update().equals(stream.update())


@pytest.mark.parametrize("clamp", ["False", "no", 0.5, ["Rain"]])
def test_clamp_is_a_flag(clamp):
    for call in (lambda: HMM.smooth([True], clamp=clamp), lambda: HMM.stream(clamp=clamp)):
        with pytest.raises(EvidenceError, match="True or False"):
            call()


def test_a_stream_takes_any_mapping_and_a_bare_likelihood():
    assert (
        HMM.stream().update(MappingProxyType({"Umbrella": True})).equals(HMM.stream().update(True))
    )
    soft = pgm.Likelihood({True: 0.8, False: 0.2})
    assert_allclose(HMM.stream().update(soft), HMM.filter([soft]).iloc[0], rtol=1e-12)


def test_a_start_that_the_data_never_had_names_the_initial_distribution():
    days = ["sun", "rain", "sun", "sun", "rain", "rain", "sun"]
    chain = pgm.MarkovChain.from_data(days)
    for call in (lambda: chain.predict(["rain"]), lambda: chain.stream().update("rain")):
        with pytest.raises(pgm.ImpossibleEvidenceError, match=r"initial distribution, X\[0\]"):
            call()
    refitted = pgm.fit(chain, days, pseudocount={"X[0]": 1})
    replaced = chain.replace(CPT("X[0]", {"sun": 0.5, "rain": 0.5}))
    for model in (refitted, replaced):
        assert model.predict(["rain"]).loc[1, "sun"] == pytest.approx(2 / 3, rel=1e-12)


def test_the_advice_to_forget_can_be_followed():
    nodes = [pgm.Decision("Act", ["a", "b"], observes="Rain"), pgm.Utility("U", [1, 0], "Act")]
    model = pgm.DynamicBayesNet([CPT("Rain", 0.5)], [RAIN, *nodes])
    assert model.unroll(30, memory=False).solve().expected_utility == pytest.approx(30)


@pytest.mark.parametrize(
    ("sensor", "options"),
    [
        (UMBRELLA, {"sensor_states": [False, True]}),
        (pgm.Gaussian("Y", [0, 1], 1), {"sensor_states": ["low", "high"]}),
        ([UMBRELLA, pgm.Gaussian("Y", [0, 1], 1)], {"sensor_name": "Z"}),
    ],
)
def test_labels_that_an_hmm_cannot_use_are_refused(sensor, options):
    with pytest.raises(pgm.ModelError, match="sensor_states="):
        pgm.HMM({True: 0.7, False: 0.3}, sensor, **options)
