"""d-separation of random sets."""

import random
from dataclasses import replace

import networkx as nx

import pgm
from tests.benchmarks.harness import race, row
from tests.benchmarks.networks import networks

LARGE = 5_000


def random_graph(size, reach):
    """Return a graph in which each node has up to three parents among the `reach` before it."""
    rng, parents = random.Random(size), {}
    for node in range(size):
        earlier = range(max(0, node - reach), node)
        chosen = rng.sample(earlier, min(node, rng.choice([0, 1, 1, 2, 2, 3])))
        parents[f"V{node}"] = [f"V{parent}" for parent in chosen]
    return pgm.DAG.from_parents(parents)


def graphs(options):
    for name, net in networks(options):
        yield name, net.dag
    for name, reach in (("100,000 nodes, deep", 200), ("100,000 nodes, shallow", 100_000)):
        if options.wants(name):
            yield name, random_graph(100_000, reach)


def questions(names, count):
    """Return questions about two variables given a few, and every fifth about larger sets."""
    rng, asked = random.Random(0), []
    for at in range(count):
        ends, most = (min(3, len(names) // 2), len(names) // 10) if at % 5 == 4 else (1, 5)
        drawn = rng.sample(names, min(len(names), 2 * ends + rng.randint(0, min(most, 100))))
        x, y, given = drawn[:ends], drawn[ends : 2 * ends], drawn[2 * ends :]
        asked.append((x[0], y[0], given) if ends == 1 else (x, y, given))
    return asked


def as_set(names):
    return {names} if isinstance(names, str) else set(names)


def pyagrum_call(dag, asked):
    import pyagrum

    if len(dag.variables) > LARGE:
        # It takes quadratic time to build a BayesNet, so a bare graph is asked by node number.
        graph = pyagrum.DAG()
        graph.addNodes(len(dag.variables))
        for parent, child in dag.edges:
            graph.addArc(*dag._structure.names.select([parent, child]))
        numbered = [[set(dag._structure.names.select(names)) for names in sets] for sets in asked]
        return lambda: [graph.dSeparation(*sets) for sets in numbered]
    net = pyagrum.BayesNet()
    for name in dag.variables:
        net.add(pyagrum.RangeVariable(name, "", 0, 1))
    net.addArcs(dag.edges)
    return lambda: [net.isIndependent(*sets) for sets in asked]


def race_on(case, dag):
    asked = questions(dag.variables, 10 if len(dag.variables) > LARGE else 200)
    peers = {"pyAgrum": pyagrum_call(dag, asked)}
    # On a large graph networkx needs seconds for each question, far behind pyAgrum.
    if len(dag.variables) <= LARGE:
        graph, as_sets = dag.graph, [tuple(map(as_set, sets)) for sets in asked]
        peers["networkx"] = lambda: [nx.is_d_separator(graph, *sets) for sets in as_sets]
    result = race(case, lambda: [dag.d_separated(*sets) for sets in asked], peers)
    # A user waits for one question, so that is the time to report.
    return replace(result, ours=result.ours / len(asked), theirs=result.theirs / len(asked))


@row("d-separation", "d-separation of random sets", mean=2, worst=2)
def d_separation(options):
    for case, dag in graphs(options):
        yield race_on(case, dag)
