"""`pgm compile`: small jobs that between them reach every kernel, and so fill numba's cache."""

from argparse import Namespace
from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd

from pgm import gallery
from pgm.cli.report import Report
from pgm.data.evidence import Likelihood
from pgm.errors import PGMError, repair
from pgm.factors.observations import Observations
from pgm.graph.dag import DAG
from pgm.inference.branch_and_bound import Search
from pgm.inference.by_holes import ByHoles
from pgm.inference.plan import plan
from pgm.inference.pruning import possible_states
from pgm.kernels.elimination.flat_graph import whole
from pgm.kernels.jit import compilation
from pgm.learning.fitting import fit
from pgm.learning.structure.checking import check_data
from pgm.learning.structure.learn import learn_structure
from pgm.nodes.gaussian import Gaussian
from pgm.templates.hmm import HMM
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdp import MDP
from pgm.templates.naive_bayes import NaiveBayes
from pgm.templates.pagerank import pagerank
from pgm.templates.state_space import StateSpace


def _elimination() -> None:
    net = gallery.burglary()
    given = {"JohnCalls": Likelihood({True: 0.9, False: 0.2})}
    net.query(["Burglary", "Alarm"], given)
    net.marginals(given)
    net.sensitivity({"Burglary": True}, given)
    gallery.incinerator().marginals({"Light": 1.1})
    net.most_likely(given=given)
    net.impute(net.sample(4, given, seed=0).assign(Alarm=None))
    # No small model repays pruning its holes or its states, so no public call would do it.
    ByHoles(net._engine_model, Observations(1), kept=[0])
    graph = net._engine.graph
    narrowed = plan(graph, scopes=possible_states(graph, whole(graph)))
    Search(narrowed, lambda _: (0.0, np.zeros(0, np.int32))).settles(sweeps=2, affordable=0)


def _hidden_markov_models() -> None:
    for size in (2, 4, 8, 9):  # Each width of vector has a kernel of its own.
        hmm = HMM(np.full((size, size), 1 / size), Gaussian("Y", np.arange(size), 1))
        readings = hmm.sample(3, seed=0)["Y"]
        hmm.smooth(readings)
        hmm.most_likely(readings)
        fit(hmm, readings, max_iter=1, tol=0)
    HMM.from_data(np.sin(np.arange(2000) ** 2), 2, lags=1, restarts=1, max_iter=1, tol=0)


def _kalman() -> None:
    StateSpace(1, 1, 1, 1).smooth([[1.0, 2.0]] * 100)


def _learning() -> None:
    from scipy.sparse import csr_array

    rows = pd.DataFrame({"A": list("xxyy"), "B": list("uvuv"), "C": [0.5, 1.5, 2.5, 4.0]})
    NaiveBayes.from_data(rows, "A").predict(rows)
    labels = pd.concat([rows[["A", "B"]]] * 10_000, ignore_index=True)
    check_data(learn_structure(labels), labels)
    learn_structure({"A": [0.5, 1.5, 2.0, 4.0], "B": [1.5, 3.0, 4.5, 8.0]})
    for dtype in (int, float):
        counts = csr_array(np.eye(2, dtype=dtype))
        NaiveBayes.from_data(counts, [0, 1], kinds="multinomial").predict(counts)
        NaiveBayes.from_data(counts, [0, 1], kinds="bernoulli").predict(counts)


def _chains() -> None:
    from scipy.sparse import csr_array

    pagerank([(0, 1), (1, 2)])
    gallery.weather().stationary()
    MarkovChain(csr_array([[0.5, 0.5], [0.5, 0.5]])).stationary()
    for size in (300, 20_000):  # The first is eliminated, and the second iterated.
        origins = np.arange(4 * size) // 4
        ends = np.random.default_rng(0).integers(size, size=4 * size)
        moves = csr_array((np.full(4 * size, 0.25), (origins, ends)))
        MarkovChain(moves).stationary(start=0)


def _decisions() -> None:
    world = gallery.grid_world(["." * 11 + "+"] + ["." * 12] * 11, discount=0.999)
    world.solve()
    world.simulate("up", (1, 1), 3, seed=0)
    gallery.grid_world().solve()
    MDP.from_arrays(np.full((2, 50, 50), 0.02), np.eye(50, 2), 0.9).solve()
    gallery.tiger().solve()


def _graphs() -> None:
    dag = DAG("X <- Z -> Y <- X")
    dag.d_separated("X", "Y")
    dag.adjustment_set("X", "Y")


JOBS: dict[str, Callable[[], None]] = {
    "elimination": _elimination,
    "hmm": _hidden_markov_models,
    "kalman": _kalman,
    "learning": _learning,
    "chains": _chains,
    "decisions": _decisions,
    "graphs": _graphs,
}


def run_compile(options: Namespace) -> Report:
    """Compile the kernels ahead of time, as for a container or a server."""
    for part in options.parts:
        if part not in JOBS:
            raise PGMError(f"There is no part {part!r} to compile. {repair(part, JOBS)}")
    seconds = {}
    with compilation("always"):
        for part in options.parts or JOBS:
            start = perf_counter()
            JOBS[part]()
            seconds[part] = perf_counter() - start
    lines = [f"{part:<12}{taken:6.1f} s" for part, taken in seconds.items()]
    return Report("\n".join(lines), seconds)
