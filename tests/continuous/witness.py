"""Networks in the corpus's layout, and their posteriors by enumeration and dense conditioning."""

import itertools
import math

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import pgm


def build(nodes):
    """Return the BayesNet of `{name: fields}`."""
    built = []
    for name, node in nodes.items():
        if "states" in node:
            shape = [len(nodes[parent]["states"]) for parent in node["parents"]]
            rows = np.reshape(node["rows"], (*shape, -1))
            built.append(pgm.CPT(name, rows, node["parents"], states=node["states"]))
            continue
        shape = [len(nodes[switch]["states"]) for switch in node["switches"]]
        weights = np.reshape(node["weights"], (*shape, len(node["parents"])))
        coefficients = {parent: weights[..., at] for at, parent in enumerate(node["parents"])}
        mean = np.reshape(node["intercept"], shape)
        std = np.sqrt(np.reshape(node["variance"], shape))
        built.append(pgm.Gaussian(name, mean, std, node["switches"], coefficients=coefficients))
    return pgm.BayesNet(built)


def random_nodes(rng, discrete=3, numeric=6, exact=False):
    """Return a mixed network. If `exact`, some of the first half of its numbers have no noise."""
    nodes = {}

    def some(prefix, chance):
        return [name for name in nodes if name[0] == prefix and rng.random() < chance]

    def rows(parents):
        return math.prod(len(nodes[parent]["states"]) for parent in parents)

    for at in range(discrete):
        parents, states = some("S", 0.5), list("abc"[: rng.integers(1, 4)])
        table = rng.dirichlet(np.ones(len(states)), rows(parents))
        nodes[f"S{at}"] = {"states": states, "parents": parents, "rows": table}
    for at in range(numeric):
        switches, parents = some("S", 0.35), some("X", 0.45)
        count = rows(switches)
        is_noisy = rng.random(count) < (0.5 if exact and at < numeric // 2 else 2)
        nodes[f"X{at}"] = {
            "switches": switches,
            "parents": parents,
            "intercept": rng.normal(size=count),
            "weights": rng.normal(size=(count, len(parents))),
            "variance": rng.uniform(0.3, 2, count) * is_noisy,
        }
    return nodes


class Dense:
    """For each joint state that the evidence allows: its weight, and the normal of the numbers."""

    def __init__(self, nodes, given=None, do=None):
        do = do or {}
        given = {name: value for name, value in (given or {}).items() if value == value and value}
        self.discrete = [name for name in nodes if "states" in nodes[name]]
        self.numeric = [name for name in nodes if name not in self.discrete]
        self.states, logs, means, covs = [], [], [], []
        seen = [self.numeric.index(name) for name in given if name in self.numeric]
        values = np.array([given[self.numeric[at]] for at in seen])
        for labels in itertools.product(*[nodes[name]["states"] for name in self.discrete]):
            state = dict(zip(self.discrete, labels, strict=True))
            if any((given | do).get(name, label) != label for name, label in state.items()):
                continue
            log, mean, cov = self._prior(nodes, state, do)
            if seen:
                block = cov[np.ix_(seen, seen)]
                log += multivariate_normal(mean[seen], block).logpdf(values)
                gain = np.linalg.solve(block, cov[seen]).T
                mean = mean + gain @ (values - mean[seen])
                cov = cov - gain @ cov[seen]
            self.states.append(state)
            logs.append(log)
            means.append(mean)
            covs.append(cov)
        self.log_evidence = logsumexp(logs)
        self.weights = np.exp(np.array(logs) - self.log_evidence)
        self.means, self.covs = np.array(means), np.array(covs)
        self.mean = self.weights @ self.means
        gaps = self.means - self.mean
        self.cov = np.tensordot(self.weights, self.covs + gaps[:, :, None] * gaps[:, None], 1)

    def _prior(self, nodes, state, do):
        def row(parents):
            number = 0
            for parent in parents:
                labels = nodes[parent]["states"]
                number = number * len(labels) + labels.index(state[parent])
            return number

        log = sum(
            math.log(nodes[v]["rows"][row(nodes[v]["parents"])][nodes[v]["states"].index(state[v])])
            for v in self.discrete
            if v not in do
        )
        count = len(self.numeric)
        weights = np.zeros((count, count))
        intercepts = np.array([do.get(name, 0.0) for name in self.numeric])
        variances = np.zeros(count)
        for at, name in enumerate(self.numeric):
            if name not in do:
                node = nodes[name]
                own = row(node["switches"])
                weights[at, list(map(self.numeric.index, node["parents"]))] = node["weights"][own]
                intercepts[at] = node["intercept"][own]
                variances[at] = node["variance"][own]
        spread = np.linalg.inv(np.eye(count) - weights)
        return log, spread @ intercepts, spread * variances @ spread.T

    def probabilities(self, *names):
        """Return `{joint state: probability}`."""
        found = {}
        for state, weight in zip(self.states, self.weights, strict=True):
            key = tuple(state[name] for name in names)
            found[key] = found.get(key, 0) + weight
        return found
