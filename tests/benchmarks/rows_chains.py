"""Stationary distributions against QuantEcon, and PageRank against igraph."""

from functools import partial

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, peak_memory, race, row
from tests.benchmarks.rows_queries import once_if_slow


@row("stationary", "Stationary distribution, building the chain included", mean=4, worst=1.5)
def stationary(options):
    import quantecon

    # Its MarkovChain finds the classes and then calls this, so is slower.
    quantecon.gth_solve(np.full((2, 2), 0.5))
    for size in (200, 500, 1000, 3000):
        if options.wants(case := f"{size} states"):
            table = np.random.default_rng(size).dirichlet(np.ones(size), size)
            ours, seconds = clock(lambda p=table: pgm.MarkovChain(p).stationary())
            theirs, peer_seconds = once_if_slow(partial(quantecon.gth_solve, table))
            assert np.allclose(ours, theirs, rtol=1e-10, atol=0), case
            yield Result(case, seconds, "QuantEcon gth_solve", peer_seconds)


def web(kind, count):
    """Return the number of pages, and `count` links between them, in random order.

    A "social" graph has popular pages and mixes quickly. In a "sites" graph most links stay
    within a site, and some sites link to no other, so that it mixes as slowly as the real web.
    """
    rng = np.random.default_rng(count)
    pages = count // 10
    origins = (0.9 * pages * rng.random(count) ** 1.5).astype(np.int64)
    ends = rng.permutation(pages)[(pages * rng.random(count) ** 3).astype(np.int64)]
    if kind == "sites":
        site = origins // 50
        local = (rng.random(count) < 0.9) | (site % 10 == 0)
        ends = np.where(local, site * 50 + (50 * rng.random(count) ** 2).astype(np.int64), ends)
    pairs = rng.permutation(np.unique(origins * pages + ends))
    used, codes = np.unique(np.divmod(pairs, pages), return_inverse=True)
    return len(used), *codes.reshape(2, -1)


def as_matrix(pages, origins, ends):
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(ends)), (origins, ends)), shape=(pages, pages))


def inputs(form, pages, origins, ends):
    """Return the links in one form, and igraph's quickest way from that form to the ranks."""
    import igraph

    def ranked(edges):
        return igraph.Graph(pages, edges, directed=True).pagerank()

    if form == "matrix":
        # Here igraph's time leaves out building its graph.
        ready = igraph.Graph(pages, np.c_[origins, ends], directed=True)
        return as_matrix(pages, origins, ends), ready.pagerank
    if form == "frame":
        frame = pd.DataFrame({"from": origins, "to": ends})
        return frame, lambda: ranked(zip(origins.tolist(), ends.tolist(), strict=True))
    import networkx as nx

    graph = nx.empty_graph(pages, nx.DiGraph)
    graph.add_edges_from(zip(origins.tolist(), ends.tolist(), strict=True))
    return graph, lambda: ranked(graph.edges)


@row("pagerank", "PageRank to 1e-10 in total", mean=4, worst=1.5)
def pagerank(options):
    for kind, count in [
        ("social", 10**5),
        ("sites", 10**5),
        ("sites", 10**6),
        ("social", 5 * 10**6),
    ]:
        forms = ["matrix", "frame", "networkx"][: 3 if count <= 10**6 else 2]
        cases = {form: f"{kind}, {count:,} links, {form}" for form in forms}
        if wanted := [form for form in forms if options.wants(cases[form])]:
            links = web(kind, count)
        for form in wanted:
            given, peer = inputs(form, *links)
            yield race(
                cases[form],
                lambda given=given: pgm.pagerank(given),
                {"igraph": peer},
                agree=lambda ours, theirs: np.abs(ours.sort_index() - theirs).sum() < 2e-10,
            )


@row(
    "pagerank-growth",
    "PageRank: 12 times the cost, over that of 10 times the links",
    mean=1,
    worst=1,
)
def growth(options):
    for kind in ("social", "sites"):
        if options.wants(kind):
            small, large = (as_matrix(*web(kind, count)) for count in (500_000, 5_000_000))
            yield from costs(kind, partial(pgm.pagerank, small), partial(pgm.pagerank, large))


def costs(case, small, large):
    """Yield the time and the memory of the call `large`, beside 12 times those of `small`."""
    tenth = "12 x a tenth the size"
    yield Result(f"{case}, time", clock(large)[1], tenth, 12 * clock(small)[1])
    yield Result(f"{case}, MB", peak_memory(large) / 1e9, tenth, 12 * peak_memory(small) / 1e9)
