"""Structure search on tables with holes, and the strength of arcs by bootstrap."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, DAG, BayesNet, Gaussian
from pgm.learning import progress
from pgm.learning.structure.completions import Completions
from pgm.learning.structure.sample import read_sample
from tests.learning.witness import with_holes

FOLLOWS = {True: 0.85, False: 0.15}
GARDEN = BayesNet(
    [
        CPT("A", 0.5),
        CPT("B", 0.5),
        CPT.noisy_or("C", {"A": 0.7, "B": 0.7}, leak=0.05),
        CPT("D", FOLLOWS, "C"),
        CPT("E", FOLLOWS, "D"),
    ]
)
MIXED = BayesNet(
    [
        CPT("K", 0.4),
        Gaussian("X", 1000, 2),
        Gaussian("Y", {True: 0, False: 3}, {True: 1, False: 2}, "K", coefficients={"X": 1}),
        Gaussian("Z", 0, 1, coefficients={"Y": -0.5}),
    ]
)


def skeleton(dag):
    return set(map(frozenset, dag.edges))


@pytest.mark.parametrize("net", [GARDEN, MIXED], ids=["states", "mixed"])
def test_the_graph_is_found_when_no_row_is_complete(net):
    rows = net.sample(2500, seed=0)
    rows = rows.mask(np.arange(len(rows))[:, None] % rows.shape[1] == np.arange(rows.shape[1]))
    assert rows.dropna().empty
    assert pgm.learn_structure(rows).equivalent(net.dag)


def test_holes_that_depend_on_other_columns_invent_no_arc():
    rows = pd.DataFrame(np.random.default_rng(0).random((3000, 3)) < 0.5, columns=list("ABC"))
    rows["C"] = rows["C"].astype(object).mask((rows["A"] == rows["B"]) & (rows.index % 5 > 0))
    assert pgm.learn_structure(rows.dropna()).edges
    assert not pgm.learn_structure(rows).edges


def test_trees_constraints_weights_and_empty_columns():
    chain = BayesNet([CPT("C", 0.5), *GARDEN.nodes[3:]])
    rows = with_holes(chain.sample(1500, seed=0), 0.3)
    assert pgm.learn_structure(rows, "tree") == chain.dag
    assert pgm.learn_structure(rows, required="E -> D", forbidden="C -> D") == DAG("E -> D -> C")
    table = rows.value_counts(dropna=False).reset_index()
    table["U"] = pd.Categorical([None] * len(table), [0, 1])
    assert skeleton(pgm.learn_structure(table, weights="count", kind="bdeu")) == skeleton(chain.dag)


def test_holes_are_drawn_from_their_posterior():
    rows = MIXED.sample(3000, seed=1).astype({"K": object})
    rows.loc[0] = [None, 1001.0, np.nan, -502.0]
    filled = Completions(read_sample(rows), 1, np.random.default_rng(0))
    draws = []
    for _ in range(400):
        filled.redraw([set(), set(), {0, 1}, {2}])
        draws.append((filled.sample.codes[0, 0], filled.sample.numbers[2][0]))
    switches, values = np.transpose(draws)
    given = {"X": 1001.0, "Z": -502.0}
    assert switches.mean() == pytest.approx(MIXED.query("K", given)[False], abs=0.12)
    assert values.mean() == pytest.approx(MIXED.query("Y", given).mean, abs=0.4)
    assert values.std() == pytest.approx(MIXED.query("Y", given).std, rel=0.2)


def test_strength_is_the_share_of_resamples_with_the_edge():
    table = pd.DataFrame({"A": list("xxyy"), "B": list("uvuv"), "n": [30, 20, 20, 30]})
    rng = np.random.default_rng(0)
    counts = rng.multinomial(100, table["n"] / 100, 20_000).reshape(-1, 2, 2)
    expected = counts.sum(1, keepdims=True) * counts.sum(2, keepdims=True) / 100
    share = np.mean((counts * np.log(counts / expected)).sum((1, 2)) > np.log(100) / 2)
    rows = table.loc[table.index.repeat(table["n"]), ["A", "B"]]
    for found in (pgm.arc_strength(rows, 300), pgm.arc_strength(table, 300, weights="n")):
        assert found.index.tolist() == [("A", "B"), ("B", "A")]
        assert found["strength"].tolist() == pytest.approx([share] * 2, abs=0.08)
        assert found["direction"].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("net", [GARDEN, MIXED], ids=["states", "mixed"])
def test_true_arcs_are_strong_and_directed(net):
    found = pgm.arc_strength(net.sample(1500, seed=1), 10)
    assert found.loc[net.dag.edges].min(axis=None) >= 0.8
    assert (found["strength"] > 0.5).sum() == 2 * len(net.dag.edges)
    assert found["strength"].is_monotonic_decreasing


def test_knowledge_directs_an_arc():
    rows = GARDEN.sample(300, seed=0)[["D", "E"]]
    assert pgm.arc_strength(rows, 3, forbidden="D -> E").loc["E", "D"].tolist() == [1, 1]


def test_strength_depends_on_the_seed_and_not_on_the_threads(monkeypatch):
    rows = with_holes(GARDEN.sample(60, seed=0), 0.1)
    found = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setenv("PGM_THREADS", str(threads))
        found.append(pgm.arc_strength(rows, 4, seed))
    assert found[0].equals(found[1])
    assert not found[0].equals(found[2])


def test_a_long_bootstrap_shows_one_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    pgm.arc_strength(with_holes(GARDEN.sample(60, seed=0), 0.1), 2)
    assert "Resamples" in terminal.getvalue()
    assert "Changes" not in terminal.getvalue()
    assert "EM" not in terminal.getvalue()


@pytest.mark.parametrize(
    "options", [{"samples": 0}, {"method": "serch"}, {"weights": [0.5] * 9}, {"seed": "a"}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(pgm.PGMError):
        pgm.arc_strength(GARDEN.sample(9, seed=0), **options)


def test_arcs_are_drawn_as_wide_as_they_are_strong(tmp_path):
    dag = DAG("A -> B -> C")
    pairs = {("A", "B"): 1.0, ("C", "B"): 0.5, ("A", "Z"): 0.2}
    diagram = dag.draw(strength=pd.Series(pairs).to_frame("strength"))
    assert diagram.source == dag.draw(tmp_path / "a.tex", strength=pairs).source
    first, second = (line for line in diagram.source.splitlines() if "->" in line)
    assert "penwidth=3.2" in first
    assert "penwidth=1.1" in second
    assert "0.50" in second
    assert "line width=1.1pt" in (tmp_path / "a.tex").read_text()
    for wrong in ({("A", "B"): 1}, {**pairs, ("A", "B"): 7}, {"A": 1}, [0.5, 0.5]):
        with pytest.raises(pgm.ModelError, match="strength"):
            dag.draw(strength=wrong)
