"""The kernels of plain chains, at each width of vector, against a recursion in logarithms."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import logsumexp

import pgm
from pgm.arrays import dense, log_of
from pgm.kernels.hmm import tuning
from tests.witness import random_rows

pytestmark = pytest.mark.usefixtures("either_way")
LENGTHS = [70, 3, 9, 5, 1, 4, 4]


def witness(initial, moves, logs):
    """Return ln P(evidence), the posteriors, the expected moves, and the best path."""
    moves, past, future = log_of(moves), [log_of(initial) + logs[0]], [0 * logs[0]]
    best = past.copy()
    for now, later in zip(logs[1:], logs[:0:-1], strict=True):
        past.append(logsumexp(past[-1][:, None] + moves, axis=0) + now)
        best.append((best[-1][:, None] + moves).max(axis=0) + now)
        future.insert(0, logsumexp(moves + later + future[0], axis=1))
    past, future, total = np.array(past), np.array(future), logsumexp(past[-1])
    counts = np.exp(past[:-1, :, None] + moves + (logs + future)[1:, None] - total).sum(axis=0)
    path = [best.pop().argmax()]
    while best:
        path.insert(0, (best.pop() + moves[:, path[0]]).argmax())
    return total, np.exp(past + future - total), counts, path


@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 9, 21])
@pytest.mark.parametrize(("zeros", "apart"), [(0, 1), (0, 40), (0.5, 1), (0.5, 40), (0.97, 1)])
def test_ragged_sequences_with_holes(size, zeros, apart, monkeypatch):
    monkeypatch.setattr(tuning, "PIECE_CELLS", size * (20 if size % 3 else 1000))
    rng = np.random.default_rng(size)
    initial, moves = random_rows(rng, size), random_rows(rng, (size, size), zeros)
    means, stds = apart * rng.normal(size=size), 0.5 + rng.random(size)
    table = sparse.csr_array(moves) if zeros > 0.9 else moves
    model = pgm.HMM(table, pgm.Gaussian("Y", means, stds), initial)
    values = rng.choice(means, sum(LENGTHS)) + rng.normal(size=sum(LENGTHS))
    values[[10, 75]] = np.nan
    rows = pd.DataFrame({"Y": values, "id": np.repeat(range(len(LENGTHS)), LENGTHS)})
    logs = np.nan_to_num(stats.norm.logpdf(values[:, None], means, stds))
    parts = [witness(initial, moves, part) for part in np.split(logs, np.cumsum(LENGTHS)[:-1])]
    totals, posteriors, counts, paths = zip(*parts, strict=True)

    np.testing.assert_allclose(model.log_likelihood(rows, by="id"), totals, rtol=1e-11)
    np.testing.assert_allclose(model.smooth(rows, by="id"), np.vstack(posteriors), atol=1e-9)
    assert model.most_likely(rows, by="id").states.tolist() == np.concatenate(paths).tolist()
    steps = model._expectations(model._read(rows, by="id"))
    found = sum(dense(step.counts[model._place_at(0, 1)]).ravel() for step in steps)
    np.testing.assert_allclose(found, sum(counts).ravel(), atol=1e-8)


@pytest.mark.parametrize("size", [2, 3, 8, 12])
def test_paths_that_tie_on_paper_go_to_the_first_state(size):
    # State 0 is likelier to start but less likely to show the symbol, by the same factor.
    initial, shows = np.ones(size), np.full(size, 0.7)
    initial[0], shows[0] = 7, 0.1
    initial /= initial.sum()
    model = pgm.HMM(np.tile(initial, (size, 1)), np.c_[shows, 1 - shows], initial)
    assert set(model.most_likely([0] * 100).states) == {0}


def test_the_first_impossible_row_is_named_when_sequences_run_abreast():
    model = pgm.HMM(np.full((9, 9), 1 / 9), np.tile([1.0, 0.0], (9, 1)), np.full(9, 1 / 9))
    rows = pd.DataFrame(
        {model.variables[1]: [0, 0, 0, 1] + [1, 0, 0, 0] * 3, "id": sorted("abcd" * 4)}
    )
    with pytest.raises(pgm.ImpossibleEvidenceError, match="step 3 of sequence 'a'"):
        model.most_likely(rows, by="id")


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    monkeypatch.setattr(tuning, "PIECE_CELLS", 300)
    rng, answers = np.random.default_rng(0), []
    model = pgm.HMM(random_rows(rng, (9, 9)), random_rows(rng, (9, 3)))
    rows = model.sample(6, seed=0, sequences=20)
    for threads in "13":
        monkeypatch.setenv("PGM_THREADS", threads)
        answers.append(model.smooth(rows, by="sequence"))
    assert answers[0].equals(answers[1])


def test_a_faint_likelihood_keeps_its_size():
    model = pgm.HMM([[1.0]], [[1.0, 0.0]])
    evidence = [pgm.Likelihood({0: 1e-305, 1: 1})]
    assert model.log_likelihood(evidence) == pytest.approx(np.log(1e-305), rel=1e-12)
    np.testing.assert_allclose(model.smooth(evidence, model.variables[1]), [[1, 0]])


def test_predicting_keeps_no_earlier_belief(limit_memory):
    rng = np.random.default_rng(0)
    model = pgm.HMM(random_rows(rng, (16, 16)), random_rows(rng, (16, 3)))
    symbols = rng.integers(3, size=600)
    expected = model.filter(symbols).iloc[-1] @ model.transition.to_numpy()
    limit_memory("40 KB")
    np.testing.assert_allclose(model.predict(symbols).iloc[0], expected, rtol=1e-12)
