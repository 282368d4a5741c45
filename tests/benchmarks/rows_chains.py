"""Stationary distributions against QuantEcon, and PageRank against igraph."""

import tracemalloc

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, clock, race, row


@row("stationary", "Stationary distribution, building the chain included", mean=4, worst=1.5)
def stationary(options):
    import quantecon

    for size in (200, 500, 1000, 3000):
        if options.wants(case := f"{size} states"):
            table = np.random.default_rng(size).dirichlet(np.ones(size), size)
            peers = {
                "QuantEcon": lambda p=table: quantecon.MarkovChain(p).stationary_distributions[0],
                "QuantEcon gth_solve": lambda p=table: quantecon.gth_solve(p),
            }
            yield race(
                case,
                lambda p=table: pgm.MarkovChain(p).stationary(),
                peers,
                agree=lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-10, atol=0),
            )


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


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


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
            calls = [lambda links=links: pgm.pagerank(links) for links in (small, large)]
            less, more = (clock(call)[1] for call in calls)
            yield Result(f"{kind}, time", more, "12 x a tenth of the links", 12 * less)
            less, more = (peak_bytes(call) / 1e9 for call in calls)
            yield Result(
                f"{kind}, memory (MB, not ms)", more, "12 x a tenth of the links", 12 * less
            )
