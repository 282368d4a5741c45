"""NumPy and the kernels agree, in ties and draws too, by every route through a plain chain."""

import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm.inference.hmm import groups, passes
from pgm.inference.hmm.compiled import CompiledPasses
from pgm.kernels import vectors
from pgm.kernels.hmm import tuning
from pgm.kernels.hmm.transition import Transition
from pgm.kernels.jit import compilation
from pgm.kernels.semiring import SUM
from pgm.kernels.vectors import load, load_some, store, store_some
from tests import witness
from tests.witness import random_rows


@pytest.fixture
def calls(monkeypatch):
    """Count the calls that show which route ran."""
    counts = Counter()

    def watch(owner, name):
        original = getattr(owner, name)

        def counted(*arguments, **options):
            counts[name] += 1
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    watch(passes, "_scan")
    watch(passes, "forward")
    watch(groups, "spread")
    watch(CompiledPasses, "run")
    return counts


def answers(model, rows, by):
    fitted = pgm.fit(model, rows, by=by, max_iter=1, tol=0)
    numbers = [model.smooth(rows, by=by), model.filter(rows, by=by), fitted.transition]
    numbers += [model.log_likelihood(rows, by=by), model.predict(rows, steps=3, by=by)]
    paths = [model.most_likely(rows, by=by).states, model.sample(len(rows), rows[["Y"]], seed=1)]
    return numbers, paths


@pytest.mark.parametrize("size", [2, 3, 8, 9, 20])
@pytest.mark.parametrize("zeros", [0, 0.4, 0.97])
@pytest.mark.parametrize("by", [None, "id"])
def test_each_route_gives_the_same(size, zeros, by, calls, monkeypatch):
    rng = np.random.default_rng(size)
    # Few distinct numbers make many paths tie.
    moves = np.ceil(random_rows(rng, (size, size), zeros) * size)
    shows = rng.integers(1, 3, (size, 3))
    tables = [each / each.sum(axis=1, keepdims=True) for each in (moves, shows)]
    rows = pd.DataFrame({"Y": rng.integers(3, size=150), "id": np.sort(rng.integers(6, size=150))})
    rows = rows if by else rows[["Y"]]
    routes = {
        "forward": ("never", {"SCAN_SECONDS": np.inf}),
        "_scan": ("never", {"SCAN_SECONDS": -np.inf, "PIECE_CELLS": 70 * size}),
        "run": ("always", {}),
        "spread": ("always", {"THREAD_WORK": 0, "PIECE_CELLS": 30 * size}),
    }
    expected = None
    for route, (mode, constants) in routes.items():
        calls.clear()
        with monkeypatch.context() as patch, compilation(mode):
            for name, value in constants.items():
                patch.setattr(tuning, name, value)
            numbers, paths = answers(pgm.HMM(*tables), rows, by)
        assert calls[route]
        assert bool(calls["run"]) == (mode == "always")
        expected = expected or (numbers, paths)
        for found, wanted in zip(numbers, expected[0], strict=True):
            assert_allclose(found, wanted, rtol=1e-10, atol=1e-14)
        assert all(found.equals(wanted) for found, wanted in zip(paths, expected[1], strict=True))


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("forgets", [True, False])
def test_viterbi_keeps_a_second_threads_half_only_if_paths_merge(size, forgets, calls, monkeypatch):
    monkeypatch.setattr(tuning, "THREAD_WORK", 0)
    rng = np.random.default_rng(size)
    moves = random_rows(rng, (size, size)) if forgets else np.eye(size)
    model = pgm.HMM(moves, pgm.Gaussian("Y", np.arange(size), 1))
    # A chain that never moves is decided by the first half, which the later one contradicts.
    values = rng.normal(np.repeat([size, 0], 300))
    with compilation("never"):
        expected = model.most_likely(values)
    found = model.most_likely(values)
    assert calls["run"] == (3 if forgets else 4)
    assert found.states.equals(expected.states)
    assert found.log_probability == pytest.approx(expected.log_probability, rel=1e-13)


@pytest.mark.parametrize("size", [2, 12])
def test_the_number_of_threads_changes_no_bit(size, monkeypatch):
    monkeypatch.setattr(tuning, "THREAD_WORK", 0)
    monkeypatch.setattr(tuning, "PIECE_CELLS", 100 * size)
    rng = np.random.default_rng(size)
    model = pgm.HMM(random_rows(rng, (size, size)), pgm.Gaussian("Y", np.arange(size), 1))
    ids = np.repeat(range(31), [700] + [10] * 30)
    rows = pd.DataFrame({"Y": size * rng.random(1000), "id": ids})
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("PGM_THREADS", threads)
        numbers, paths = answers(model, rows, "id")
        found.append(numbers + paths)
    assert all(one.equals(several) for one, several in zip(*found, strict=True))


def test_the_exponential_that_vectorises_is_exact_to_rounding():
    logs = np.append(-np.geomspace(1e-20, 690, 2000), [0, -709.5, -1e300, -np.inf])
    passes = CompiledPasses(Transition(np.full((2, 2), 0.5)), SUM)
    found = passes.rescale(np.column_stack([logs, np.zeros(len(logs))])).table[:, 0]
    assert (abs(found[:-4] / np.exp(logs[:-4]) - 1) < 6e-16 * (1 - logs[:-4])).all()
    assert found[-4:].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("seed", range(6))
def test_a_seed_gives_the_same_draws_in_either_tier(seed):
    rng = np.random.default_rng(seed)
    model, net = witness.random_dynamic_network(rng), witness.random_network(rng, leaves=True)
    name = witness.discrete_variables(model)[0]
    drawn = []
    for mode in ("never", "always"):
        with compilation(mode):
            rows = model.sample(6, seed=seed)
            seen = rows.drop(columns=name)
            drawn.append(
                [rows, model.sample(3, seed=seed, sequences=1100), net.sample(1100, seed=0)]
            )
            drawn[-1] += [model.sample(6, seen, seed), model.most_likely(seen).states]
            drawn[-1] += [model.particle_filter(rows[[name]], name, 2000, seed)]
    assert all(plain.equals(compiled) for plain, compiled in zip(*drawn, strict=True))


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("call", ["smooth", "filter", "most_likely", "predict"])
@pytest.mark.parametrize("step", [5, 50, 95])
def test_the_impossible_step_is_found_in_any_piece(call, step, monkeypatch):
    monkeypatch.setattr(tuning, "PIECE_CELLS", 40)
    monkeypatch.setattr(tuning, "THREAD_WORK", 0)
    model, symbols = pgm.HMM([[0.5, 0.5], [0, 1]], np.eye(2)), np.ones(100, int)
    symbols[[step, 98]] = 0
    assert model.log_likelihood(symbols) == -np.inf
    with pytest.raises(pgm.ImpossibleEvidenceError, match=f"step {step} "):
        getattr(model, call)(symbols)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("general", [False, True])
def test_a_weight_counts_as_so_many_copies_of_a_sequence(general):
    rng = np.random.default_rng(0)
    model = pgm.HMM(random_rows(rng, (3, 3)), random_rows(rng, (3, 2)))
    if general:
        nodes = [model.node("X"), model.node("Y")]
        model = pgm.DynamicBayesNet([model.node("X[0]")], nodes, [pgm.CPT("Unrelated", 0.5)])

    def totals(symbols, ids, weights):
        rows = pd.DataFrame({"Y": symbols, "id": ids})
        parts = list(model._expectations(model._read(rows, "id"), weights))
        counts = Counter()
        for part in parts:
            counts.update(part.counts)
        return np.hstack([sum(p.log_totals.sum() for p in parts), *map(counts.get, sorted(counts))])

    weighed = totals([0, 1, 1, 0, 0], list("aabbb"), np.array([2.0, 1.0]))
    assert_allclose(weighed, totals([0, 1, 0, 1, 1, 0, 0], list("aaccbbb"), None), rtol=1e-12)


@pytest.mark.usefixtures("either_way")
def test_smoothing_takes_little_more_memory_than_its_result(monkeypatch):
    monkeypatch.setattr(tuning, "PIECE_CELLS", 2000)
    rng = np.random.default_rng(0)
    model = pgm.HMM(random_rows(rng, (4, 4)), pgm.Gaussian("Y", [0.0, 1, 2, 3], 1))
    values = rng.normal(size=100_000)
    model.smooth(values[:2000])
    tracemalloc.start()
    result = model.smooth(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * result.to_numpy().nbytes


def copy_vectors(lanes, source, at, count, target, to):
    if count:
        store_some(lanes, load_some(lanes, source, at, count, 0.0), target, to, count)
    else:
        store(load(lanes, source, at), target, to)


def test_vectors_keep_to_the_bounds_of_their_arrays():
    copy, lanes = vectors.VectorKernel(copy_vectors, 0.3).compiled, (0,) * 4
    source, target = np.arange(6.0), np.zeros(6)
    copy(lanes, source, 3, 3, target, 1)
    assert target.tolist() == [0, 3, 4, 5, 0, 0]
    for at, count, to in [(3, 0, 0), (-1, 0, 0), (0, 0, 3), (0, 0, -1), (4, 3, 0), (0, 3, 4)]:
        with pytest.raises(IndexError):
            copy(lanes, source, at, count, target, to)
