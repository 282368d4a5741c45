import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import pgm
from pgm import CPT, HMM, DynamicBayesNet, gallery
from tests import witness

WEEK = [True, True, False, True, True]


def near(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-300)


@pytest.mark.parametrize(
    "form", [list, tuple, np.array, pd.Series, iter, lambda x: pd.DataFrame({"Umbrella": x})]
)
def test_umbrella_world(form):
    world = gallery.umbrella_world()
    assert world.filter(form(WEEK))[True][:2].round(3).tolist() == [0.818, 0.883]
    assert world.smooth(form(WEEK))[True].round(4).tolist() == [
        0.8673,
        0.8204,
        0.3075,
        0.8204,
        0.8673,
    ]
    assert world.log_likelihood(form(WEEK)) == pytest.approx(-3.372502, abs=1e-6)
    best = world.most_likely(form(WEEK)).states
    assert (best.tolist(), best.dtype) == (WEEK, bool)


def test_the_hidden_column_is_ignored_unless_clamped():
    world, rows = gallery.umbrella_world(), pd.DataFrame({"Umbrella": WEEK, "Rain": False})
    assert world.smooth(rows).equals(world.smooth(WEEK))
    assert world.smooth(rows, clamp=True)[True].tolist() == [0] * 5
    with pytest.raises(pgm.EvidenceError, match="Umbrela"):
        world.smooth(rows.rename(columns={"Umbrella": "Umbrela"}))


def test_an_hmm_is_built_from_what_it_shows():
    world = gallery.umbrella_world()
    assert HMM(world.transition, world.sensor, world.initial, "Rain") == world
    assert pickle.loads(pickle.dumps(world)) == world
    assert type(world.replace(CPT("Rain[0]", 0.1))) is HMM
    with pytest.raises(pgm.ModelError, match="DynamicBayesNet"):
        world.replace(CPT("Umbrella", 0.5))


@pytest.mark.parametrize("call", ["filter", "smooth", "most_likely", "predict"])
def test_an_impossible_observation_is_named(call):
    cloth = HMM(
        {"whole": {"whole": 0.9, "torn": 0.1}, "torn": {"torn": 1}},
        np.eye(2),
        "whole",
        sensor_states=["dry", "damp"],
    )
    assert cloth.log_likelihood(["dry", "damp", "dry"]) == -math.inf
    with pytest.raises(pgm.ImpossibleEvidenceError, match=r"step 2 \(observation 3: Y = dry\)"):
        getattr(cloth, call)(["dry", "damp", "dry"])
    stream = cloth.stream()
    stream.update("dry"), stream.update("damp")
    with pytest.raises(pgm.ImpossibleEvidenceError, match="step 2"):
        stream.update("dry")
    assert stream.update("damp")["torn"] == 1


def pump():
    ok, full = ["ok", "weak"], ["full", "low"]
    tank = {("full", "ok"): 0.95, ("full", "weak"): 0.5, ("low", "ok"): 0.6, ("low", "weak"): 0.1}
    return DynamicBayesNet(
        [CPT("Pump", 0.7, states=ok), CPT("Tank", {"ok": 0.9, "weak": 0.2}, "Pump", full)],
        [
            CPT("Pump", {"ok": 0.9, "weak": 0.3}, "Pump[t-1]", ok),
            CPT("Tank", tank, ["Tank[t-1]", "Pump"], full),
            CPT("Gauge", {"full": 0.85, "low": 0.25}, "Tank", ["green", "red"]),
        ],
    )


def test_the_belief_passed_on_is_a_joint():
    model, gauges = pump(), pd.DataFrame({"Gauge": ["green", "red", "red"]})
    for call in (model.filter, model.smooth):
        assert call([{"Tank": "low"}, {}], "Tank").loc[1, "full"] == near(0.3177419355)
    assert math.exp(model.log_likelihood(gauges)) == near(0.06789273188)
    assert model.filter(gauges, "Pump").loc[2, "ok"] == near(0.4394862094)
    assert model.smooth(gauges, "Pump").loc[0, "ok"] == near(0.5646280031)
    assert model.predict(gauges, "Tank").loc[3, "full"] == near(0.4634501780)
    assert list(model.most_likely(gauges).states) == ["Pump", "Tank"]
    with pytest.raises(pgm.EvidenceError, match="tie all the steps"):
        model.most_likely(gauges, "Pump")
    with pytest.raises(pgm.ImpossibleEvidenceError, match="step 1"):
        model.smooth([{"Tank": "low"}, {"Tank": set()}, {}])


@pytest.mark.parametrize("hole", [None, math.nan])
def test_a_missing_observation_keeps_its_step(hole):
    sea = HMM(
        {"calm": 0.7, "rough": 0.1},
        {"calm": 0.9, "rough": 0.35},
        0.8,
        sensor_states=["quiet", "noisy"],
    )
    heard = ["quiet", hole, "noisy", "noisy"]
    assert sea.filter(heard)["calm"].tolist() == near(
        [0.9113924051, 0.6468354430, 0.1279278084, 0.03197573402]
    )
    assert sea.smooth(heard)["calm"].tolist() == near(
        [0.8617351688, 0.4127222646, 0.06132753491, 0.03197573402]
    )
    assert sea.predict(heard, steps=2).loc[5, "calm"] == near(0.1715112642)
    assert sea.log_likelihood(heard) == near(-1.7920389083)
    best = sea.most_likely(heard)
    assert (best.states.tolist(), best.log_probability) == (
        ["calm"] + ["rough"] * 3,
        near(-2.6047637348),
    )
    assert sea.filter([*heard, "quiet"]).iloc[:4].equals(sea.filter(heard))


@pytest.mark.parametrize("general", [False, True])
def test_an_outlier_does_not_wipe_out_a_state(general, either_way):
    model = HMM({"fresh": 0.9, "worn": 0}, pgm.Gaussian("Y", {"fresh": 0, "worn": 60}, 1), "fresh")
    if general:
        model = DynamicBayesNet(model.nodes[2:], model.nodes[:2], [CPT("Unrelated", 0.5)])
    rows, stream = pd.DataFrame({"Y": [0, 60, 0]}), model.stream("X")
    assert model.smooth(rows, "X")["fresh"].tolist() == near([1, 0.8901098901, 0.8901098901])
    assert model.filter(rows, "X").loc[2, "fresh"] == near(0.8901098901)
    assert [stream.update({"Y": y}) for y in rows["Y"]][-1]["fresh"] == near(0.8901098901)
    assert model.log_likelihood(rows) == near(-1802.8511262791)
    best = model.most_likely(rows, "X")
    assert (best.states.tolist(), best.log_probability) == (["fresh"] * 3, near(-1802.9675366309))


def test_robot_in_the_maze():
    sure = gallery.maze_robot(0).filter(["NSW", "NS"])
    assert sure.columns[sure.loc[0] > 0].tolist() == [(0, 0), (0, 11), (3, 0), (3, 7)]
    assert sure.columns[sure.loc[1] > 0].tolist() == [(0, 1)]
    robot = gallery.maze_robot(0.2)
    for before, chance, top, path in [
        ([], 0.0112840533, 0.361377, 0.0039945752),
        ([None], 0.0077743035, 0.271182, None),
    ]:
        readings = [*before, "NSW", "NS"]
        assert math.exp(robot.log_likelihood(readings)) == pytest.approx(chance, abs=1e-10)
        assert robot.filter(readings).iloc[-1].max() == pytest.approx(top, abs=1e-6)
        best = robot.most_likely(readings)
        assert best.states.tolist()[-2:] == [(0, 0), (0, 1)]
        assert path is None or math.exp(best.log_probability) == pytest.approx(path, abs=1e-10)


def test_ten_million_steps_filter_without_underflow():
    world, always = gallery.umbrella_world(), np.ones(10_000_000, bool)
    assert world.filter(always).iloc[-1, 0] == near(world.filter(always[:100]).iloc[-1, 0])
    rate = world.log_likelihood(always[:101]) - world.log_likelihood(always[:100])
    assert world.log_likelihood(always) == near(
        world.log_likelihood(always[:100]) + rate * (len(always) - 100)
    )


def test_a_million_states_stay_sparse():
    size = 1_000_000
    ring = sparse.csr_array((np.ones(size), (np.arange(size), (np.arange(size) + 1) % size)))
    model = HMM(ring, np.eye(2)[np.arange(size) % 2], initial=size - 2)
    assert model.most_likely([0, 1, 0]).states.tolist() == [size - 2, size - 1, 0]
    assert model.smooth([0, None, 0]).iloc[2, 0] == 1


def ring_of(count):
    rng, names = np.random.default_rng(0), [f"X{at}" for at in range(count)]
    nodes = [
        CPT(name, witness.random_rows(rng, (2, 2, 2)), [f"{name}[t-1]", f"{names[at - 1]}[t-1]"])
        for at, name in enumerate(names)
    ]
    return DynamicBayesNet([CPT(name, 0.5) for name in names], nodes)


def test_coupled_variables_never_form_their_matrix(limit_memory):
    limit_memory("20 MB")
    model, rows = ring_of(12), [{"X0": True, "X5": False}] * 3
    given = {
        f"{name}[{step}]": state for step, row in enumerate(rows) for name, state in row.items()
    }
    assert model.smooth(rows, "X3").loc[1].tolist() == near(
        model.unroll(3).query("X3[1]", given).tolist()
    )
    with pytest.raises(pgm.TooLargeError, match=r"'X\d+'.*particle_filter"):
        ring_of(60).filter(rows, "X3")
    assert ring_of(60).particle_filter(rows, "X3", 100, seed=0).shape == (3, 2)


@pytest.mark.parametrize("seed", range(8))
def test_particles_and_draws_follow_the_exact_beliefs(seed):
    rng = np.random.default_rng(seed)
    model = witness.random_dynamic_network(rng) if seed % 4 else witness.random_hmm(rng)
    name = witness.discrete_variables(model)[-1]
    whole = model.sample(5, seed=seed).drop(columns=name).astype(object)
    rows = whole.mask(rng.random(whole.shape) < 0.5)
    estimated = model.particle_filter(rows, name, particles=100_000, seed=seed)
    np.testing.assert_allclose(estimated, model.filter(rows, name), rtol=0, atol=0.03)
    for given in (rows, None):
        draws = model.sample(5, given, seed, sequences=4000)[name].tolist()[2::5]
        exact = model.smooth([{}] * 5 if given is None else rows, name).iloc[2]
        for state, chance in exact.items():
            assert stats.binomtest(draws.count(state), 4000, min(chance, 1)).pvalue > 1e-4


def test_claims_across_time():
    first, second = gallery.weather(), pgm.MarkovChain(np.full((2, 2, 2), 0.5), order=2)
    name = first.name
    assert first.check(f"{name}[1] ⊥ {name}[3], {name}[4] | {name}[2]")
    assert second.check("X[1] ⊥ X[3], X[4] | X[2]").path == ["X[1]", "X[3]"]
    assert not second.d_separated("X[0]", ["X[3]"], given="X[1]")
    with pytest.raises(pgm.EvidenceError, match="which step"):
        second.check("X ⊥ X[2]")


@pytest.mark.parametrize(
    ("initial", "parent", "message"),
    [
        ([], "X[t-1]", "Add a node named 'X' to initial="),
        (["X"], "X[t-2]", r"named 'X\[1\]'"),
        (["X"], "X", r'"X\[t-1\]"'),
        (["X"], "X[t+1]", "only a utility"),
        (["X", "Z"], "X[t-1]", "'Z' has no node in transition="),
    ],
)
def test_mistakes_in_the_template_show_the_repair(initial, parent, message):
    with pytest.raises(pgm.ModelError, match=message):
        DynamicBayesNet([CPT(name, 0.5) for name in initial], [CPT("X", np.eye(2), parent)])


def test_mistakes_in_the_evidence_show_the_repair():
    world = gallery.umbrella_world()
    assert world.filter(np.array(WEEK)[:, None]).equals(world.filter(WEEK))
    assert (world.filter([]).shape, world.log_likelihood([])) == ((0, 2), 0)
    with pytest.raises(pgm.EvidenceError, match="by="):
        world.filter(np.array([WEEK, WEEK]))
    assert world.filter([WEEK, WEEK]).loc[1].equals(world.filter(WEEK))
    with pytest.raises(pgm.EvidenceError, match="which variable"):
        pump().filter(["green"], "Pump")


def test_lambda_phage(corpus):
    folder = corpus / "datasets" / "dna"
    known = json.loads((folder / "lambda_phage.expected.json").read_text())["hmm_start"]
    genome = "".join((folder / "lambda_phage.fa").read_text().splitlines()[1:])
    model = HMM(known["transition"], known["emission"], known["start"], sensor_states=list("ACGT"))
    assert model.log_likelihood(genome) == near(known["log_likelihood"])
    assert model.most_likely(genome).log_probability == near(known["viterbi_log_probability"])
