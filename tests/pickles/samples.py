"""What the saved pickles hold. Release 0.1.0 wrote `released.pickle.gz`. None is regenerated."""

import numpy as np
import pandas as pd
from scipy import sparse

import pgm
from pgm import CPT, gallery
from tests.formats import test_version_2
from tests.formats.samples import every_kind


def coupled():
    """Two chains that look back two steps, with a static state and a static number."""
    rng = np.random.default_rng(0)

    def rows(*shape):
        return rng.dirichlet(np.ones(shape[-1]), shape[:-1])

    return pgm.DynamicBayesNet(
        static=[CPT("Site", rows(2)), pgm.Gaussian("Height", [0.0, 1.0], 1.0, "Site")],
        initial=[CPT("A", rows(3)), CPT("B", rows(2)), CPT("B[1]", rows(2, 2), "B[t-1]")],
        transition=[
            CPT("B", rows(2, 2, 3, 2), ["B[t-1]", "B[t-2]", "A[t-1]"]),
            CPT("A", rows(2, 3, 2, 3), ["Site", "A[t-1]", "B"]),
            CPT("Seen", rows(3, 2), "A"),
            pgm.Gaussian("Level", [0.0, 2.0], 1.0, "B"),
        ],
    )


def models():
    moves = np.array([[[0.5, 0.5], [0, 1]], [[1, 0], [0.25, 0.75]]])
    rewards = np.array([[1.0, 0], [0, 2]])
    cases = pd.DataFrame({"A": list("xxyy"), "B": [True, False, True, True], "C": list("uuuv")})
    return every_kind() | {
        "fitted": pgm.fit(pgm.DAG("A -> C <- B"), cases),
        "classifier": pgm.NaiveBayes.from_data(cases, "B"),
        "ruled": pgm.BayesNet([CPT("A", 0.5), CPT.noisy_or("B", {"A": 0.75}, leak=0.125)]),
        "oil": gallery.oil_wildcatter(),
        "grid": gallery.grid_world(),
        "dense_mdp": pgm.MDP.from_arrays(moves, rewards, 0.9),
        "sparse_mdp": pgm.MDP.from_arrays(list(map(sparse.csr_array, moves)), rewards, 0.9),
        "coupled": coupled(),
    }


def parts():
    return {
        "cpt": CPT("Wet", {False: 0.25, True: 0.75}, "Rain"),
        "unlabelled": CPT("Die", [0.25, 0.75]),
        "noisy_or": CPT.noisy_or("Wet", {"Rain": 0.75}, leak=0.125),
        "factor": pgm.Factor([[3, 1], [1, 3]], {"A": ["x", "y"], "B": [0, 1]}),
        "likelihood": pgm.Likelihood({"x": 0.25, "y": 1}),
    }


def streams():
    """Yield the name of each stream, a new one, what it had seen, and what it sees next."""
    seen = [True, None, False, {True, False}, True, True]
    flows = [{"Flow": 900.0}, {"Flow": 1e4, "Flood": True}, {}, {"Flow": 800.0}, {"Flood": False}]
    steps = [{"Height": 0.5, "Seen": 1}, {"Level": 1.5, "A": 2}, {"Seen": 0, "B": 1}, {}]
    steps += [{"Height": 0.5, "Level": -1.0}, {"Seen": 1}, {"Level": 0.25}]
    cases = {
        "umbrella": (gallery.umbrella_world(), seen),
        "river": (every_kind()["hmm"], flows),
        "maze": (gallery.maze_robot(), ["NSW", "NS", "NS", "N", "NS"]),
        "letters": (every_kind()["markov_chain"], ["a", None, "b", None, None, "a"]),
        "coupled": (coupled(), steps),
    }
    for name, (model, observations) in cases.items():
        for lag in (0, 2):
            for count in range(len(observations) - 1):
                stream = model.stream(lag=lag)
                yield (name, lag, count), stream, observations[:count], observations[count:]


def later_models():
    """Return what `version_2.pickle.gz` holds beside `later_streams`. Release 0.2.0 wrote it."""
    rows = pd.DataFrame({"A": list("xxyyxy"), "U": [0.5, 1, 2, 4, 3, 2], "V": [1.5, 1, 5, 7, 6, 2]})
    regression = pgm.fit(pgm.DAG("A -> U -> V"), rows)
    return models() | parts() | test_version_2.models() | {"regression": regression}


def later_streams():
    """Yield streams as `streams` does, of the kinds that release 0.1.0 did not have."""
    tracker = pgm.StateSpace([[1, 1], [0, 1]], [1, 0], 0.25 * np.eye(2), 4)
    heard = gallery.tiger().observations[0]
    listening = [{"Action": "listen"}, *[{"Observation": heard, "Action": "listen"}] * 4]
    cases = {
        "tracker": (tracker, [1.0, 2.5, None, 4.0, 5.5, 6.0]),
        "tiger": (gallery.tiger().network, listening),
    }
    for name, (model, observations) in cases.items():
        for lag, count in [(0, 1), (0, 3), (1, 3)]:
            stream = model.stream(model.variables[0], lag)
            yield (name, lag, count), stream, observations[:count], observations[count:]
