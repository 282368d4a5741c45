"""A chain that stores only the histories that occur, against the one that has a row for each."""

import json
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import MarkovChain
from pgm.templates import markov_chain

STATES = list("abcde")


def both(data, order, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markov_chain, "fits_in_full", lambda *_: False)
        sparse = MarkovChain.from_data(data, order, **options)
    dense = MarkovChain.from_data(data, order, **options)
    assert (type(sparse), type(dense)) == (markov_chain.SparseChain, MarkovChain)
    return sparse, dense


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("pseudocount", [0, 0.5, {"X[0]": 1, "X": 0.1}])
@pytest.mark.parametrize("absorbing", [[], ["d"]])
def test_answers_are_those_of_the_full_table(order, pseudocount, absorbing):
    rng = np.random.default_rng(order)
    data = [[*rng.choice(list("abc"), n).tolist(), "d"] for n in (1, 2, 9, 5, 7)]
    data[2] += ["d", "d", None]
    options = {"states": STATES, "absorbing": absorbing, "weights": [1, 2, 0.5, 1, 3]}
    sparse, dense = both(data, order, pseudocount=pseudocount, **options)
    assert sparse.training.log_likelihood == pytest.approx(dense.training.log_likelihood)
    assert sparse.n_parameters == dense.n_parameters
    long = sparse.transition.set_index(list(sparse.transition.columns[:-1]))["probability"]
    assert_allclose(long, dense.transition.stack().loc[long.index])

    paths = [
        own["X"].tolist() for _, own in dense.sample(9, seed=0, sequences=8).groupby("sequence")
    ]
    holed = [[None if rng.random() < 0.5 else state for state in path] for path in paths]
    odd = [[*rng.choice([*STATES, None, None, None], 7)] for _ in range(60)]
    vague = [[{"a", "b", "c"}, None, pgm.Likelihood({"a": 2, "c": 1, "d": 3}), {"a", "d"}]]
    for evidence in (paths, holed, odd, vague + paths):
        assert_allclose(sparse.log_likelihood(evidence), dense.log_likelihood(evidence), atol=1e-12)
    for evidence in (paths + holed, holed[0], []):
        pd.testing.assert_frame_equal(*(m.predict(evidence, steps=6) for m in (sparse, dense)))
    question = {4: "a"}, {0: data[0][0]}
    assert sparse.probability(*question) == pytest.approx(dense.probability(*question))


@pytest.mark.parametrize("pseudocount", [0, 0.3])
def test_draws_have_the_chances_of_their_paths(pseudocount):
    sparse, dense = both(["abaabc", "bbad", "aba"], 2, pseudocount=pseudocount, absorbing="d")
    drawn = sparse.sample(4, ["b"], seed=0, sequences=3000)["X"].astype(str).to_numpy()
    shares = pd.Series(map("".join, drawn.reshape(-1, 4))).value_counts(normalize=True)
    for path in ["b" + "".join(rest) for rest in product("abcd", repeat=3)]:
        chance = dense.probability(path, given="b")
        assert abs(shares.get(path, 0) - chance) <= 4.5 * (chance / 3000) ** 0.5


@pytest.fixture(scope="module")
def words():
    text = np.random.default_rng(0).permutation(np.arange(40_000) % 20_000)
    return text, MarkovChain.from_data(text, order=2)


def test_a_large_vocabulary_is_small_and_can_be_kept(words, tmp_path):
    text, chain = words
    assert isinstance(chain, MarkovChain)
    assert len(pickle.dumps(chain)) < 3e6
    assert chain.predict(text[:50]).iloc[0].idxmax() == text[50]
    assert chain.sample(30, seed=0)["X"].tolist() == text[:30].tolist()
    assert chain.probability([text[0], "?", text[2]], unknown="ignore") == 1
    pgm.save(chain, tmp_path / "chain.json")
    for copy in (pgm.load(tmp_path / "chain.json"), pickle.loads(pickle.dumps(chain))):
        assert copy == chain
        assert copy.log_likelihood(text) == chain.training.log_likelihood
    assert "20,000 states" in repr(chain)
    assert chain._repr_mimebundle_() == {}


@pytest.mark.parametrize(
    "call",
    [
        lambda chain: chain.stationary(),
        lambda chain: chain.n_step(2),
        lambda chain: chain.distribution(2),
        lambda chain: chain.hitting_times(0),
        lambda chain: chain.summary(),
        lambda chain: chain.initial,
        lambda chain: chain.cpt("X"),
        lambda chain: chain.smooth([0]),
        lambda chain: chain.stream(),
        lambda chain: chain.unroll(3),
        lambda chain: chain.draw(),
        lambda chain: chain.rename({"X": "Word"}),
        lambda chain: pgm.fit(chain, [0, 1]),
        lambda chain: pgm.update(chain, [0, 1]),
    ],
)
def test_calls_that_need_every_history_are_refused(words, call):
    with pytest.raises(pgm.TooLargeError, match="a row for every history"):
        call(words[1])


def test_holes_and_impossible_evidence_are_named(words):
    text, chain = words
    with pytest.raises(pgm.TooLargeError, match="Cut the sequences at their holes"):
        MarkovChain.from_data([None, *text.tolist()], order=2)
    with pytest.raises(pgm.TooLargeError, match="cannot fill a hole"):
        chain.sample(5, {2: text[2]})
    with pytest.raises(pgm.ImpossibleEvidenceError, match=r"step 1.*pseudocount"):
        chain.predict([text[0], text[2]])


@pytest.mark.parametrize(
    "change",
    [{"counts": [1, -1, 1]}, {"pseudocounts": [0]}, {"absorbing": [0]}, {"moves": [0, -1, 0] * 3}],
)
def test_a_broken_file_is_refused(change, tmp_path):
    pgm.save(both("aba", 2)[0], path := tmp_path / "chain.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(pgm.FormatError):
        pgm.load(path)
