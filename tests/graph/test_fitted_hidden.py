"""A model that was fitted without one of its variables answers only for what is identified."""

import pickle

import pandas as pd
import pytest

import pgm
from pgm import DAG
from pgm.cli import main
from tests.graph.witness import random_model

BOW = DAG("U -> {X, Y}; X -> Y -> D")
FRONT_DOOR = DAG("U -> {X, Y}; X -> M -> Y")
DO = {"X": 1}


def rows_without_u(dag):
    rows = random_model(dag, 4, most=2).sample(500, seed=0)
    return rows.assign(U=pd.Categorical([None] * len(rows), [0, 1]))


@pytest.fixture(scope="module")
def bow():
    return pgm.fit(BOW, rows_without_u(BOW), restarts=1)


@pytest.mark.parametrize(
    "ask",
    [
        lambda net: net.query("Y", do=DO),
        lambda net: net.query("U", do=DO),
        lambda net: net.query("Y", do={"U": 0}),
        lambda net: net.query("Y", given={"U": 0}, do=DO),
        lambda net: net.query("Y", given={"D": pgm.Likelihood({0: 1, 1: 2})}, do=DO),
        lambda net: net.marginals(do=DO),
        lambda net: net.probability({"D": 1}, do=DO),
        lambda net: net.most_likely("Y", do=DO),
        lambda net: net.sample(3, do=DO),
        lambda net: net.estimate("Y", do=DO, samples=10),
        lambda net: net.trace("Y", do=DO),
        lambda net: net.counterfactual("Y", {"X": 0}, DO),
        lambda net: net.draw(show="beliefs", do=DO),
    ],
)
def test_every_call_refuses_and_the_advice_works(bow, ask):
    with pytest.raises(pgm.NotIdentifiedError, match=r"without ever seeing 'U'.*accept_tables"):
        ask(bow)
    ask(bow.accept_tables())


def test_what_is_identified_is_answered_whatever_the_seed(bow):
    assert bow.query("D", do={"Y": 1}).tolist() == pytest.approx(bow.cpt("D").loc[1].tolist())
    assert bow.query("D", given={"Y": 1}, do=DO).equals(
        bow.accept_tables().query("D", {"Y": 1}, DO)
    )
    rows = rows_without_u(FRONT_DOOR)
    expected = DAG(FRONT_DOOR, hidden="U").identify("Y", "X").evaluate(rows, DO).tolist()
    for seed in range(2):
        net = pgm.fit(FRONT_DOOR, rows, seed=seed, restarts=1)
        assert net.query("Y", do=DO).tolist() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("suffix", ["json", "bif", "net", "bifxml", "xdsl"])
def test_it_survives_files(bow, tmp_path, suffix):
    pgm.save(bow, tmp_path / f"a.{suffix}")
    with pytest.raises(pgm.NotIdentifiedError):
        pgm.load(tmp_path / f"a.{suffix}").query("Y", do=DO)
    if suffix != "json":
        assert pytest.importorskip("pyagrum").loadBN(str(tmp_path / f"a.{suffix}")).size() == 4


def test_it_survives_copies(bow):
    assert pickle.loads(pickle.dumps(bow)).hidden == ("U",)
    assert bow.replace(pgm.CPT("U", [0.5, 0.5])).hidden == ("U",)
    assert bow.accept_tables() == bow


def test_only_tables_that_were_learnt_blind_count(bow):
    truth = random_model(BOW, 4, most=2)
    rows = rows_without_u(BOW)
    assert pgm.fit(truth, rows.drop(columns=["U", "D"])).hidden == ("U",)
    assert pgm.fit(truth, rows, fixed=["U", "X", "Y"]).hidden == ()
    assert pgm.fit(bow, rows, fixed=["U", "X", "Y"]).hidden == ("U",)
    assert pgm.fit(bow, truth.sample(100, seed=0)).hidden == ()


def test_a_hidden_state_stays_hidden_when_unrolled(tmp_path):
    hmm = pgm.HMM.from_data(list("aaabbbaaabbbab"), 2, restarts=1)
    pgm.save(hmm, tmp_path / "a.json")
    for model in (hmm, pgm.load(tmp_path / "a.json")):
        assert (model.hidden, model.unroll(2).hidden) == (("X",), ("X[0]", "X[1]"))


def test_the_command_says_how_to_accept_the_tables(bow, tmp_path, capsys):
    pgm.save(bow, path := str(tmp_path / "a.json"))
    assert main(["query", path, "Y", "--do", "X=1"]) == 2
    assert "add --accept-tables" in capsys.readouterr().err
    assert main(["query", path, "Y", "--accept-tables", "--do", "X=1"]) == 0
