"""A study's graph in files, in pictures and on the command line."""

import json
import re

import pytest

import pgm
from pgm import DAG
from pgm.cli import main
from tests.graph.witness import random_model

TEXT = """dag { X [exposure,pos="0,1"] Y [outcome,pos="2,1"] Z [adjusted,label="Age, y"] U [latent]
    S [selected] U -> {Z Y} Z -> X -> M -> Y I -> X S -> I Z <-> W }"""
STUDY = DAG(TEXT)
MARKS = ("variables", "exposures", "outcomes", "adjusted", "selected", "positions", "labels")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.dagitty").write_text(TEXT)

    def command(*words):
        status = main(words)
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return command


@pytest.mark.parametrize("name", ["a.json", "a.dagitty", "a.dag", "a.dagitty.gz"])
def test_files_keep_everything(tmp_path, name):
    pgm.save(STUDY, tmp_path / name)
    found = pgm.load(tmp_path / name)
    assert found == STUDY
    assert all(getattr(found, mark) == getattr(STUDY, mark) for mark in MARKS)


def test_a_dag_file_may_hold_any_text(tmp_path):
    for text in (
        "\ufeffWet grass -> Mud\r\n",
        "[Wet grass][Mud|Wet grass]",
        'dag{"Wet grass"->Mud}',
    ):
        (tmp_path / "a.dag").write_text(text, encoding="utf-8")
        assert pgm.load(tmp_path / "a.dag").edges == [("Wet grass", "Mud")]


@pytest.mark.parametrize("model", [DAG([(1, 2)]), DAG([("a\nb", "c")]), pgm.gallery.sprinkler()])
def test_what_dagitty_cannot_hold_is_refused(tmp_path, model):
    with pytest.raises(pgm.FormatError, match=r"\.json"):
        pgm.save(model, tmp_path / "a.dagitty")


def test_bidirected_arcs_are_never_dropped_in_silence():
    dag = DAG("A -> B <-> C")
    rows = random_model(dag, 0).sample(2000, seed=0)[list(dag.variables)]
    for call in (pgm.fit, pgm.score):
        with pytest.raises(pgm.ModelError, match="B <- U -> C"):
            call(dag, rows)
    with pytest.raises(pgm.ModelError, match="Only directed"):
        pgm.learn_structure(rows, required=dag)
    assert pgm.check_data(dag, rows)["claim"].tolist() == ["A ⊥ C"]


def arcs_of(drawn):
    """Return the attributes of each arc, by its ends and whether it is bidirected."""
    arcs = re.findall(r"^\t(\w+) -> (\w+)(.*)$", drawn.draw().source, re.MULTILINE)
    return {(tail, head, "dir=both" in rest): rest for tail, head, rest in arcs}


def test_pictures_show_hidden_causes_roles_and_positions():
    source = STUDY.draw().source
    assert re.search(r"\tU \[.*dashed", source)
    assert all(part in source for part in ("exposure", "outcome", "adjusted", "selected", "Age, y"))
    assert "dashed" in arcs_of(STUDY)["Z", "W", True]
    placed = DAG('dag { X [pos="0,0"] Y [pos="2,1"] X -> Y }').draw().source
    x, y = (re.search(rf'\t{v} \[.*pos="(.*?),(.*?)"', placed).groups() for v in "XY")
    assert (float(x[0]) < float(y[0]), float(x[1]) > float(y[1])) == (True, True)


def test_causal_and_biasing_paths_differ():
    arcs = arcs_of(DAG("X -> Y <-> X; Y -> D").check_adjustment("X", "Y"))
    keys = [("X", "Y", False), ("X", "Y", True), ("Y", "D", False)]
    assert len({re.search(r'\bcolor="(.*?)"', arcs[key])[1] for key in keys}) == 3


def test_the_hedge_and_the_class_draw():
    arcs = arcs_of(DAG("Z -> X -> Y <-> X").identify("Y", "X"))
    assert ["penwidth" in arcs[key] for key in sorted(arcs)] == [True, True, False]
    arcs = arcs_of(DAG("A -> B -> C <- D").equivalence_class())
    assert [key[:2] for key, rest in arcs.items() if "dir=none" in rest] == [("A", "B")]


def test_check_with_an_adjustment_set(run):
    assert run("check", "study.dagitty", "--adjust", "--quiet") == (0, "")
    status, text = run("check", "study.dagitty", "I _|_ Z", "-q", "--adjust", "Z,M")
    assert (status, text.splitlines()[0], text.splitlines()[-1]) == (
        1,
        "FALSE  adjust for Z, M",
        "1 of 2 hold.",
    )
    facts = json.loads(run("check", "study.dagitty", "--json", "--adjust", "W")[1])
    assert facts["adjustment"]["path"] == ["X", "Z", "U", "Y"]
    assert run("check", "study.dagitty", "I _|_ Z", "--outcome", "Y")[0] == 2


def test_check_with_data(run):
    random_model(DAG("A -> B -> C"), 1).sample(3000, seed=0).to_csv("rows.csv", index=False)
    assert run("check", "A -> B -> C", "--data", "rows.csv", "--quiet") == (0, "")
    status, text = run("check", "A -> C; B -> C", "--data", "rows.csv")
    assert status == 1
    assert "A ⊥ B (adjusted p" in text


def test_adjust(run):
    assert run("adjust", "study.dagitty") == (0, "{Z}\n")
    chain = "X <- A <- B -> Y <- X"
    assert run("adjust", chain, "X", "Y", "--limit", "1") == (
        0,
        "{B}\nThere are more: raise --limit.\n",
    )
    assert json.loads(run("adjust", chain, "X", "Y", "--json")[1])["sets"] == [["B"], ["A"]]
    status, text = run("adjust", "study.dagitty", "--exclude", "Z")
    assert status == 1
    assert "X <- Z <- U -> Y cannot be blocked" in text
    assert text.endswith("Here {Z} counts as hidden, because of --exclude.\n")
    assert run("adjust", chain) == (
        2,
        "pgm: error: The graph marks no exposures. Name it with --exposure.\n",
    )


def test_identify(run):
    assert run("identify", "study.dagitty") == (0, "P(Y | do(X)) = Σ_{Z} P(Y | X, Z) P(Z)\n")
    assert "\\sum" in run("identify", "study.dagitty", "--latex")[1]
    status, text = run("identify", "X -> Y <-> X", "Y", "--do", "X", "--json")
    assert (status, json.loads(text)["hedge"]) == (1, ["X", "Y"])


def test_info_and_draw(run):
    assert "hidden: U\nbidirected: Z <-> W\nexposures: X" in run("info", "study.dagitty")[1]
    assert "Not valid" in run("draw", "study.dagitty", "--adjust", "M")[1]
