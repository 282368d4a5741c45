import gzip
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, HMM, DynamicBayesNet, Gaussian, MarkovChain, Poisson, fit
from pgm.learning.em import EM
from tests import witness
from tests.learning.witness import (
    assert_never_falls,
    assert_same_tables,
    assert_tables,
    family_posteriors,
    records,
    updated,
    with_holes,
)

REGIMES = HMM([[0.9, 0.1], [0.2, 0.8]], Gaussian("Y", [0, 4], [1, 0.5]), initial=[0.7, 0.3])


def one_update(model, data, **options):
    return fit(model, data, max_iter=1, tol=0, **options)


@pytest.mark.parametrize(
    ("data", "by"),
    [
        ([list("xxy"), list("yx"), ["y"]], None),
        (["xxy", "yx", "y"], None),
        (pd.DataFrame({"Y": list("xyyxxy"), "run": list("abcaba")}), "run"),
    ],
)
def test_sequences_stay_apart_and_an_unvisited_state_keeps_its_rows(data, by, either_way):
    moves = [[0.7, 0.3, 0], [0.2, 0.8, 0], [0.3, 0.3, 0.4]]
    signs = [[0.9, 0.1], [0.25, 0.75], [0.5, 0.5]]
    start = HMM(moves, signs, [0.6, 0.4, 0], states=list("stu"), sensor_states=list("xy"))
    hmm = one_update(start, data, by=by)
    np.testing.assert_allclose(hmm.initial, [0.4378695802, 0.5621304198, 0], rtol=1e-9)
    moves[:2] = [0.5930621769, 0.4069378231, 0], [0.3506848716, 0.6493151284, 0]
    signs[:2] = [0.7800295218, 0.2199704782], [0.2512503333, 0.7487496667]
    np.testing.assert_allclose(hmm.transition, moves, rtol=1e-9)
    np.testing.assert_allclose(hmm.sensor, signs, rtol=1e-9)
    assert hmm.training.log_likelihoods == pytest.approx([-4.8212889723, -4.2291505237])
    assert hmm.training.unseen == {"X": ("u",), "Y": ("u",)}


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-4), (0, 1e-100)])
def test_gaussian_updates_do_not_depend_on_the_units(offset, unit, either_way):
    sensor = Gaussian("Y", offset + unit * np.array([2, 7]), 2 * unit)
    values = offset + unit * np.array([0, 1, 3, 6, 8, 11])
    hmm = one_update(HMM([[0.8, 0.2], [0.2, 0.8]], sensor), values)
    means, variances = (hmm.sensor.mean - offset) / unit, (hmm.sensor.std / unit) ** 2
    np.testing.assert_allclose(means, [1.4585353406, 8.2061119137], rtol=1e-6 if offset else 1e-9)
    np.testing.assert_allclose(variances, [2.3309665682, 5.1810654672], rtol=1e-9)
    expected = np.array([-15.5936694166, -13.2696582375]) - 6 * np.log(unit)
    np.testing.assert_allclose(hmm.training.log_likelihoods, expected, rtol=1e-9)


@pytest.mark.parametrize("values", [[5, 5, 5, 5], [0, 0, 0], [5, 5, 5, 5, 0.5, -0.5, 1], [0.1]])
def test_a_variance_never_collapses_to_zero(values):
    for hmm in (fit(REGIMES, values), HMM.from_data(values, 2, "gaussian")):
        assert (hmm.sensor.std > 0).all()
        assert np.isfinite(hmm.training.log_likelihoods).all()
        assert_never_falls(hmm)


def coupled(rng):
    def table(name, *parents):
        return CPT(name, witness.random_rows(rng, [2] * (len(parents) + 1)), parents)

    return DynamicBayesNet(
        static=[table("Site"), Poisson("Age", [2, 5], "Site")],
        initial=[table("A"), table("A[1]", "A[t-1]"), Gaussian("G", [0, 1], 1, "A")],
        transition=[
            table("A", "A[t-2]", "A[t-1]", "Site"),
            table("B", "A"),
            Gaussian("G", rng.normal(size=(2, 2)), 1, ["A[t-1]", "A"]),
        ],
    )


@pytest.mark.parametrize("holes", [0, 0.4])
@pytest.mark.parametrize("seed", range(2))
def test_an_update_pools_the_steps_of_the_unrolled_network(seed, holes, either_way):
    model = coupled(np.random.default_rng(seed))
    rows = with_holes(model.sample(3, seed=seed, sequences=60), holes, seed, keep=["sequence"])
    rows = rows[(rows.index % 3 <= rows.sequence % 5)]
    posteriors, values = ({node.name: [] for node in model.nodes} for _ in range(2))
    for _, steps in rows.groupby("sequence"):
        given = {
            name if name in model.static else f"{name}[{step}]": value
            for step, row in enumerate(records(steps.drop(columns="sequence")))
            for name, value in row.items()
        }
        for name, found in family_posteriors(model.unroll(len(steps)), given)[1].items():
            posteriors[model.node(name).name].append(found)
            values[model.node(name).name].append(given.get(name))
    after = one_update(model, rows, by="sequence")
    total = after.log_likelihood(rows, by="sequence").sum()
    assert after.training.log_likelihood == pytest.approx(total)
    for node in model.nodes:
        expected = updated(node, posteriors[node.name], values[node.name])
        assert_tables(after.node(node.name), expected, rtol=1e-7)


def test_a_static_state_that_changes_is_not_counted():
    model = coupled(np.random.default_rng(0))
    with pytest.raises(pgm.ImpossibleEvidenceError, match="step 1"):
        fit(model, model.sample(2, seed=0).assign(Site=[0, 1]))


def test_the_initial_and_the_repeating_node_are_fixed_separately():
    values = REGIMES.sample(100, seed=0).Y
    first, later = (one_update(REGIMES, values, fixed=name) for name in ("X[0]", "X"))
    assert first.initial.equals(REGIMES.initial)
    assert later.transition.equals(REGIMES.transition)
    assert not first.transition.equals(REGIMES.transition)
    assert not later.initial.equals(REGIMES.initial)


def test_a_graph_with_earlier_steps_gives_a_dynamic_net():
    rows = pd.DataFrame({"W": list("aabab"), "U": [1, 1, 0, 0, 0], "run": [1, 1, 1, 2, 2]})
    model = fit(pgm.DAG([("W[t-1]", "W"), ("W", "U")]), rows, by="run")
    np.testing.assert_allclose(model.cpt("W"), [[1 / 3, 2 / 3], [0.5, 0.5]])
    np.testing.assert_allclose(model.cpt("W[0]"), [[1, 0]])
    assert model.training.unseen == {"W": ("b",)}
    assert fit("W[t-1] -> W[t] -> U[t]", rows, by="run") == model


def test_a_graph_reads_strings_as_a_chain_does():
    texts = ["abab", "baab", "aa"]
    assert_same_tables(fit("X[t-1] -> X", texts), MarkovChain.from_data(texts))


@pytest.mark.parametrize("form", [lambda column: column, lambda column: [column, column]])
def test_an_empty_row_of_a_file_is_not_lost_as_a_step(form, tmp_path):
    (path := tmp_path / "steps.csv").write_text("Y,Z\na,1\n,\nb,2\n")
    with pytest.raises(pgm.EvidenceError, match=r"steps\.csv"):
        HMM.from_data(form(pgm.read_data(path)["Y"]), 2)


@pytest.mark.parametrize("hole", [False, True])
@pytest.mark.parametrize("pseudocount", [0, 1])
def test_a_sparse_chain_is_fitted_like_a_dense_one(hole, pseudocount):
    ring = (np.eye(30) + np.roll(np.eye(30), 1, axis=1)) / 2
    path = [0, 0, 1, 2, None if hole else 2, 3, 3, 3]
    found, expected = (
        fit(MarkovChain(form(ring)), path, pseudocount, max_iter=3, tol=0)
        for form in (sparse.csr_array, np.array)
    )
    assert sparse.issparse(found.node("X").values) == (not pseudocount)
    assert_same_tables(found, expected)
    assert found.training.log_likelihoods == pytest.approx(expected.training.log_likelihoods)
    assert found.training.unseen == expected.training.unseen


def test_a_chain_of_very_many_states_is_counted_in_little_memory(limit_memory):
    limit_memory("200 MB")
    start = MarkovChain(sparse.eye_array(100_000, format="csr"))
    chain = fit(start, [5, 99_999, 5, 7])
    assert chain.node("X").values[[5, 5, 7], [7, 99_999, 7]].tolist() == [0.5, 0.5, 1]
    with pytest.raises(pgm.TooLargeError, match="pseudocount=0"):
        fit(start, [5, 7], pseudocount=1)


@pytest.mark.parametrize(
    "sensor",
    [
        Gaussian("Y", [0, 3, 7], [1, 0.5, 1]),
        Gaussian("Y", [[0, 0], [2, 5], [4, 0]], cov=[[1, 0.5], [0.5, 1]]),
        Poisson("Y", [0.5, 6, 20]),
        CPT("Y", 0.05 + 0.85 * np.eye(3), "X"),
    ],
    ids=["gaussian", "vector", "poisson", "categorical"],
)
def test_hidden_states_are_recovered(sensor):
    truth = HMM(0.05 + 0.85 * np.eye(3), sensor)
    rows = with_holes(truth.sample(100, seed=0, sequences=30), 0.1, keep=["sequence"])[
        ["sequence", "Y"]
    ]
    kind = "categorical" if isinstance(sensor, CPT) else type(sensor).__name__
    found = HMM.from_data(rows, 3, kind, by="sequence", restarts=2)
    assert found.training.log_likelihood > truth.log_likelihood(rows, by="sequence").sum()
    assert found.training.log_likelihood == pytest.approx(
        found.log_likelihood(rows, by="sequence").sum()
    )
    np.testing.assert_allclose(found.transition, truth.transition, atol=0.05)
    if not isinstance(sensor, CPT):
        np.testing.assert_allclose(found.sensor._means, truth.sensor._means, atol=0.3)
    assert_never_falls(found)


def test_states_that_differ_only_in_spread_are_found():
    values = HMM([[0.98, 0.02], [0.05, 0.95]], Gaussian("Y", [0, 0], [1, 4])).sample(2000, seed=0).Y
    assert sorted(HMM.from_data(values, 2).sensor.std) == pytest.approx([1, 4], rel=0.15)


def test_every_form_of_data_gives_the_same_model():
    values = REGIMES.sample(60, seed=0).Y
    one = HMM.from_data(values, 2, restarts=1)
    for form in (
        values.tolist(),
        values.to_numpy(),
        values.to_numpy()[:, None],
        values.to_frame(),
        [values],
    ):
        assert HMM.from_data(form, 2, restarts=1) == one
    parts = [values[:25], values[25:]]
    two = HMM.from_data(values.to_frame().assign(run=values.index >= 25), 2, by="run", restarts=1)
    for form in (list, np.array, pd.Series, pd.DataFrame):
        assert HMM.from_data(list(map(form, parts)), 2, restarts=1) == two != one
        assert fit(
            one, list(map(form, parts)), max_iter=0
        ).training.log_likelihood == pytest.approx(sum(map(one.log_likelihood, parts)))
    named = HMM.from_data(values.rename("X"), ["low", "high"], restarts=1)
    assert named.variables == ("X_", "X")
    assert named.sensor.mean.to_dict() == dict(zip(["low", "high"], one.sensor.mean, strict=True))


def test_more_restarts_never_do_worse():
    values = np.random.default_rng(0).integers(4, size=40)
    found = [
        HMM.from_data(values, 3, restarts=n, seed=1, tol=1e-3).training.log_likelihood
        for n in (1, 3, 6)
    ]
    assert found == sorted(found)
    assert found[0] < found[-1]


def test_starts_stop_early_only_by_default_and_only_if_they_agree(monkeypatch):
    climb, runs = EM.climb, []
    monkeypatch.setattr(EM, "climb", lambda *args, **named: runs.append(0) or climb(*args, **named))
    plain, rugged = REGIMES.sample(200, seed=0).Y, np.random.default_rng(0).integers(4, size=40)
    for values, states, restarts, count in [
        (plain, 2, None, 4),
        (plain, 2, 5, 5),
        (rugged, 3, None, 8),
    ]:
        runs.clear()
        assert HMM.from_data(values, states, restarts=restarts, tol=1e-3).training.converged
        assert len(runs) == count


def test_labels_are_counted_and_a_few_of_them_name_the_states():
    rows = REGIMES.sample(2000, seed=0)
    rows["X"] = rows.X.map({0: "wet", 1: "dry"})
    counted = HMM.from_data(rows, "X", name="Soil")
    assert counted.training.iterations == 0
    np.testing.assert_allclose(
        counted.sensor.mean, rows.groupby(rows.X.astype(str)).Y.mean()[list(counted.states())]
    )
    few = rows.assign(X=rows.X.where(rows.index.isin(rows.X.drop_duplicates(keep="last").index)))
    assert HMM.from_data(few, "X").sensor.mean.to_dict() == pytest.approx(
        {"wet": 0, "dry": 4}, abs=0.1
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM.from_data([], 2), "no rows"),
        (lambda: HMM.from_data([None, None], 2, "gaussian"), "no values"),
        (lambda: HMM.from_data(np.eye(3, dtype=int), 2, "categorical"), "3 values in a row"),
        (lambda: HMM.from_data([1e200, 3e200], 2, "gaussian"), "too large to square"),
        (lambda: HMM.from_data([1e-200, 3e-200], 2), "too small to square"),
        (lambda: HMM.from_data(["sun", "rain"], 2), "may be one sequence"),
        (lambda: HMM.from_data("weather.csv", 2), "read_data"),
        (lambda: HMM.from_data(pd.Series([[0, 1], [1, 1, 0]]), 2), "If each is a sequence"),
        (lambda: HMM.from_data(pd.Series([["a", "b"], ["b", "a"]]), 2), "If each is a sequence"),
        (lambda: HMM.from_data(pd.to_timedelta([1, None]), 2, "gaussian"), "dates or durations"),
        (lambda: HMM.from_data([1, 2, 1], ["D", "N", "D"]), "labels in a column"),
        (lambda: HMM.from_data([np.ones((2, 2)), np.ones((2, 3))], 2), "all of one length"),
        (lambda: HMM.from_data([1, 2], 0), "states must be"),
        (lambda: HMM.from_data([1, 2], 2, "normal"), "no kind 'normal'"),
        (lambda: HMM.from_data([1.5, 2], 2, "poisson"), "must be a count"),
        (lambda: HMM.from_data({"tag": [1], "word": [2]}, "tags"), "Did you mean 'tag'"),
        (lambda: HMM.from_data({"tag": [1]}, "tag"), "no column left"),
        (
            lambda: HMM.from_data(pd.DataFrame({"run": [1], "Y": [2]}), 2, by="rnu"),
            "no column 'rnu'",
        ),
        (lambda: HMM.from_data([1, 2], 2, by="run"), "With by="),
        (lambda: HMM.from_data([[1, 2], 3], 2), "3 is not one"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()


def series(corpus, name):
    folder = corpus / "datasets/series"
    expected = json.loads((folder / f"{name}.expected.json").read_text())
    return pd.read_csv(folder / f"{name}.csv").iloc[:, -1].rename("Y"), expected


@pytest.mark.parametrize("states", [2, 3])
def test_earthquakes(corpus, states):
    counts, expected = series(corpus, "earthquakes")
    start, expected = expected[f"{states}_states"]["initial"], expected[f"{states}_states"]
    hmm = fit(HMM(start["transition"], Poisson("Y", start["rates"]), start["start"]), counts)
    history = hmm.training.log_likelihoods
    published = expected["published_log_likelihood_after_0_1_2_updates_and_converged"]
    np.testing.assert_allclose([*history[:3], history[-1]], published, rtol=0, atol=1e-5)
    found = HMM.from_data(counts, states, "poisson")
    assert found.training.log_likelihood == pytest.approx(published[-1], abs=1e-4)
    assert "".join(map(str, found.most_likely(counts).states)) == expected["viterbi"]


@pytest.mark.parametrize(
    ("name", "states"), [("old_faithful", 2), ("old_faithful", 3), ("nile", 2)]
)
def test_gaussian_series(corpus, name, states):
    values, expected = series(corpus, name)
    start, expected = expected[f"{states}_states"]["initial"], expected[f"{states}_states"]
    sensor = Gaussian("Y", start["means"], start["sd"])
    hmm = fit(HMM(start["transition"], sensor, start["start"]), values, tol=1e-11)
    assert hmm.training.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-7)
    np.testing.assert_allclose(
        [hmm.sensor.mean, hmm.sensor.std], [expected["means"], expected["sd"]], rtol=1e-5
    )
    found = HMM.from_data(values, states, "gaussian")
    assert found.training.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)


def test_lambda_phage(corpus):
    expected = json.loads((corpus / "datasets/dna/lambda_phage.expected.json").read_text())
    bases = list("".join((corpus / "datasets/dna/lambda_phage.fa").read_text().splitlines()[1:]))
    chain = fit(MarkovChain(np.full((4, 4), 0.25), states=list("ACGT")), bases)
    assert chain.training.log_likelihood == pytest.approx(
        expected["chain"]["log_likelihood"], rel=1e-11
    )
    start, expected = expected["hmm_start"], expected["hmm_after_20_em_updates"]
    hmm = HMM(start["transition"], start["emission"], sensor_states=list("ACGT"))
    hmm = fit(hmm, bases, max_iter=20, tol=0)
    assert hmm.training.log_likelihood == pytest.approx(expected["log_likelihood"], rel=1e-11)
    np.testing.assert_allclose(hmm.transition, expected["transition"], rtol=1e-7)
    np.testing.assert_allclose(hmm.sensor, expected["emission"], rtol=1e-7)


def test_treebank_tagging(corpus):
    def sentences(name):
        text = gzip.decompress((corpus / f"datasets/pos/ewt_{name}.tsv.gz").read_bytes()).decode()
        rows = [
            (n, *line.split("\t"))
            for n, block in enumerate(text.strip("\n").split("\n\n"))
            for line in block.split("\n")
        ]
        return pd.DataFrame(rows, columns=["sentence", "word", "tag"])

    expected = json.loads((corpus / "datasets/pos/ewt_test.expected.json").read_text())
    train, test = sentences("train"), sentences("test")
    known = set(train.word[train.word.duplicated()])
    train, test = (
        rows.assign(word=rows.word.where(rows.word.isin(known), "<?>")) for rows in (train, test)
    )
    tagger = HMM.from_data(train, "tag", by="sentence", pseudocount=0.01)
    assert tagger.log_likelihood(test, by="sentence").sum() == pytest.approx(
        expected["log_likelihood"], rel=1e-10
    )
    assert (tagger.most_likely(test, by="sentence").states == test.tag).sum() == expected[
        "viterbi_correct"
    ]
