import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import pgm
from pgm.errors import ModelError
from tests.chains import shapes

PAGES = ["home", "news", "shop", "faq", "lone"]
LINKS = [
    ("home", "news", 1),
    ("home", "news", 1),
    ("home", "shop", 1),
    ("news", "home", 1),
    ("news", "faq", 3),
    ("shop", "home", 0),
]
RANKS = [0.1793583778, 0.2317482819, 0.1809300749, 0.2778513976, 0.1301118679]


def frame():
    return pd.DataFrame([*LINKS, ("lone", "lone", 0)], columns=["from", "to", "weight"])


def multigraph():
    graph = nx.empty_graph(PAGES, nx.MultiDiGraph)
    graph.add_weighted_edges_from(LINKS)
    return graph


def categorical():
    return frame()[:-1].astype({"from": pd.CategoricalDtype(PAGES), "to": "category"})


def by_dense_solve(weights, damping, jump):
    totals = weights.sum(axis=1, keepdims=True)
    follow = np.where(totals > 0, weights / np.where(totals > 0, totals, 1), jump)
    return np.linalg.solve(np.eye(len(jump)) - damping * follow.T, (1 - damping) * jump)


@pytest.mark.parametrize(
    "links",
    [
        frame,
        multigraph,
        categorical,
        lambda: frame()[["weight", "to", "from"]].assign(note="seen"),
        lambda: frame().set_axis(["a", "b", "clicks"], axis=1),
        lambda: frame().assign(weight=lambda links: links["weight"] * 5e307),
        lambda: [*LINKS, ("lone", "lone", 0)],
        lambda: nx.to_pandas_adjacency(multigraph()),
        lambda: nx.to_pandas_adjacency(multigraph())[PAGES[::-1]],
        lambda: nx.to_pandas_adjacency(multigraph()).reset_index(),
        lambda: nx.to_pandas_adjacency(multigraph()).reset_index(drop=True),
        lambda: dict(nx.to_pandas_adjacency(multigraph()).iterrows()),
        lambda: frame()[["to", "from", "weight"]].set_axis(["ToPage", "from_page", "n"], axis=1),
        lambda: (
            {"home": ["news", "news", "shop"], "news": {"home": 1, "faq": 3}}
            | dict.fromkeys(PAGES[2:], ())
        ),
    ],
)
def test_dead_ends_jump_and_repeated_links_add_up(either_way, links):
    ranks = pgm.pagerank(links())
    assert ranks.index.tolist() == PAGES
    assert_allclose(ranks, RANKS, rtol=1e-9)


@pytest.mark.parametrize(
    "jump", ["home", {"home"}, {"home": 7}, pd.Series({"faq": 0, "home": 1}), [1, 0, 0, 0, 0]]
)
def test_dead_ends_follow_the_jump(jump):
    expected = [0.4522328999, 0.2562653100, 0.1281326550, 0.1633691351, 0]
    assert_allclose(pgm.pagerank(frame(), jump=jump), expected, rtol=1e-9)


@given(
    seed=st.integers(0, 10**6),
    damping=st.sampled_from([0, 0.5, 0.85, 0.99, 0.9999]),
    form=st.sampled_from([sparse.csr_array, sparse.coo_matrix, sparse.csc_array, np.array]),
)
def test_the_total_error_is_under_the_bound(either_way, seed, damping, form):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 25)
    weights = rng.integers(4, size=(size, size)) * (rng.random((size, size)) < 2.5 / size)
    jump = rng.random(size) * (rng.random(size) < 0.5) + np.eye(size)[0]
    ranks = pgm.pagerank(form(weights), damping, jump)
    assert abs(ranks - by_dense_solve(weights, damping, jump / jump.sum())).sum() < 1e-10


@pytest.mark.parametrize("damping", [0.85, 0.999])
@pytest.mark.parametrize("links", [shapes.cycle(400).T, shapes.grid(20), shapes.tree(400)])
def test_slowly_mixing_graphs_meet_the_bound(links, damping):
    expected = by_dense_solve(links.toarray(), damping, np.eye(400)[0])
    assert abs(pgm.pagerank(links, damping, jump=0) - expected).sum() < 1e-10


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize("weight", ["weight", "cost", None])
def test_graphs_mean_what_they_mean_to_networkx(kind, weight):
    graph = kind([((0, 1), "b"), ("b", (0, 1)), ("b", 3), (3, 3), (3, "e")])
    graph.add_edge("b", "e", weight=4, cost=0.5)
    for each in (graph, graph.subgraph(["b", 3, "e"])):
        expected = nx.pagerank(each, weight=weight, tol=1e-15, max_iter=1000)
        assert pgm.pagerank(each, weight=weight).to_dict() == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("ids", [[2, 0, 1], [10**12, -4, 7], [2.5, 0.5, 1.5], [(1, 2), "a", 3]])
def test_pages_keep_their_labels_in_the_order_first_met(either_way, ids):
    ranks = pgm.pagerank(pd.DataFrame({"from": [ids[0], ids[2]], "to": [ids[1], ids[1]]}))
    assert [(page, type(page)) for page in ranks.index] == [(page, type(page)) for page in ids]
    assert_allclose(ranks, np.array([1, 2.7, 1]) / 4.7, rtol=1e-9)


@pytest.mark.parametrize("form", [pd.DataFrame, np.ndarray.tolist])
def test_a_square_table_of_numbers_is_a_matrix(form):
    assert_allclose(pgm.pagerank(form(nx.to_numpy_array(multigraph()))), RANKS, rtol=1e-9)


def test_a_page_read_as_text_in_one_column_is_the_same_page():
    ranks = pgm.pagerank(pd.DataFrame({"from": [1, 2], "to": ["2", "exit"]}))
    assert ranks.index.tolist() == [1, 2, "exit"]


def test_with_no_jumps_the_ranks_are_the_stationary_distribution():
    assert_allclose(pgm.pagerank(nx.path_graph(3), damping=1), [0.25, 0.5, 0.25], rtol=1e-14)
    with pytest.raises(ModelError, match="not unique"):
        pgm.pagerank(nx.Graph([(0, 1), (2, 3)]), damping=1)


@pytest.mark.parametrize("damping", [0.85, 1])
def test_the_links_are_left_as_they_were(damping):
    links = sparse.csr_array(([1.0, 2, 0, 1], [1, 1, 0, 0], [0, 3, 4]))
    pgm.pagerank(links, damping)
    assert (links.data.tolist(), links.indices.tolist()) == ([1, 2, 0, 1], [1, 1, 0, 0])


@pytest.mark.parametrize(
    ("links", "options", "message"),
    [
        (frame(), {"damping": 1.5}, "0 to 1, not 1.5"),
        (frame(), {"damping": np.nan}, "0 to 1"),
        (frame(), {"jump": "hom"}, "Did you mean 'home'"),
        (frame(), {"jump": {"home": -1, "faq": 2}}, "0 or more"),
        (frame(), {"jump": {}}, "not all 0"),
        (frame(), {"jump": ["home", "faq"]}, "as a set"),
        (frame(), {"weight": "wieght"}, "Did you mean 'weight'"),
        (frame().replace(3, -3), {}, "from 'news' to 'faq' has the weight -3"),
        (frame().replace(3, np.nan), {}, "weight nan"),
        (frame().assign(weight="heavy"), {}, "must be numbers"),
        (frame().replace("faq", None), {}, "row 4 has no page in the column 'to'"),
        (frame().rename(columns={"weight": "weights"}).assign(a=1), {}, "weight='weights'"),
        (frame()[["from"]], {}, "from, to and optionally weight"),
        (frame()[:0], {}, "no pages"),
        (nx.DiGraph(), {}, "no pages"),
        (sparse.csr_array((2, 3)), {}, "square"),
        ("links.csv", {}, "not str"),
        (frame().rename(columns={"weight": "id"}), {}, "weight='id' if that column"),
        (frame().set_axis(["a", "b", "year"], axis=1), {}, "weight=None"),
        ([[0, 1, 1], [1, 0, 0], [0, 1, 0]], {}, "adjacency matrix or a list of links"),
        (pd.DataFrame([[0, 1], [1, 1]]), {}, "adjacency matrix or a list of links"),
        (pd.DataFrame(np.eye(3), columns=list("abc")), {}, "adjacency matrix or a list of links"),
        (multigraph(), {"weight": "wieght"}, "Did you mean 'weight'"),
        (nx.DiGraph([(0, 1, {"Weight": 2})]), {}, "Did you mean 'Weight'"),
        (nx.path_graph(3), {"weight": "cost"}, "has no 'cost'"),
        (np.eye(2), {"weight": "cost"}, "has no 'cost'"),
        (np.ma.masked_equal([[0, 1], [2, 0]], 2), {}, "masked"),
    ],
)
def test_mistakes_are_named(links, options, message):
    with pytest.raises(ModelError, match=message):
        pgm.pagerank(links, **options)


def test_wikipedia_votes(corpus):
    folder = corpus / "datasets" / "graphs"
    links = pd.read_csv(folder / "wiki_vote.tsv.gz", sep="\t")
    published = pd.read_csv(folder / "wiki_vote.pagerank.tsv", sep="\t", index_col=0)["pagerank"]
    expected = json.loads((folder / "wiki_vote.expected.json").read_text())
    assert abs(pgm.pagerank(links) - published).sum(skipna=False) < 2e-10
    top = pgm.pagerank(links, jump=expected["personalised_source"]).nlargest(10)
    assert top.to_dict() == pytest.approx(dict(expected["personalised_top10"]), abs=1e-10)


@pytest.mark.parametrize("weight", [1.0, 0.1])
@pytest.mark.parametrize("size", [150, 200_001])
def test_a_page_with_very_many_links_gathers_no_rounding(either_way, monkeypatch, size, weight):
    monkeypatch.delattr("pgm.solvers.pagerank._as_chain")
    leaves = np.arange(1, size)
    spokes = sparse.csr_array((np.full(size - 1, weight), (0 * leaves, leaves)), (size, size))
    # Half of the time is spent on the hub, and jumps that land likewise leave that as it is.
    shares = np.append(0.5, np.full(size - 1, 0.5 / (size - 1)))
    assert abs(pgm.pagerank(spokes + spokes.T, 0.999, shares) - shares).sum() < 1e-13


@pytest.mark.parametrize("step", [1, 1000, -1])
@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_whole_numbers_are_pages_like_any_others(either_way, step, kind):
    ids = (step * np.random.default_rng(0).integers(900, size=(2000, 2))).astype(kind)
    ranks = pgm.pagerank(pd.DataFrame(ids))
    expected = pgm.pagerank(nx.MultiDiGraph(list(map(tuple, ids.tolist()))))
    assert ranks.index.dtype == kind
    assert ranks.index.tolist() == expected.index.tolist()
    assert abs(ranks - expected).sum() < 2e-10


def test_a_link_may_name_its_page_by_an_equal_number():
    assert_allclose(pgm.pagerank({0: [1.0], 1: [np.int8(0)]}), [0.5, 0.5])
