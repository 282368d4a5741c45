"""Random graphs and questions, and slow answers taken straight from the definitions."""

import random
from itertools import chain, combinations

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from pgm import CPT, DAG, BayesNet

seeds = st.integers(0, 2**32)


def random_dag(rng, fewest=2, most=8, confounded=False):
    """Return a graph whose declared order has nothing to do with its arcs."""
    names = [f"V{at}" for at in range(rng.randint(fewest, most))]
    density = rng.uniform(1, 4) / len(names)
    pairs = combinations(rng.sample(names, len(names)), 2)
    arcs = [pair for pair in pairs if rng.random() < density]
    if not confounded:
        return DAG(arcs, variables=names)
    density = rng.uniform(0, 2) / len(names)
    bidirected = [pair for pair in combinations(names, 2) if rng.random() < density]
    hidden = rng.sample(names, min(rng.choice([0, 0, 1, 2]), len(names) - 2))
    return DAG(arcs, variables=names, bidirected=bidirected, hidden=hidden)


def observed(dag):
    return [name for name in dag.variables if name not in dag.hidden]


def spelt_out(dag):
    """Return the networkx graph in which each bidirected arc is a node of its own."""
    graph = nx.DiGraph(dag.edges)
    graph.add_nodes_from(dag.variables)
    graph.add_edges_from((f"U{a}{b}", end) for a, b in dag.bidirected for end in (a, b))
    return graph


def studies(seed, count=8, fewest=3, most=7):
    """Yield a graph with hidden causes, treatments, outcomes and the other observed variables."""
    rng = random.Random(seed)
    for _ in range(count):
        dag = random_dag(rng, fewest, most, confounded=True)
        x, y, *rest = rng.sample(observed(dag), len(observed(dag)))
        if x in dag.descendants(y) and rng.random() < 0.8:
            x, y = y, x
        sets = [x], [y], []
        for name in rest:
            rng.choices(sets, (1, 1, 12))[0].append(name)
        yield dag, *sets


def minimal_sets(candidates, works):
    valid = [set(subset) for subset in subsets(candidates) if works(subset)]
    return {frozenset(each) for each in valid if not any(other < each for other in valid)}


def questions(seed, count=8, **sizes):
    """Yield a graph and three disjoint sets, of which the first two are not empty."""
    rng = random.Random(seed)
    for _ in range(count):
        dag = random_dag(rng, **sizes)
        x, y, *rest = rng.sample(dag.variables, len(dag.variables))
        sets = [x], [y], [], []
        weights = rng.choice([(0, 0, 1, 2), (0, 0, 1, 1), (1, 1, 3, 4)])
        for name in rest:
            rng.choices(sets, weights)[0].append(name)
        yield dag, *sets[:3]


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def simple_paths(dag, xs, ys):
    skeleton = dag.graph.to_undirected()
    return [
        path
        for x in xs
        for path in nx.all_simple_paths(skeleton, x, ys)
        if not set(path[1:-1]) & {*xs, *ys}
    ]


def colliders(dag, path):
    triples = zip(path, path[1:], path[2:], strict=False)
    return [b for a, b, c in triples if dag.graph.has_edge(a, b) and dag.graph.has_edge(c, b)]


def blockers(dag, path, given):
    def blocks(node):
        if node in colliders(dag, path):
            return not ({node} | nx.descendants(dag.graph, node)) & set(given)
        return node in given

    return list(filter(blocks, path[1:-1]))


def random_model(dag, seed, most=3):
    """Return a Bayes net over `spelt_out(dag)`, with random tables that have no zero."""
    rng = np.random.default_rng(seed)
    graph = spelt_out(dag)
    sizes = {name: int(rng.integers(2, most + 1)) if name in dag.variables else 2 for name in graph}
    nodes = []
    for name, size in sizes.items():
        parents = list(graph.pred[name])
        shape = [sizes[parent] for parent in parents]
        nodes.append(CPT(name, rng.dirichlet(np.ones(size), shape), parents))
    return BayesNet(nodes)
