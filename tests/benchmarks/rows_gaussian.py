"""All marginals of Gaussian and mixed networks, with a tenth of the numbers observed."""

import itertools
import json
import math
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.harness import race, row
from tests.continuous.witness import build


def generated(reach, size=1000):
    """Return nodes that each have two parents, among the `reach` before them."""
    rng = np.random.default_rng(reach)
    nodes = {}
    for at in range(size):
        parents = rng.choice(np.arange(max(at - reach, 0), at), min(at, 2), replace=False)
        nodes[f"X{at}"] = {
            "switches": [],
            "parents": [f"X{parent}" for parent in parents],
            "intercept": [rng.normal()],
            "weights": [rng.uniform(-0.7, 0.7, len(parents)).tolist()],
            "variance": [rng.uniform(0.5, 2)],
        }
    return nodes


def models(options):
    if options.networks:
        folder = options.networks.parent / "continuous" / "networks"
        for path in sorted(set(folder.glob("*.json")) - set(folder.glob("*.answers.json"))):
            yield path.stem, json.loads(path.read_text())["nodes"]
    yield "1,000 nodes, banded", generated(10)
    yield "1,000 nodes, random", generated(1000)


def configurations(nodes):
    """Yield the probability of each joint state, and the row that it picks for each number."""
    discrete = [name for name in nodes if "states" in nodes[name]]
    sizes = {name: len(nodes[name]["states"]) for name in discrete}
    for states in itertools.product(*map(range, sizes.values())):
        state = dict(zip(discrete, states, strict=True))

        def row_of(parents, state=state):
            return np.ravel_multi_index([state[p] for p in parents], [sizes[p] for p in parents])

        chances = [nodes[v]["rows"][row_of(nodes[v]["parents"])][state[v]] for v in discrete]
        rows = {v: row_of(node["switches"]) for v, node in nodes.items() if v not in sizes}
        yield math.prod(chances), rows


def mixed(parts):
    """Return the means and stds of a mixture, from the log weight, means and variances of each."""
    logs, means, variances = map(np.array, zip(*parts, strict=True))
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    mean = weights @ means
    return np.column_stack([mean, np.sqrt(weights @ (variances + (means - mean) ** 2))])


def with_pgmpy(nodes, given, hidden):
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    net = LinearGaussianBayesianNetwork([(p, v) for v in nodes for p in nodes[v]["parents"]])
    net.add_nodes_from(nodes)
    for name, node in nodes.items():
        beta = [*node["intercept"], *node["weights"][0]]
        net.add_cpds(LinearGaussianCPD(name, beta, node["variance"][0] ** 0.5, node["parents"]))
    evidence = pd.DataFrame([given])

    def call():
        names, means, cov = net.predict_probability(evidence)
        order = pd.Index(names).get_indexer(hidden)
        return np.column_stack([means[0], np.sqrt(cov.diagonal())])[order]

    return call


def with_gtsam(nodes, given, hidden):
    """Its graphs are built beforehand, with the evidence in them: one for each joint state."""
    import gtsam

    key = {name: at for at, name in enumerate(hidden)}
    graphs = []

    def equation(blocks, target):
        if len(blocks) <= 3:
            unit = gtsam.noiseModel.Unit.Create(1)
            return gtsam.JacobianFactor(*itertools.chain(*blocks), target, unit)
        # Its Python constructors stop at three variables, so a wider factor is a sum of terms.
        terms = gtsam.GaussianFactorGraph()
        zero = np.zeros((1, 1))
        for i, a in blocks:
            terms.push_back(
                gtsam.HessianFactor(i, a * a, a[0] * target, target[0] ** 2 / len(blocks))
            )
        for (i, a), (j, b) in itertools.combinations(blocks, 2):
            terms.push_back(gtsam.HessianFactor(i, j, zero, a * b, zero[0], zero, zero[0], 0))
        return gtsam.HessianFactor(terms)

    for chance, rows in configurations(nodes):
        graph = gtsam.GaussianFactorGraph()
        log = math.log(chance)
        for name, at in rows.items():
            node = nodes[name]
            std = max(node["variance"][at], 1e-10) ** 0.5
            terms = {name: 1} | dict(
                zip(node["parents"], np.negative(node["weights"][at]), strict=True)
            )
            target = node["intercept"][at] - sum(terms[v] * given[v] for v in terms if v in given)
            blocks = [
                (key[v], np.array([[weight / std]])) for v, weight in terms.items() if v in key
            ]
            log -= math.log(std) + (0 if blocks else (target / std) ** 2 / 2)
            if blocks:
                graph.push_back(equation(blocks, np.array([target / std])))
        graphs.append((log, graph))

    def part(log, graph):
        tree = graph.eliminateMultifrontal()
        solution = tree.optimize()
        variances = [tree.marginalCovariance(at)[0, 0] for at in key.values()]
        if len(graphs) > 1:
            log -= graph.error(solution) + tree.logDeterminant()
        return log, solution.vector(), variances

    return lambda: mixed([part(*each) for each in graphs])


def agree(hidden, ours, theirs):
    ours = ours.loc[hidden].to_numpy()
    return (abs(ours - theirs) <= 1e-4 * (ours[:, 1:] + 1)).all()


@row("gaussian-marginals", "All marginals of a Gaussian or mixed network", mean=4, worst=2)
def gaussian_marginals(options):
    for case, nodes in models(options):
        if options.wants(case):
            net = build(nodes)
            numbers = [name for name in nodes if "states" not in nodes[name]]
            drawn = net.sample(1, seed=0).iloc[0]
            given = {name: float(drawn[name]) for name in numbers[::-10]}
            hidden = [name for name in numbers if name not in given]
            peers = {"gtsam": with_gtsam(nodes, given, hidden)}
            if len(numbers) == len(nodes):
                peers["pgmpy"] = with_pgmpy(nodes, given, hidden)
            ours = partial(lambda net, given: net.marginals(given).numeric, net, given)
            yield race(case, ours, peers, partial(agree, hidden))
