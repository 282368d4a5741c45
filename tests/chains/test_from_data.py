import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pgm
from pgm.errors import EvidenceError, TooLargeError
from pgm.gallery.chains import weather

from_data = pgm.MarkovChain.from_data
LONG = pd.DataFrame({"who": [1, 2, 1, 2, 1, 1, 2], "X": list("abbbbaa")})


@pytest.mark.parametrize(
    ("sequences", "options"),
    [
        ([list("abba"), list("bba")], {}),
        (["abba", "bba"], {}),
        (iter(["abba", "bba"]), {}),
        ([np.array(list("abba")), pd.Series(list("bba"))], {}),
        (LONG, {"by": "who"}),
        (LONG.assign(day=0), {"by": "who", "name": "X"}),
    ],
)
def test_no_move_is_counted_between_sequences(sequences, options):
    chain = from_data(sequences, **options)
    assert chain == pgm.MarkovChain({"a": [0, 1], "b": [0.5, 0.5]}, initial=[0.5, 0.5])


@pytest.mark.parametrize(
    "form", [str, list, tuple, lambda text: [text], lambda text: pd.Series([*text])]
)
def test_one_sequence(form):
    chain = from_data(form("abbab"))
    assert chain == pgm.MarkovChain({"a": [0, 1], "b": [0.5, 0.5]}, initial="a")
    assert chain.probability("abb") == pytest.approx(0.5, rel=1e-14)


def test_repeated_words_are_states():
    assert from_data(["sun", "rain", "sun"]).states() == ("rain", "sun")
    assert from_data([["sun", "rain"]]).states() == ("rain", "sun")


def test_pseudocounts_reach_declared_states():
    chain = from_data("aab", pseudocount=1, states=["b", "a", "c"])
    assert_allclose(chain.transition, [[1 / 3] * 3, [0.4, 0.4, 0.2], [1 / 3] * 3], rtol=1e-14)


def test_a_state_that_is_never_left_is_reported():
    chain = from_data("aab")
    assert chain.transition.loc["b"].tolist() == [0.5, 0.5]
    assert len(chain.training.unseen) == 1


JOURNEYS = [["ad", "web", "buy"], ["ad", "quit"], ["web", "ad", "web", "quit"], ["web", "buy"]]


def test_journeys_end_where_they_end():
    assert from_data(JOURNEYS).hitting_probabilities("buy")["ad"] == pytest.approx(0.4)


@pytest.mark.parametrize("absorbing", [None, ["buy", "quit"], {"quit", "buy"}])
@pytest.mark.parametrize("pseudocount", [0, 1])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("more", [[], [["ad", None, "buy", None]], [["ad", *["buy"] * 4]]])
def test_absorbing_states_stay_put(more, order, pseudocount, absorbing):
    chain = from_data(JOURNEYS + more, order, pseudocount, absorbing=absorbing)
    for end in ("buy", "quit"):
        assert (
            chain.transition[end][chain.transition.index.get_level_values(-1) == end] == 1
        ).all()
    assert chain.probability(["ad", "quit", "quit", "quit", "quit"]) == pytest.approx(
        chain.probability(["ad", "quit"])
    )


def test_journeys_that_end_in_both_ways_are_asked_about():
    journeys = [*JOURNEYS, ["ad", "web"]]
    with pytest.raises(EvidenceError, match=r"absorbing=\['buy', 'quit'\].*absorbing=\[\]"):
        from_data(journeys)
    assert (from_data(journeys, absorbing=[]).transition.loc["buy"] == 0.25).all()
    assert from_data(journeys, absorbing="buy").transition["buy"][["buy", "quit"]].tolist() == [
        1,
        0.25,
    ]
    with pytest.raises(EvidenceError, match="'web', which the data leaves"):
        from_data(journeys, absorbing=["web"])
    with pytest.raises(EvidenceError, match="Did you mean 'buy'"):
        from_data(journeys, absorbing=["Buy"])
    for flags in (False, {1: False}, [False, True]):
        with pytest.raises(EvidenceError, match="not flags"):
            from_data([[0, 1]], absorbing=flags)


def test_a_weight_or_a_partition_does_not_change_what_absorbs():
    assert from_data([list("aab")], weights=[2]) == from_data([list("aab")] * 2)
    dd = pytest.importorskip("dask.dataframe")
    rows = pd.Series(JOURNEYS, name="X").explode().rename_axis("id").reset_index()
    assert from_data(dd.from_pandas(rows, npartitions=3), by="id") == from_data(JOURNEYS)


@pytest.mark.parametrize("size", [2000, 2001])
def test_the_rule_is_the_same_at_every_size(size):
    path = np.append(np.tile(np.arange(size - 1), 2), size - 1)
    table = from_data(path).node("X").values
    assert sparse.issparse(table) == (size > 2000)
    assert_allclose(table[[size - 1]] @ np.eye(size), 1 / size)
    assert from_data([path, path]).node("X").values[size - 1, size - 1] == 1


def test_a_start_that_the_data_lacks_names_the_way_round():
    days = ["sun", "rain", "sun", "sun", "rain", "rain", "sun"]
    with pytest.raises(pgm.ImpossibleEvidenceError, match=r"initial distribution.*pseudocount"):
        from_data(days).predict(["rain"])
    chain = from_data(days, pseudocount={"X[0]": 1})
    assert chain.predict(["rain"])["sun"].item() == pytest.approx(2 / 3)


def test_a_second_order_chain_learns_what_a_first_order_one_cannot():
    text = "aabb" * 50
    assert from_data(text, order=2).probability(text) == 1
    assert from_data(text).probability(text) < 1e-50


def test_a_hole_keeps_its_step():
    chain = from_data(["a", "b", "a", None, "a", "b", None, "b", "a"])
    assert_allclose(chain.transition, [[0, 1], [1, 0]], atol=1e-6)


def test_a_sample_gives_its_chain_back():
    days = weather().sample(20_000, seed=0)
    chain = from_data(days)
    assert chain == from_data(days["Weather"])
    assert chain.log_probability(days) > weather().log_probability(days)
    assert (chain.name, chain.states()) == ("Weather", ("sun", "rain"))
    assert_allclose(chain.transition, weather().transition, atol=0.02)


def test_many_states_are_counted_sparsely(limit_memory):
    limit_memory("100 MB")
    chain = from_data(np.arange(100_001) % 50_000)
    assert chain.period == 50_000
    with pytest.raises(TooLargeError, match="Lower the order"):
        from_data(np.arange(1000), order=300)


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ([], {}, "no steps"),
        (LONG, {}, "name="),
        (LONG, {"by": "whom"}, "Did you mean 'who'"),
        ([0.5, 1.5], {}, "measurements"),
        ("abc", {"states": ["a", "b"]}, "no state 'c'"),
    ],
)
def test_mistakes_are_named(sequences, options, message):
    with pytest.raises(EvidenceError, match=message):
        from_data(sequences, **options)


def test_the_lambda_phage_genome(corpus):
    folder = corpus / "datasets" / "dna"
    genome = "".join((folder / "lambda_phage.fa").read_text().splitlines()[1:])
    expected = json.loads((folder / "lambda_phage.expected.json").read_text())["chain"]
    chain, counts = from_data(genome), np.array(expected["transition_counts"])
    assert_allclose(chain.transition, counts / counts.sum(axis=1, keepdims=True), rtol=1e-14)
    assert chain.log_likelihood(genome) == pytest.approx(expected["log_likelihood"], rel=1e-11)
    assert_allclose(chain.stationary(), expected["stationary"], rtol=1e-10)


def test_a_few_distinct_words_are_not_taken_for_characters():
    with pytest.raises(pgm.EvidenceError, match=r"\[words\].*list\(text\)"):
        from_data(["sun", "rain"])
    assert from_data(["sun", "rain"], states=["sun", "rain"]).transition.loc["sun", "rain"] == 1


def test_the_rows_of_an_array_are_sequences():
    rows = [[0, 1, 1], [1, 0, 0]]
    assert from_data(np.array(rows)) == from_data(rows)


@pytest.mark.parametrize("last", ["a", None])
def test_a_partitioned_table_gives_the_same_chain(last):
    dd = pytest.importorskip("dask.dataframe")
    rows = pd.DataFrame({"id": [1, 1, 1, 2, 2, 2], "X": [*"abbba", last]})
    found = from_data(dd.from_pandas(rows, npartitions=2), by="id")
    assert_allclose(found.transition, from_data(rows, by="id").transition, atol=1e-6)
