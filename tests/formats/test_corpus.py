"""Real files, saved by other programs, against answers worked out elsewhere."""

import json
import re

import numpy as np
import pytest

import pgm
from pgm.formats.uai import read_evidence

FOLDERS = ["bif", "net", "xdsl", "xmlbif"]


def cases(corpus, folder):
    answers = sorted((corpus / "formats" / folder).glob("*.expected.json"))
    assert answers
    for answer in answers:
        path = answer.with_name(answer.name.replace(".gz", "").removesuffix(".expected.json"))
        text = re.sub(r"@(\d+)", r"[\1]", answer.read_text(encoding="utf-8"))
        yield path if path.exists() else path.with_name(f"{path.name}.gz"), json.loads(text)


def loaded(corpus, folder):
    for path, expected in cases(corpus, folder):
        if expected["kind"] != "unsupported":
            model = pgm.load(path)
            yield model.unroll(5) if isinstance(model, pgm.DynamicBayesNet) else model, expected


def chance_part(model):
    return pgm.BayesNet([node for node in model.nodes if node._is_chance])


@pytest.mark.parametrize("folder", FOLDERS)
def test_variables_states_and_parents_are_in_the_files_order(corpus, folder):
    for model, expected in loaded(corpus, folder):
        found = [(n.name, list(n._domain or ()), list(n.parents)) for n in model.nodes]
        assert found == [
            (name, variable["states"], variable["parents"])
            for name, variable in expected["variables"].items()
            if variable["kind"] != "mau"
        ], expected["file"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_priors_and_posteriors(corpus, folder):
    for model, expected in loaded(corpus, folder):
        if "prior" in expected:
            net, query = chance_part(model), expected["query"]
            for given, answers in ({}, expected["prior"]), (query["evidence"], query["posterior"]):
                marginals = net.marginals(given=given)
                for name, answer in answers.items():
                    np.testing.assert_allclose(marginals[name], answer, rtol=0, atol=1e-9)
            probability = net.probability(query["evidence"])
            assert probability == pytest.approx(query["probability_of_evidence"], rel=1e-8)


@pytest.mark.parametrize("folder", FOLDERS[1:])
def test_best_expected_utilities(corpus, folder):
    solved = 0
    for model, expected in loaded(corpus, folder):
        if (
            best := expected.get("meu_no_forgetting", expected.get("expected_utility"))
        ) is not None:
            assert model.solve().expected_utility == pytest.approx(best, rel=1e-9), expected["file"]
            solved += 1
    assert solved


def test_a_dynamic_file_unrolls_to_what_genie_unrolled(corpus):
    dynamic = pgm.load(corpus / "formats/xdsl/vehicle_dynamic.xdsl").unroll(5)
    unrolled = pgm.load(corpus / "formats/xdsl/vehicle_unrolled_noisymax.xdsl")
    for node in dynamic.nodes:
        if not isinstance(node, pgm.Decision):
            name = re.sub(r"\[(\d)\]", r"_\1", node.name.replace("[0]", ""))
            np.testing.assert_allclose(node.values, unrolled.node(name).values, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bif/carpo.bif", r"carpo\.bif: line 503: .*N5 is missing the row.*noisy"),
        ("xdsl/continuous_equation.xdsl", r'line 5: <equation id="tra"> is a continuous'),
    ],
)
def test_unsupported_files_are_refused(corpus, name, cause):
    with pytest.raises(pgm.FormatError, match=cause):
        pgm.load(corpus / "formats" / name)


def test_uai_partition_functions_and_marginals(corpus):
    for path, expected in cases(corpus, "uai"):
        model, evidence = pgm.load(path), path.with_name(f"{path.name}.evid")
        given = read_evidence(evidence) if evidence.exists() else {}
        assert given == {int(v): state for v, state in expected["evidence"].items()}
        assert [len(model.states(v)) for v in model.variables] == expected["cardinalities"]
        directed = expected["kind"] == "BAYES" and path.name != "pedigree1.uai"
        assert isinstance(model, pgm.BayesNet if directed else pgm.MarkovNetwork)
        log = model.log_probability(given) if directed else model.log_partition(given=given)
        assert log / np.log(10) == pytest.approx(
            expected["log10_partition_given_evidence"], abs=1e-8
        )
        marginals = model.marginals(given=given).to_series()
        np.testing.assert_allclose(marginals, np.concatenate(expected["posterior"]), atol=1e-9)


@pytest.mark.parametrize("name", ["child", "hailfinder", "water"])
@pytest.mark.parametrize("suffix", ["bif", "xml", "net", "xdsl", "json"])
def test_standard_networks_survive_every_format(corpus, saved_and_loaded, name, suffix):
    net = pgm.load(corpus / f"networks/{name}.bif.gz")
    assert saved_and_loaded(net, suffix) == net


def test_data_sets(corpus):
    votes = pgm.read_data(corpus / "datasets/classify/house_votes_84.csv", missing="?")
    assert (votes.shape, votes.isna().sum().sum()) == ((435, 17), 392)
    soybean = pgm.read_data(corpus / "datasets/classify/soybean.csv", missing="?")
    assert (len(soybean), soybean.isna().sum().sum()) == (683, 2337)
    messages = pgm.read_data(corpus / "datasets/classify/sms_spam.tsv.gz", columns=["is", "text"])
    assert (len(messages), set(messages["is"])) == (5574, {"ham", "spam"})
    words = pgm.read_data(corpus / "datasets/pos/ewt_test.tsv.gz", columns=["word", "tag"])
    assert (len(words), words.tag.nunique()) == (25094, 17)
    lake = pgm.MDP(pgm.read_data(corpus / "datasets/mdp/frozenlake8x8.csv"), 0.99)
    assert lake.solve().values[0] == pytest.approx(0.41464036, abs=1e-7)
