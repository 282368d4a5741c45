"""What decisions remember, in files for programs that know only the arcs that are drawn."""

import numpy as np
import pytest

import pgm
from pgm import CPT, Decision, Utility

SIDES = ["heads", "tails"]
both = pytest.mark.parametrize("suffix", ["net", "bifxml"])


def recall(memory=True):
    """The second call is worth 100 if it remembers the coin, and 50 if not."""
    nodes = [
        CPT("Coin", 0.5, states=SIDES),
        Decision("Look", ["on"], "Coin"),
        Decision("Call", SIDES, "Look"),
        Utility("Prize", 100 * np.eye(2), ["Coin", "Call"]),
    ]
    return pgm.DecisionNetwork(nodes, memory)


def unmarked(path):
    return "".join(line for line in path.read_text().splitlines(True) if "pgm_" not in line)


def worth(network):
    return network.solve().expected_utility


@both
@pytest.mark.parametrize(("memory", "drawn"), [(True, 100), (False, 50)])
def test_the_arcs_in_the_file_are_worth_what_the_model_is(tmp_path, suffix, memory, drawn):
    pgm.save(recall(memory), path := tmp_path / f"recall.{suffix}")
    assert pgm.load(path) == recall(memory)
    assert worth(pgm.load(path, memory=False)) == pytest.approx(drawn)
    assert worth(pgm.load(path, memory=True)) == pytest.approx(100)


@pytest.mark.parametrize(
    ("suffix", "after", "mark"),
    [
        ("net", "(100 40);", 'HR_Desc = "";'),
        ("net", "(100 40);", 'software = "aGrUM 3.3.1";'),
        ("bifxml", "unknown</NAME>", "<PROPERTY>software aGrUM</PROPERTY>"),
        ("bifxml", "Coin</NAME>", "<PROPERTY>fast = Coin{heads|tails}</PROPERTY>"),
    ],
)
def test_only_a_file_with_a_mark_loads_as_drawn(load, tmp_path, suffix, after, mark):
    pgm.save(recall(memory=False), path := tmp_path / f"recall.{suffix}")
    assert load(suffix, unmarked(path)) == recall()
    marked = unmarked(path).replace(after, after + mark)
    assert load(suffix, marked) == recall(memory=False)
    assert load(suffix, marked, memory=True) == recall()


def test_a_note_that_no_longer_fits_the_arcs_is_not_trusted(load, tmp_path):
    pgm.save(recall(), path := tmp_path / "recall.net")
    edited = path.read_text().replace("Call | Look Coin", "Call | Look")
    assert load("net", edited) == recall(memory=False)


@both
def test_an_order_that_matters_is_not_guessed(tmp_path, suffix):
    loose = recall().replace(Decision("Call", SIDES))
    with pytest.raises(pgm.FormatError, match="ambiguous"):
        pgm.save(loose, tmp_path / f"loose.{suffix}")


@pytest.mark.parametrize("suffix", ["json", "xdsl"])
def test_memory_can_be_overridden_in_any_format(tmp_path, suffix):
    pgm.save(recall(), path := tmp_path / f"recall.{suffix}")
    assert pgm.load(path, memory=False) == recall(memory=False)
    with pytest.raises(pgm.FormatError, match="True or False"):
        pgm.load(path, memory="no")
    pgm.save(pgm.BayesNet([CPT("A", 0.5)]), path)
    with pytest.raises(pgm.FormatError, match="is for a DecisionNetwork"):
        pgm.load(path, memory=False)


def pig_breeding():
    health, tests, acts = ["ill", "well"], ["positive", "negative"], ["treat", "leave"]
    moves = np.array([[[0.5, 0.5], [0.9, 0.1]], [[0.1, 0.9], [0.2, 0.8]]])
    nodes = [CPT("H1", 0.1, states=health), Utility("Price", {"ill": 300, "well": 1000}, "H4")]
    for month in 1, 2, 3:
        nodes += [
            CPT(f"T{month}", {"ill": 0.8, "well": 0.1}, f"H{month}", tests),
            Decision(f"D{month}", acts, f"T{month}"),
            Utility(f"C{month}", {"treat": -100, "leave": 0}, f"D{month}"),
            CPT(f"H{month + 1}", moves, [f"H{month}", f"D{month}"], health),
        ]
    return nodes


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("memory", "best"), [(True, 729.225), (False, 726.8121)])
def test_pig_breeding_through_pyagrum(tmp_path, memory, best):
    gum = pytest.importorskip("pyagrum")
    influence = getattr(gum, "influence_diagram", gum)
    pgm.save(pgm.DecisionNetwork(pig_breeding(), memory), ours := tmp_path / "ours.bifxml")
    diagram = influence.loadID(str(ours))
    diagram.saveBIFXML(str(theirs := tmp_path / "theirs.bifxml"))
    assert worth(pgm.load(theirs)) == pytest.approx(best)
    if memory:
        engine = influence.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        assert engine.MEU()["mean"] == pytest.approx(best)
