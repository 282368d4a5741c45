"""What a fit gives where the data says little or nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

import pgm
from pgm import CPT, HMM, BayesNet, Gaussian, fit
from pgm.learning.cases import Cases
from pgm.learning.resolution import Resolution
from pgm.sklearn import NaiveBayesClassifier
from tests.learning.witness import assert_never_falls, with_holes

EXPERT = BayesNet(
    [
        CPT("Shift", {"day": 0.5, "late": 0.3, "night": 0.2}),
        CPT("Tired", {"day": 0.2, "late": 0.5, "night": 0.9}, "Shift"),
        CPT("Slips", {True: 0.9, False: 0}, "Tired"),
        CPT("Hurt", {True: 0.9, False: 0}, "Slips"),
        CPT("Alone", {"day": 0.1, "late": 0.4, "night": 0.9}, "Shift"),
    ]
)


@pytest.mark.parametrize("pseudocount", [0, 1e-9, 1])
@pytest.mark.parametrize("restarts", [None, 3])
@pytest.mark.parametrize("holes", [0, 0.2])
def test_rows_and_nodes_with_no_data_stay_as_they_were(holes, restarts, pseudocount):
    rows = EXPERT.sample(200, seed=0).drop(columns="Hurt").assign(Slips=None)
    rows = with_holes(rows, holes, keep=["Shift"])
    rows["Tired"] = rows.Tired.mask(rows.Shift == "night")
    rows.loc[(rows.Shift == "day") & (rows.index < 200 * holes), ["Shift", "Tired"]] = None
    found = fit(EXPERT, rows, pseudocount, restarts=restarts)
    assert bool(found.training.iterations) == bool(holes)
    assert found.cpt("Tired").loc["night", True] == 0.9
    assert found.cpt("Tired").loc["day", True] != 0.2
    assert (found.node("Slips"), found.node("Hurt")) == (EXPERT.node("Slips"), EXPERT.node("Hurt"))
    both = (True, False)
    assert found.training.unseen == {"Tired": ("night",), "Slips": both, "Hurt": both}
    assert found.training.log_likelihood == pytest.approx(found.log_likelihood(rows).sum())


@pytest.mark.parametrize("kind", [pgm.Multinomial, pgm.Bernoulli])
def test_a_vector_of_counts_with_no_data_stays_as_it_was(kind):
    net = BayesNet([CPT("Spam", 0.5), kind("Words", [[0.9, 0.1], [0.3, 0.7]], "Spam")])
    found = fit(net, [{"Spam": False, "Words": [1, 0]}], pseudocount=1).node("Words").probabilities
    np.testing.assert_allclose(found, [[0.9, 0.1], [2 / 3, 1 / 3]])


def rainfall(step):
    rng = np.random.default_rng(0)
    wet = pgm.MarkovChain([[0.8, 0.2], [0.3, 0.7]]).sample(400, seed=0).X.astype(int).to_numpy()
    amounts = wet * rng.gamma(2, 3, len(wet))
    return np.round(amounts / step) * step if step else amounts


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (0, 1e-30)])
def test_exact_zeros_rest_on_the_resolution_from_every_start(offset, unit):
    values = offset + unit * rainfall(0.1)
    fits = [HMM.from_data(values, 2, "gaussian", seed=seed, restarts=2) for seed in range(2)]
    for std in (1e-12, 1):
        sensor = Gaussian("Y", offset + unit * np.array([0, 5]), unit * np.array([std, 4]))
        fits.append(fit(HMM([[0.5, 0.5], [0.5, 0.5]], sensor), values))
    for hmm in fits:
        assert hmm.sensor.std[0] == pytest.approx(unit * 0.1 / 12**0.5, rel=1e-6, abs=0)
        assert hmm.training.floored == {"Y": (0,)}
        assert "floored={'Y': " in repr(hmm.training)
        assert hmm.training.log_likelihood == pytest.approx(fits[0].training.log_likelihood)
        assert_never_falls(hmm)


def test_unrounded_values_keep_a_share_of_their_whole_spread():
    values = np.append(rainfall(0), [7, 7 + 1e-9])
    for seed in range(3):
        hmm = HMM.from_data(values, 2, seed=seed, restarts=1)
        assert hmm.sensor.std[0] == pytest.approx(1e-6 * values.std())
        assert_never_falls(hmm)


def test_the_resolution_is_that_of_the_whole_column():
    values = np.append(np.tile([0.1 + 0.2, 0.3, 1.3], 2000), [1.8, np.nan])
    rows = pd.DataFrame({"K": values > 1, "X": values})
    found = fit("K -> X", rows)
    assert found.node("X").std.tolist() == pytest.approx([0.5 / 12**0.5] * 2)
    dd = pytest.importorskip("dask.dataframe")
    in_parts = fit(found.dag, dd.from_pandas(rows, npartitions=1000 // 250)).node("X")
    assert in_parts.std.tolist() == pytest.approx(found.node("X").std.tolist())
    resolution = Resolution(Cases.read(found, rows), 1)
    assert [resolution(np.array([gap]))[0] for gap in (2, 0.9)] == pytest.approx([1, 0.5])


def test_no_direction_of_a_vector_is_narrower_than_the_resolution():
    points = np.arange(20.0)[:, None] * [1, 1]
    net = fit("P", pd.DataFrame({"P": list(points)}), kinds="gaussian")
    spreads = np.linalg.eigvalsh(net.node("P").cov)
    assert spreads == pytest.approx([1 / 12, 2 * points[:, 0].var()])
    assert net.training.floored == {"P": ((),)}


def test_digits():
    pixels, digits = load_digits(return_X_y=True)
    assert cross_val_score(NaiveBayesClassifier(), pixels, digits, cv=3).mean() > 0.86


def test_words_with_fewer_frames_than_a_covariance_needs():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(5, 39)) + 0.3 * rng.normal(size=(2, 5, 39))

    def spoken(word):
        return rng.normal(means[word].repeat(6, axis=0))

    models = [HMM.from_data([spoken(word) for _ in range(4)], 5) for word in range(2)]
    heard = [np.argmax([hmm.log_likelihood(spoken(n % 2)) for hmm in models]) for n in range(20)]
    assert np.mean(heard == np.arange(20) % 2) >= 0.9
    for hmm in models:
        assert_never_falls(hmm)


@pytest.mark.parametrize(("count", "trust"), [(3, 0.5), (5, 5 / 6), (6, 1), (7, 1)])
def test_correlations_are_trusted_as_far_as_there_are_vectors(count, trust):
    points = np.random.default_rng(0).normal(size=(count, 3))
    fillers = 1e3 + np.linspace(0, 1e-3, 200)[:, None] * [1, 2, 3]
    rows = pd.DataFrame({"K": [0] * count + [1] * 200, "P": [*points, *fillers]})
    expected = np.cov(points.T, ddof=0) * np.where(np.eye(3), 1, trust)
    np.testing.assert_allclose(fit("K -> P", rows).node("P").cov[0], expected, rtol=1e-9)


def test_a_scarce_row_keeps_a_covariance_that_fits_it_better():
    cov = 0.999 + 0.001 * np.eye(6)
    net = BayesNet([Gaussian("P", np.zeros(6), cov=cov)])
    found = fit(net, net.sample(8, seed=0))
    np.testing.assert_allclose(found.node("P").cov, cov, rtol=0.05)


@pytest.mark.parametrize(
    "build",
    [
        lambda parents: Gaussian("Y", 0, 1, parents),
        lambda parents: Gaussian("Y", [0, 0], cov=np.eye(2), parents=parents),
        lambda parents: pgm.Poisson("Y", 1, parents),
        lambda parents: pgm.Bernoulli("Y", [0.5, 0.5], parents),
    ],
)
@pytest.mark.parametrize("count", [40, 70])
def test_a_numeric_node_with_too_many_parents_is_refused(build, count):
    with pytest.raises(pgm.TooLargeError, match=f"Y, with {count} parents"):
        BayesNet([*[CPT(at, 0.5) for at in range(count)], build(range(count))])


@pytest.mark.parametrize("cell", [0.5, [0.5, 1.5]])
def test_so_is_its_graph(cell):
    rows = [{**dict.fromkeys(range(40), True), "Y": cell}]
    with pytest.raises(pgm.TooLargeError, match="Y, with 40 parents"):
        fit(pgm.DAG([(at, "Y") for at in range(40)]), rows)
