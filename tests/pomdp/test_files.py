"""Cassandra's format, JSON and the command line."""

import json
import re

import numpy as np
import pytest

import pgm
from pgm import gallery
from pgm.cli import main
from pgm.formats import cassandra
from pgm.formats.source import Source
from tests.pomdp.test_model import gamble
from tests.pomdp.witness import model_of, random_tables

HEAD = "discount: 0.5\nvalues: reward\nstates: a b c\nactions: go R\nobservations: 2\n"
BODY = "T: * identity\nO: * uniform\nR: * : * : * : * 1\n"
EVERY_FORM = """# Each form of statement.
actions: go R   discount : 0.5
values: cost states: a b c
observations: 2
start include: a c
T: * : * : * 0.0
T: go
0.5 0.5 0
0 1 0
.25 .25 5e-1
T: R uniform
T:R:b reset
T: R : 2
0 0 1
T: go : b : * 0  # Later lines replace earlier ones.
T: go : b : a 1
O: * : * : 0 1
O: go : c uniform
O: R
0.25 0.75 0.5 0.5 1 0
R: * : * : * : * 2
R: go : c : c
4 8
R: R : a
1 1  -3 -3  0 9
R: * : b : a : * +7
"""
NO_KEYWORD = re.sub(r"(?<=[ :])R\b", "rest", EVERY_FORM)


def read(text):
    return cassandra.read(Source(text.encode()))


def test_every_form_of_statement():
    model = read(EVERY_FORM)
    assert (model.states, model.actions, model.observations) == (tuple("abc"), ("go", "R"), (0, 1))
    assert model.initial.tolist() == [0.5, 0, 0.5]
    assert model.sensor["go"].to_numpy().tolist() == [[1, 0], [1, 0], [0.5, 0.5]]
    assert model.sensor["R"].to_numpy().tolist() == [[0.25, 0.75], [0.5, 0.5], [1, 0]]
    found = {" ".join(row[:3]): row[3:5] for row in model.mdp.table.itertuples(index=False)}
    assert found == {
        "a go a": (0.5, -2),
        "a go b": (0.5, -2),
        "b go a": (1, -7),
        "c go a": (0.25, -2),
        "c go b": (0.25, -2),
        "c go c": (0.5, -6),
        "a R a": (1 / 3, -1),
        "a R b": (1 / 3, 3),
        "a R c": (1 / 3, 0),
        "b R a": (0.5, -7),
        "b R c": (0.5, -2),
        "c R c": (1, -2),
    }
    assert read("\ufeff" + EVERY_FORM.replace("\n", "\r\n").replace(" ", "\t")) == model


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: a b", [1, 1, 0]),
        ("start:\n0.25 0\n0.75", [1, 0, 3]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: 0.3333 0.3333 0.3333", [1, 1, 1]),
        ("start include: 0 c", [1, 0, 1]),
        ("start exclude : 1", [1, 0, 1]),
    ],
)
def test_every_form_of_start(start, expected):
    found = read(f"{HEAD}{start}\n{BODY}").initial
    assert np.allclose(found, np.divide(expected, sum(expected)), rtol=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + BODY + "T: go : d : a 1", "line 9: 'd' is not one of the states"),
        (HEAD + BODY + "T: go : 3 : a 1", "line 9: '3' is not one"),
        (HEAD + BODY + "T: go : a : b 0.5", "line 9: .*T: go : a sum to 1.5"),
        (HEAD + BODY + "O: R : c\n1.5 -0.5", "line 9: O: R : c has a negative"),
        (HEAD + BODY + "O: R : c\n1", "line 9: O: needs 2 numbers, not 1"),
        (HEAD + BODY + "O: R : c 0,5 0,5", "line 9: .*with a point"),
        (HEAD + BODY + "O: R identity", "line 9: .*square"),
        (HEAD + BODY + "R: go : a : a : 0 nan", "line 9: .*'nan', which is not a number"),
        (HEAD + BODY + "R: go : a : a : 0 1e999", "line 9: .*not a number"),
        (HEAD + BODY + "R: go 1", "line 9: Write R: action : state"),
        (HEAD + BODY + "Q: go 1", "line 9: No statement starts with 'Q'"),
        (HEAD + BODY + "T go : a : a 1", "line 9: .*starts with T: and its colon"),
        (HEAD + BODY + "states: 3", "line 9: states: is given twice"),
        (HEAD + "start: 0.5 0.5 0.5\n" + BODY, "line 6: start: sums to 1.5"),
        (HEAD + "start exclude: a b c\n" + BODY, "line 6: .*no state"),
        (HEAD + BODY.replace("T: *", "T: go"), "No line gives the probabilities of T: R : a"),
        (HEAD.replace("0.5", "2") + BODY, "line 1: The discount"),
        (HEAD.replace("reward", "costs") + BODY, "line 2: values: is reward or cost"),
        (HEAD.replace("a b c", "a b a") + BODY, "line 3: .*more than once"),
        (HEAD.replace("a b c", "1 2 3") + BODY, "line 3: .*cannot be a name"),
        (HEAD.replace("a b c", "a, b, c") + BODY, "line 3: .*cannot be a name"),
        (HEAD.replace("observations: 2", "") + BODY, "line 7: observations: must come before"),
        (HEAD.replace("discount: 0.5", "") + BODY, "no discount:"),
        (HEAD.replace("a b c", "9999999999") + BODY, "line 3: .*limit"),
        (HEAD.replace("a b c", "99999") + BODY.replace("identity", "uniform"), "limit"),
        ("", "no discount:"),
    ],
)
def test_a_broken_file_gets_its_line_and_cause(text, message):
    with pytest.raises(pgm.FormatError, match=message):
        read(text)


@pytest.mark.parametrize("suffix", [".pomdp", ".POMDP.gz", ".json"])
@pytest.mark.parametrize(
    "build",
    [
        gallery.tiger,
        lambda: read(NO_KEYWORD),
        lambda: model_of(random_tables(0, scale=1e-9), 1),
    ],
)
def test_round_trips(build, suffix, tmp_path):
    pgm.save(build(), tmp_path / f"model{suffix}")
    assert pgm.load(tmp_path / f"model{suffix}") == build()


def test_episodes_that_end_keep_their_value(tmp_path):
    pgm.save(gamble(), tmp_path / "model.json")
    assert pgm.load(tmp_path / "model.json") == gamble()
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    pgm.save(gamble(), tmp_path / "model.pomdp")
    found = pgm.load(tmp_path / "model.pomdp").solve(1e-6)
    assert found.lower == pytest.approx(gamble().solve(1e-6).lower, abs=1e-6)


def test_what_the_format_cannot_hold(tmp_path):
    with pytest.raises(pgm.FormatError, match=r"cannot be a name.*\.json"):
        pgm.save(pgm.POMDP(gallery.grid_world(), np.eye(11)), tmp_path / "grid.pomdp")
    with pytest.raises(pgm.FormatError, match="holds a POMDP"):
        pgm.save(gallery.grid_world(), tmp_path / "grid.pomdp")
    for suffix in (".bif", ".xml", ".net", ".xdsl", ".uai"):
        with pytest.raises(pgm.FormatError, match=r"\.json"):
            pgm.save(gallery.tiger(), tmp_path / f"tiger{suffix}")


def test_the_command_line(tmp_path, capsys):
    path = str(tmp_path / "tiger.pomdp")
    pgm.save(gallery.tiger(), path)

    def facts(*words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    found = facts("solve", path)
    assert (round(found["lower"], 4), found["action"]) == (19.3714, "listen")
    assert found["converged"]
    assert round(facts("solve", path, "--discount", "0.75")["lower"], 4) == 1.9334
    assert round(facts("solve", path, "--horizon", "3")["upper"], 4) == 2.3098
    assert not facts("solve", path, "--timeout", "1e-9")["converged"]
    assert facts("info", path)["observations"] == ["roar-left", "roar-right"]
    assert "listen" in facts("draw", path, "--show", "policy")["dot"]
    assert main(["check", path, "State[0] ⊥ State[2] | State[1], Action[1]"]) == 0
    assert main(["query", path, "State"]) == 2
    pgm.save(gallery.tiger().mdp, tmp_path / "doors.json")
    assert main(["solve", str(tmp_path / "doors.json"), "--timeout", "1"]) == 2
