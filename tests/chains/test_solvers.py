"""Each way of solving a large chain, against the dense one and against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pgm
from pgm.errors import ConvergenceError, TooLargeError
from pgm.kernels.chains import sparse_lu, tuning
from pgm.kernels.chains.sparse_lu import factorize
from pgm.kernels.jit import compilation
from pgm.solvers.chains import evolution, iteration
from pgm.solvers.chains.classes import without_loops
from pgm.solvers.chains.iteration import Iteration
from pgm.solvers.chains.transient import Transient
from tests.chains import shapes

SHAPES = {
    "birth-death": lambda size: shapes.birth_death(size, 0.45, 0.5),
    "cycle": shapes.cycle,
    "grid": lambda size: shapes.grid(int(size**0.5)),
    "tree": shapes.tree,
    "expander": shapes.expander,
}


def until_first(matrix):
    """The moves and the leak of a chain that stops at state 0."""
    return without_loops(matrix[1:][:, 1:]), matrix[1:][:, [0]].toarray().ravel()


def assert_balanced(shares, matrix, rtol=1e-12):
    assert shares.sum() == pytest.approx(1, rel=1e-12)
    assert_allclose(shares.to_numpy() @ matrix, shares, rtol=rtol, atol=1e-290)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_solver_agrees_with_lapack(either_way, shape):
    moves, leak = until_first(SHAPES[shape](50))
    equations = np.diag(moves.sum(axis=1) + leak) - moves.toarray()
    b = np.random.default_rng(0).random((len(leak), 2)) - [0, 0.5]
    for solver in (factorize(moves, leak, 1e9), Iteration(moves, leak)):
        assert_allclose(solver.solve(b), np.linalg.solve(equations, b), rtol=1e-9)
        assert_allclose(solver.solve_left(b), np.linalg.solve(equations.T, b), rtol=1e-9)
    assert_allclose(Transient(moves, leak).solve(b), np.linalg.solve(equations, b), rtol=1e-9)
    assert_allclose(Transient(moves, leak).visits(b), np.linalg.solve(equations.T, b), rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_nearly_reducible_chains_are_accurate_sparse_and_dense(
    either_way, shape, limit_memory, monkeypatch
):
    if shape == "expander":
        monkeypatch.setattr(tuning, "WORK_PER_MOVE", 0)  # As if it were too large to eliminate.
    matrix = shapes.weakly_joined([SHAPES[shape](size) for size in (150, 200, 300)], 1e-15)
    dense = pgm.MarkovChain(matrix.toarray())
    shares, times = dense.stationary(), dense.hitting_times(7)
    # As much flows out of each part as out of the one before, which no residual would show.
    exits = np.where(matrix.toarray() < 1e-14, matrix.toarray(), 0).sum(axis=1)
    flows = (shares * exits)[exits > 0]
    assert_allclose(flows, flows.iloc[0], rtol=1e-12)
    limit_memory("2 MB")  # Too little to fall back on the dense solver.
    assert_allclose(pgm.MarkovChain(matrix).stationary(), shares, rtol=1e-10)
    assert_allclose(pgm.MarkovChain(matrix).hitting_times(7), times, rtol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
def test_large_sparse_chains_obey_the_return_time_formula(shape, limit_memory):
    limit_memory("200 MB")
    matrix = SHAPES[shape](40_000)
    chain = pgm.MarkovChain(matrix)
    shares = chain.stationary()
    assert_balanced(shares, matrix)
    cycle = 1 + (matrix @ chain.hitting_times(0).to_numpy())[0]
    assert shares[0] * cycle == pytest.approx(1, rel=1e-10)


def test_a_million_states():
    chain = pgm.MarkovChain(shapes.birth_death(10**6, up=0.25, down=0.5), initial=0)
    assert_allclose(chain.stationary()[:1000], 0.5 ** np.arange(1, 1001), rtol=1e-12)
    assert_allclose(chain.distribution(2)[:4], [0.6875, 0.25, 0.0625, 0], rtol=1e-14)


def test_a_strong_drift_neither_overflows_nor_loses_small_entries():
    matrix = shapes.grid(60, weights=[1e-8, 2e-8, 1, 1])
    matrix = (0.9 * matrix + 0.1 * matrix @ shapes.grid(60) @ matrix).tocsr()
    assert_balanced(pgm.MarkovChain(matrix).stationary(), matrix)


def test_a_likely_state_that_few_moves_lead_to_is_found():
    # The chain gathers by a dead end far from state 0, which is as busy as can be at first.
    size = 3000
    state = np.arange(size)
    ends = np.r_[np.minimum(state + 1, size - 1), np.maximum(state - 2, 0)]
    forward = np.where(state < 30, 0.3, 0.99)
    matrix = shapes.stochastic(np.tile(state, 2), ends, np.r_[forward, 1 - forward], size)
    shares = pgm.MarkovChain(matrix).stationary()
    assert shares.idxmax() == size - 1
    assert_balanced(shares, matrix)


def test_many_closed_classes_are_solved_together():
    matrix = sparse.kron(sparse.eye_array(20_000), [[0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]], "csr")
    chain = pgm.MarkovChain(matrix)
    assert_allclose(chain.summary()["stationary"], np.tile([0.25, 0.5, 0.25], 20_000))
    with pytest.raises(pgm.ModelError, match="19,994 more"):
        chain.stationary()


def test_an_iteration_that_cannot_prove_its_answer_gives_way_or_raises(monkeypatch, limit_memory):
    matrix = shapes.expander(1500)
    monkeypatch.setattr(iteration, "_MOST_SWEEPS", 4)
    assert_balanced(pgm.MarkovChain(matrix).stationary(), matrix)
    limit_memory("1 MB")
    with pytest.raises(ConvergenceError, match="prove a relative error"):
        pgm.MarkovChain(matrix).stationary()


def test_an_iteration_does_not_mistake_a_small_residual_for_a_small_error():
    moves, leak = until_first(shapes.weakly_joined([shapes.expander(100)] * 2, 1e-15))
    with compilation("always"), pytest.raises(ConvergenceError):
        Iteration(moves, leak).solve(np.ones(len(leak)))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_billion_steps_of_a_large_chain(shape, monkeypatch):
    monkeypatch.setattr(evolution, "_PATIENCE", 3e7)
    matrix = shapes.birth_death(6400, 0.1, 0.7) if shape == "birth-death" else SHAPES[shape](6400)
    chain = pgm.MarkovChain(matrix, initial=6000)
    late, later = chain.distribution([10**9, 10**9 + 1]).to_numpy()
    assert late.sum() == pytest.approx(1, rel=1e-12)
    if shape == "cycle":
        assert late[(6000 + 10**9) % 6400] == 1
    else:
        assert_allclose((late + later) / 2, chain.stationary(), rtol=0, atol=1e-12)
    if shape == "tree":
        assert not late[chain.distribution(101) > 0].any()


def test_a_chain_that_has_not_settled_is_not_taken_for_settled(monkeypatch):
    monkeypatch.setattr(evolution, "_PATIENCE", 3e7)
    parts = shapes.weakly_joined([shapes.grid(60)] * 2, 1e-9)
    for matrix in (parts, shapes.birth_death(6000, up=1e-7, down=1e-5)):
        with pytest.raises(TooLargeError, match=r"stationary\(start=\)"):
            pgm.MarkovChain(matrix, initial=5999).distribution(5 * 10**8)


def test_stepping_near_the_start_equals_stepping_everywhere():
    matrix, belief = shapes.birth_death(200_000), np.eye(1, 2001, 1000)[0]
    near = matrix[99_000:101_001][:, 99_000:101_001]
    for _ in range(900):
        belief = belief @ near
    found = pgm.MarkovChain(matrix, initial=100_000).distribution(900)
    assert_allclose(found[99_000:101_001], belief, rtol=1e-11, atol=1e-290)


def test_powers_of_a_large_chain_stay_sparse_or_are_refused(limit_memory):
    moves = pgm.MarkovChain(shapes.cycle(30_000)).n_step(10**9)
    assert (moves["X"] == (moves["X[t-1]"] + 10**9) % 30_000).all()
    assert moves["probability"].tolist() == [1] * 30_000
    limit_memory("50 MB")
    with pytest.raises(TooLargeError, match="distribution"):
        pgm.MarkovChain(shapes.expander(30_000)).n_step(10**9)


def test_elimination_resumes_between_calls_and_keeps_to_its_budget(monkeypatch):
    moves, leak = until_first(shapes.grid(12))
    with compilation("never"):
        whole = factorize(moves, leak, 1e9).solve(np.ones(len(leak)))
        monkeypatch.setattr(sparse_lu, "_WORK_PER_CALL", 50)
        assert_allclose(factorize(moves, leak, 1e9).solve(np.ones(len(leak))), whole, rtol=1e-15)
        assert factorize(moves, leak, 10) is factorize(moves, leak, 2000) is None


def test_a_few_steps_of_a_chain_with_many_histories():
    table = np.random.default_rng(0).dirichlet(np.ones(20), (20, 20))
    expected = np.einsum("abc,bcd,cde->abe", table, table, table).reshape(400, 20)
    assert_allclose(pgm.MarkovChain(table, order=2).n_step(3), expected, rtol=1e-13)
