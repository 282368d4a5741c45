"""What is saved comes back, here and in other programs; or else nothing is saved."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm import CPT
from tests.formats.samples import (
    GLIDE,
    NAMED,
    SKI,
    every_kind,
    random_nodes,
    sailing,
    ski,
    umbrella,
)
from tests.witness import random_markov_network, random_network

seeds = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.mark.parametrize("suffix", SKI)
def test_flat_tables_are_read_with_the_first_parent_slowest(load, suffix):
    net = load(suffix, SKI[suffix])
    wax, snow, glide = net.variables
    fast = {glide: net.states(glide)[0]}
    assert net.probability(
        fast, {wax: net.states(wax)[0], snow: net.states(snow)[1]}
    ) == pytest.approx(0.6)
    assert net.probability(fast) == pytest.approx(0.478)
    np.testing.assert_allclose(net.query(snow, fast), [0.4288702929, 0.4205020921, 0.1506276151])
    assert suffix == "uai" or net == ski()


@pytest.mark.parametrize("suffix", [*SKI, "json"])
def test_flat_tables_are_written_with_the_first_parent_slowest(tmp_path, suffix):
    pgm.save(ski(), path := tmp_path / f"ski.{suffix}")
    numbers = list(map(float, re.findall(r"0\.\d+", path.read_text())))
    assert numbers[-12:] == GLIDE
    assert suffix != "bif" or "(soft, dry) 0.6, 0.4;" in path.read_text()


@pytest.mark.parametrize("suffix", [*NAMED, "json", "BIF.GZ"])
@given(rng=seeds)
def test_random_networks_lose_no_digit_and_keep_their_order(saved_and_loaded, suffix, rng):
    nodes = random_nodes(rng, decisions=not suffix.lower().startswith("bif"))
    model = (pgm.BayesNet if all(n._is_chance for n in nodes) else pgm.DecisionNetwork)(nodes)
    try:
        again = saved_and_loaded(model, suffix)
    except pgm.FormatError:
        with pytest.raises(pgm.ModelError, match="ambiguous"):
            model.solve()
        return
    assert (again, again.variables) == (model, model.variables)


@given(rng=seeds)
def test_uai_keeps_the_order_of_variables_and_states(saved_and_loaded, rng):
    net = random_network(rng)
    again = saved_and_loaded(net, "uai")
    for number, node in enumerate(net.nodes):
        assert again.parents(number) == tuple(map(net.variables.index, node.parents))
        np.testing.assert_array_equal(again.node(number).values, node.values)
    field = random_markov_network(rng)
    for ours, theirs in zip(field.factors, saved_and_loaded(field, "uai").factors, strict=True):
        assert theirs.variables == tuple(map(field.variables.index, ours.variables))
        np.testing.assert_array_equal(theirs.values, ours.values)


def awkward():
    sizes = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    return pgm.BayesNet(
        [
            CPT("age band", {"(0, 18]": 0.25, "(18, 65]": 0.75}),
            CPT("Größe", sizes, "age band", ["a b", "a_b", "a,b"]),
            CPT("R&D", {"<5%": 0.4, 'say "hi"': 0.6}),
        ]
    )


@pytest.mark.parametrize("suffix", ["xml", "json"])
def test_awkward_names_survive(saved_and_loaded, suffix):
    assert saved_and_loaded(awkward(), suffix) == awkward()


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [("bif", 'BIF.*say "hi"'), ("net", "NET.*age band"), ("xdsl", "XDSL.*age band")],
)
def test_a_name_that_a_format_cannot_hold_leaves_the_old_file(write, tmp_path, suffix, cause):
    path = write(f"old.{suffix}", "old")
    with pytest.raises(pgm.FormatError, match=cause):
        pgm.save(awkward(), path)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


PIECES = [*"ab0 ,;|(){}[]\"'\\%#/*:=<>&\t\n\r\0\x85é温", "//", "table", "property", "data", "]]>"]


@pytest.mark.parametrize("suffix", [*NAMED, "json"])
def test_any_name_comes_back_or_is_refused(saved_and_loaded, suffix):
    rng, kept = np.random.default_rng(0), 0
    for _ in range(300):
        label = "".join(PIECES[at] for at in rng.integers(len(PIECES), size=rng.integers(4)))
        name, states = (label, ["y", "n"]) if label and rng.random() < 0.4 else ("P", [label, "n"])
        net = pgm.BayesNet(
            [CPT(name, 0.25, states=states), CPT("C", np.eye(2), name, states[::-1])]
        )
        try:
            again = saved_and_loaded(net, suffix)
        except pgm.FormatError as error:
            again = str(error)
        assert again == net or "cannot be saved as" in again, (name, states)
        kept += again == net
    assert kept > 100


@pytest.mark.parametrize("suffix", NAMED)
def test_other_states_load_as_text_and_still_meet_their_evidence(saved_and_loaded, suffix):
    net = pgm.BayesNet([CPT("A", 0.2), CPT("B", {True: 0.5, False: 0.25}, "A", [3, 0])])
    again = saved_and_loaded(net, suffix)
    assert (again.states("A"), again.states("B")) == (("True", "False"), ("3", "0"))
    assert again.probability({"B": 3}, {"A": False}) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("model", "suffix", "cause"),
    [
        (pgm.BayesNet([CPT("A", 0.5, states=[1, "1"])]), "xml", "two states of A would both be"),
        (pgm.BayesNet([pgm.Gaussian("G", 0, 1)]), "xdsl", "no Gaussian nodes, such as G"),
        (sailing(), "bif", "no Decision nodes, such as Sail"),
        (sailing(), "uai", "no Decision nodes"),
        (sailing(memory=False), "xdsl", "memory=False"),
        (sailing(allowed=["go"]), "xml", "actions that Sail allows"),
        (umbrella(), "bif", "unroll"),
        (pgm.DAG("A -> B"), "bif", r"DAG.*\.json"),
        (every_kind()["mdp"], "xdsl", "MDP"),
        (every_kind()["markov_network"], "net", "MarkovNetwork"),
        (pgm.BayesNet([CPT("\ud800", 0.5)]), "json", "not valid Unicode"),
        ([1], "json", "a list is not one"),
        (ski(), "biff", r"Did you mean '\.bif'"),
        ("ski.bif", "bif", "model comes first"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, model, suffix, cause):
    with pytest.raises(pgm.FormatError, match=cause):
        pgm.save(model, tmp_path / f"model.{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_packed_file_is_the_same_every_time(tmp_path):
    for name in "ski.bif", "ski.bif.gz":
        pgm.save(ski(), tmp_path / name)
    packed = (tmp_path / "ski.bif.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "ski.bif").read_bytes()
    assert packed[4:8] == bytes(4)


def networks_for_peers():
    rng = np.random.default_rng(3)
    return [ski(), *(pgm.BayesNet(random_nodes(rng, 7, fewest_states=2)) for _ in range(3))]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_pyagrum_reads_our_files_to_the_same_answers(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    for net in networks_for_peers():
        pgm.save(net, path := tmp_path / f"net.{suffix}")
        last = net.variables[-1]
        evidence = {last: net.query(last).idxmax()}
        engine = gum.LazyPropagation(gum.loadBN(str(path)))
        engine.setEvidence(evidence)
        for name, ours in net.marginals(given=evidence).items():
            np.testing.assert_allclose(engine.posterior(name).toarray(), ours, atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pyagrum_solves_our_influence_diagram(tmp_path):
    gum = pytest.importorskip("pyagrum")
    influence = getattr(gum, "influence_diagram", gum)
    pgm.save(sailing(), path := tmp_path / "sailing.bifxml")
    engine = influence.ShaferShenoyLIMIDInference(influence.loadID(str(path)))
    engine.makeInference()
    assert engine.MEU()["mean"] == pytest.approx(7.85)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["bif", "xml", "xdsl"])
def test_pgmpy_reads_our_files_to_the_same_tables(tmp_path, suffix):
    readers = pytest.importorskip("pgmpy.readwrite")
    reader = {"bif": readers.BIFReader, "xml": readers.XMLBIFReader, "xdsl": readers.XDSLReader}
    for net in networks_for_peers()[:2]:
        pgm.save(net, path := tmp_path / f"net.{suffix}")
        model = reader[suffix](str(path)).get_model()
        for node in net.nodes:
            cpd = model.get_cpds(node.name)
            assert (cpd.variables, cpd.state_names[node.name]) == (
                [node.name, *node.parents],
                list(node.states),
            )
            np.testing.assert_allclose(cpd.get_values().T, node.values, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
def test_we_read_pyagrums_files_to_the_same_answers(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    for net in networks_for_peers():
        pgm.save(net, ours := tmp_path / "ours.bifxml")
        gum.saveBN(gum.loadBN(str(ours)), str(theirs := tmp_path / f"theirs.{suffix}"))
        everything = list(net.variables)
        found = pgm.load(theirs).query(everything)
        np.testing.assert_allclose(found, net.query(everything), atol=1e-5)


def test_xdsl_has_only_smiles_identifiers_and_gives_the_names_back(tmp_path):
    clash = pgm.BayesNet([CPT("R[0]", [0.5, 0.5], states=["<5", ">5"]), CPT("R_0", {"x5": 1})])
    for net in umbrella(("0", "very wet")), umbrella().unroll(2), clash:
        pgm.save(net, path := tmp_path / "net.xdsl")
        for word in re.findall(r' id="([^"]*)"', path.read_text()):
            assert re.fullmatch(r"[A-Za-z]\w*", word)
        assert pgm.load(path) == net


@pytest.mark.parametrize("state", ["very low", "(0, 18]", "table", "a//b"])
def test_bif_quotes_all_names_or_none(tmp_path, state):
    net = pgm.BayesNet([CPT("A", 0.5, states=[state, "b"]), CPT("C", np.eye(2), "A", ["y", "n"])])
    pgm.save(net, path := tmp_path / "net.bif")
    bare = set(re.findall("[A-Za-z]+", re.sub('"[^"]*"', "", path.read_text())))
    assert bare == {"network", "variable", "type", "discrete", "probability", "table"}
    assert pgm.load(path) == net


def test_a_keyword_of_net_is_no_name(tmp_path):
    with pytest.raises(pgm.FormatError, match=r"'node'.*keyword.*\.xml"):
        pgm.save(pgm.BayesNet([CPT("node", 0.5)]), tmp_path / "net.net")


def test_a_read_only_file_is_not_replaced(write):
    path = write("ski.bif", "old")
    path.chmod(0o444)
    with pytest.raises(pgm.FormatError, match="read-only"):
        pgm.save(ski(), path)
    assert path.read_text() == "old"
