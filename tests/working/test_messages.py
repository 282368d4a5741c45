"""An HMM's tables, against sums and maxima over every path."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import gallery


@pytest.mark.parametrize("seed", range(6))
def test_tables_are_sums_and_maxima_over_paths(seed):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.ones(3), 3) * (1 - np.eye(3) * (seed % 2))
    moves /= moves.sum(axis=1, keepdims=True)
    sensor = rng.dirichlet(np.ones(2), 3)
    start = rng.dirichlet(np.ones(3))
    evidence = [1, None, 0, 1]
    seen = np.array([np.ones(3) if each is None else sensor[:, each] for each in evidence])

    def onward(path, first):
        steps = range(1, len(path))
        return np.prod([moves[path[t - 1], path[t]] * seen[first + t, path[t]] for t in steps])

    found = pgm.HMM(moves, sensor, start).messages(evidence)
    assert not found.scaled
    for t, state in product(range(4), range(3)):
        paths = [(*before, state) for before in product(range(3), repeat=t)]
        joints = [start[path[0]] * seen[0, path[0]] * onward(path, 0) for path in paths]
        later = sum(onward((state, *after), t) for after in product(range(3), repeat=3 - t))
        assert found.forward.iloc[t, state] == pytest.approx(sum(joints), rel=1e-12)
        assert found.viterbi.iloc[t, state] == pytest.approx(max(joints), rel=1e-12)
        assert found.backward.iloc[t, state] == pytest.approx(later, rel=1e-12)


@pytest.mark.parametrize(("steps", "scaled"), [(400, False), (1000, True)])
def test_rows_are_scaled_only_where_they_would_underflow(steps, scaled):
    hmm = gallery.umbrella_world()
    evidence = [True, False] * (steps // 2)
    found = hmm.messages(evidence)
    assert found.scaled == scaled
    both = found.forward * found.backward
    np.testing.assert_allclose(both.div(both.sum(axis=1), axis=0), hmm.smooth(evidence), rtol=1e-9)
    totals = np.log(both.sum(axis=1)) + found.log_scales[["forward", "backward"]].sum(axis=1)
    np.testing.assert_allclose(totals, hmm.log_likelihood(evidence), rtol=1e-11)
    best = np.log(found.viterbi.iloc[-1].max()) + found.log_scales["viterbi"].iloc[-1]
    assert best == pytest.approx(hmm.most_likely(evidence).log_probability, rel=1e-11)


def test_numeric_readings_keep_their_index_and_their_density():
    hmm = pgm.HMM(np.full((2, 2), 0.5), pgm.Gaussian("Y", [0, 3], 1))
    readings = pd.Series([0.2, np.nan, 2.5], pd.date_range("2020-01-01", periods=3))
    found = hmm.messages(readings)
    assert found.forward.index.equals(readings.index)
    assert np.log(found.forward.iloc[-1].sum()) == pytest.approx(hmm.log_likelihood(readings))
    assert found._repr_html_().count("<table") == 3


@pytest.mark.parametrize(
    ("evidence", "message"),
    [([0, 1], "step 1"), ([], "at least one"), ([[0], [0]], "one sequence")],
)
def test_what_has_no_tables_is_refused(evidence, message):
    with pytest.raises(pgm.EvidenceError, match=message):
        pgm.HMM(np.eye(2), np.eye(2)).messages(evidence)
