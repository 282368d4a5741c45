"""Each call over time equals the unrolled network, which Gaussian factors answer by elimination."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm.inference.kalman import runs
from pgm.inference.kalman.linear import Linear
from pgm.inference.kalman.panel import Panel
from pgm.kernels.jit import compilation
from pgm.kernels.kalman import tuning
from tests.state_space.models import (
    random_evidence,
    random_model,
    table,
    unrolled_evidence,
    unrolled_name,
)

STEPS = 4
SHAPES = {
    "plain": {"switch": False},
    "switched": {},
    "exact": {"exact": True},
    "flat": {"flat": True},
}


def case(shape, seed, steps=STEPS):
    model = random_model(np.random.default_rng(seed), **SHAPES[shape])
    proper = random_model(np.random.default_rng(seed), **SHAPES[shape] | {"flat": False})
    # Of exact readings that imply one another, the density is that of the first.
    bias_at = 0 if shape == "exact" else 1
    return model, random_evidence(proper, steps, np.random.default_rng(seed), bias_at=bias_at)


def assert_same(row, model, name, step, rows):
    net = model.unroll(max(len(rows), step + 1))
    expected = net.query(unrolled_name(model, name, step), unrolled_evidence(model, rows))
    if model.node(name)._domain:
        assert_allclose(row, expected, atol=1e-9)
        return
    is_proper = np.isfinite(np.ravel(expected.std))
    assert_allclose(np.ravel(row["std"]), np.ravel(expected.std), rtol=1e-7, atol=1e-7)
    found = np.ravel(row["mean"])
    assert_allclose(found, np.where(is_proper, np.ravel(expected.mean), np.nan), 1e-7, 1e-7)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_posteriors_and_likelihood(shape, seed):
    model, rows = case(shape, seed)
    names = list(model.variables)
    found = []
    for mode in ("never", "always"):
        with compilation(mode):
            calls = model.filter, model.smooth
            found.append(([call(rows, names) for call in calls], model.log_likelihood(rows)))
    (filtered, smoothed), total = found[0]
    for step, name in enumerate(names * 2):
        step %= STEPS
        assert_same(filtered[name].iloc[step], model, name, step, rows[: step + 1])
        assert_same(smoothed[name].iloc[step], model, name, step, rows)
    expected = model.unroll(STEPS).log_probability(unrolled_evidence(model, rows))
    assert [total, found[1][1]] == pytest.approx([expected] * 2, abs=1e-8)
    for plain, compiled in zip(found[0][0], found[1][0], strict=True):
        for name in names:
            assert_allclose(compiled[name], plain[name], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_predictions(seed, either_way):
    model, rows = case("plain", seed)
    for name, found in model.predict(rows, list(model.variables), steps=2).items():
        assert_same(found.loc[STEPS + 1], model, name, STEPS + 1, rows)


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_streams_equal_smoothing_what_they_have_seen(shape, lag, either_way):
    model, rows = case(shape, seed=lag + 1, steps=6)
    names = list(model.variables)
    stream = model.stream(names, lag)
    for step, row in enumerate(rows):
        stream = pickle.loads(pickle.dumps(stream))
        with pytest.raises(pgm.EvidenceError):
            stream.update(row | {"A": "high"})
        found = stream.update(row)
        assert (found is None) == (step < lag)
        for name, expected in model.smooth(rows[: step + 1], names).items() if found else ():
            pd.testing.assert_series_equal(
                found[name], expected.iloc[step - lag], check_names=False, atol=1e-8
            )


@pytest.mark.parametrize("shape", SHAPES)
def test_many_series_in_short_runs_equal_each_alone(shape, either_way, monkeypatch):
    model, _ = case(shape, 5)
    proper = random_model(np.random.default_rng(5), **SHAPES[shape] | {"flat": False})
    rng = np.random.default_rng(0)
    series = [table(model, random_evidence(proper, steps, rng)) for steps in (1, 14, 2, 2, 9)]
    names = list(model.variables)
    alone = [(model.smooth(each, names), model.filter(each, names)) for each in series]
    totals = [model.log_likelihood(each) for each in series]
    long = pd.concat(series, keys=range(5), names=["id", "t"]).sort_index(level="t")
    for name, value in {
        "RUN_CELLS": 300,
        "LEAST_TABLES": 3,
        "KEPT_CELLS": 900,
        "GROUP_ROWS": 16,
    }.items():
        monkeypatch.setattr(tuning, name, value)
    assert_allclose(model.log_likelihood(long, by="id"), totals, rtol=1e-9)
    for at, call in enumerate([model.smooth, model.filter]):
        for name, found in call(long, names, by="id").items():
            expected = pd.concat([each[at][name] for each in alone])
            assert_allclose(found.sort_index(), expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("count", [tuning.PANEL_SEQUENCES - 1, 2 * tuning.PANEL_SEQUENCES + 1])
@pytest.mark.parametrize("prior", [(), ([1, 2], np.eye(2))], ids=["flat", "proper"])
def test_series_that_are_alike_step_together(prior, count, either_way, monkeypatch):
    model = pgm.StateSpace(
        [[1, 1], [0, 0.9]], [[1, 0], [1, 2]], np.eye(2), [[2, 1], [1, 3]], *prior
    )
    values = np.random.default_rng(0).normal(size=(count, 6, 2)).cumsum(axis=1)
    values[:, [0, 3, 3], [0, 0, 1]] = np.nan
    rows = pd.DataFrame(values.reshape(-1, 2)).assign(id=np.arange(count).repeat(6))
    calls = [partial(call, rows, "Y", by="id") for call in (model.filter, model.smooth)]
    calls += [partial(call, rows, by="id") for call in (model.filter, model.log_likelihood)]
    calls += [partial(model.smooth, list(values), quantiles=0.9)]
    used = []
    run = Panel._run
    monkeypatch.setattr(Panel, "_run", lambda *given: used.append(given) or run(*given))
    monkeypatch.setattr(tuning, "PANEL_WORK", 1)
    monkeypatch.setattr(tuning, "RUN_CELLS", 2000)
    together = [call() for call in calls]
    assert len(used) == len(calls) * (count >= tuning.PANEL_SEQUENCES)
    monkeypatch.setattr(tuning, "PANEL_SEQUENCES", count + 1)
    for found, call in zip(together, calls, strict=True):
        assert_allclose(found, call(), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_most_likely_numbers(seed, either_way):
    model, rows = case("switched", seed)
    names = ["Bias", "A", "B", "S", "Mood"]
    best = model.most_likely(rows, names)
    means = model.smooth(rows, "A")["mean"]
    assert_allclose(np.ravel(best.states["A"].tolist()), np.ravel(means), atol=1e-9)
    whole = unrolled_evidence(model, rows) | unrolled_evidence(
        model, best.states.to_dict("records")
    )
    assert best.log_probability == pytest.approx(model.unroll(STEPS).log_probability(whole))


@pytest.mark.parametrize("shape", ["switched", "exact"])
def test_draws_given_evidence_have_the_joint_posterior(shape, monkeypatch):
    model, rows = case(shape, 2)
    draws = model.sample(STEPS, rows, seed=0, sequences=4000)
    cells = [("A", 0), ("A", 2), ("B", 3), ("Bias", 3), ("C", 1)]
    found = np.hstack([np.vstack(draws[name][step::STEPS]) for name, step in cells])
    names = [unrolled_name(model, *cell) for cell in cells]
    expected = model.unroll(STEPS).query(names, unrolled_evidence(model, rows))
    stds = np.asarray(expected.std) + 1e-6
    assert_allclose((found.mean(axis=0) - expected.mean) / stds, 0, atol=0.07)
    assert_allclose((np.cov(found.T) - expected.cov) / np.outer(stds, stds), 0, atol=0.09)


def test_a_long_draw_goes_on_from_run_to_run(monkeypatch):
    monkeypatch.setattr(tuning, "RUN_CELLS", 2000)
    monkeypatch.setattr(tuning, "KEPT_CELLS", 5000)
    walk = pgm.StateSpace(1, 1, 1, 0, 0, 1)
    for given in (None, {3999: 500.0}):
        path = walk.sample(4000, given, seed=0)["X"]
        assert path.diff().std() == pytest.approx(1, abs=0.04)
        assert path.diff().abs().max() < 5
    assert path.iloc[-1] == pytest.approx(500)


def test_both_tiers_draw_alike():
    model, rows = case("switched", 0)
    with compilation("never"):
        plain = model.sample(6, rows, seed=3)
    with compilation("always"):
        assert_allclose(np.vstack(model.sample(6, rows, seed=3)["A"]), np.vstack(plain["A"]))


@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_regime_over_observed_numbers(seed, either_way):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    rows = random_evidence(model, STEPS, rng, always=("Bias", "A", "B", "C"), holes=0.9)
    expected = model.unroll(STEPS).log_probability(unrolled_evidence(model, rows))
    assert model.log_likelihood(rows) == pytest.approx(expected)
    assert_same(model.smooth(rows, "S").iloc[1], model, "S", 1, rows)
    for name, found in model.predict(rows, ["A", "Heat"]).items():
        assert_same(found.iloc[0], model, name, STEPS, rows)
    for row in rows:
        row.pop("S", None)
    stream = model.stream("S")
    assert_allclose([stream.update(row) for row in rows], model.filter(rows, "S"), atol=1e-10)


@pytest.mark.parametrize("shape", ["switched", "flat"])
def test_particles_where_a_regime_and_a_number_are_hidden(shape, either_way):
    model, rows = case(shape, 1)
    rows = [{name: value for name, value in row.items() if name != "S"} for row in rows]
    for call in (model.filter, model.smooth, model.log_likelihood, model.most_likely):
        with pytest.raises(pgm.TooLargeError, match="particle_filter"):
            call(rows)
    found = model.particle_filter(rows, ["S", "A", "Heat"], particles=4000, seed=0, quantiles=0.8)
    net = model.unroll(STEPS)
    given = unrolled_evidence(model, rows)
    assert_allclose(found["S"].iloc[-1], net.query("S[3]", given), atol=0.04)
    for name in ("A", "Heat"):
        expected = net.query(f"{name}[3]", given)
        slack = 0.08 * np.max(expected.std) + 1e-9
        for label, value in [("mean", expected.mean), ("std", expected.std)]:
            assert_allclose(np.ravel(found[name][label].iloc[-1]), np.ravel(value), atol=slack)
        assert_allclose(
            np.ravel(found[name][0.8].iloc[-1]), np.ravel(expected.quantile(0.8)), atol=slack
        )


@pytest.mark.parametrize("unit", [1e-140, 1e-6, 1, 1e100])
@pytest.mark.parametrize("prior", ["proper", "vague", "hidden"])
def test_a_wide_table_is_squared_only_if_it_is_well_conditioned(prior, unit, monkeypatch):
    rng = np.random.default_rng(0)
    size = 14
    # The hidden prior has large pivots, and yet a direction with almost no variance.
    root = {
        "proper": np.eye(size),
        "vague": 1e7 * np.eye(size),
        "hidden": np.eye(size) - 2 * np.eye(size, k=-1),
    }[prior]
    moves = 0.9 * np.linalg.qr(rng.normal(size=(size, size)))[0]
    covs = unit**2 * np.eye(size), unit**2 * (np.eye(3) + 1)
    sensor = rng.normal(size=(3, size))
    model = pgm.StateSpace(moves, sensor, *covs, np.ones(size) * unit, unit**2 * root @ root.T)
    values = unit * rng.normal(size=(40, 3))
    values[rng.random(values.shape) < 0.3] = np.nan
    values[0] = unit
    with compilation("never"):
        expected = model.filter(values)
        total = model.log_likelihood(values)
    with compilation("always"):
        found = model.filter(values)
        assert model.log_likelihood(values) == pytest.approx(total, rel=1e-9)
        monkeypatch.setattr(tuning, "CHOLESKY_ENTRIES", size + 4)
        reflected = model.filter(values)
    assert found.equals(reflected) == (prior != "proper" or unit < 1e-125)
    assert_allclose(found, reflected, rtol=1e-12, atol=1e-13 * unit)
    assert_allclose(found, expected, rtol=1e-6, atol=1e-7 * unit)


def test_a_wide_root_still_settles():
    rng = np.random.default_rng(0)
    moves = 0.9 * np.linalg.qr(rng.normal(size=(12, 12)))[0]
    model = pgm.StateSpace(moves, rng.normal(size=(4, 12)), np.eye(12), np.eye(4), None, np.eye(12))
    with compilation("always"):
        stds = model.filter(rng.normal(size=(300, 4)))["std"]
    assert len(stds.drop_duplicates()) < 150


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_long_series_is_smoothed_from_checkpoints(threads, either_way, monkeypatch):
    rng = np.random.default_rng(0)
    moves = np.eye(10, k=-1)
    moves[0] = -1
    seasons = pgm.StateSpace(moves, np.eye(2, 10), np.diag([1] + [0] * 9), np.eye(2))
    values = np.where(rng.random((60, 2)) < 0.2, np.nan, rng.normal(size=(60, 2)))
    expected = seasons.smooth(values)
    remade = []
    forgotten = runs.Run.forgotten
    monkeypatch.setattr(runs.Run, "forgotten", lambda run: remade.append(run) or forgotten(run))
    monkeypatch.setenv("PGM_THREADS", threads)
    for name, value in {"RUN_CELLS": 3000, "LEAST_TABLES": 7, "KEPT_CELLS": 100}.items():
        monkeypatch.setattr(tuning, name, value)
    assert_allclose(seasons.smooth(values), expected, rtol=1e-9, atol=1e-11)
    assert len(remade) > 3


def test_memory_grows_only_with_the_result(monkeypatch):
    monkeypatch.setattr(tuning, "RUN_CELLS", 2**15)
    monkeypatch.setattr(tuning, "KEPT_CELLS", 2**16)
    model = pgm.StateSpace(0.9 * np.eye(3), np.ones((1, 3)), np.eye(3), 1, None, np.eye(3))
    values = np.random.default_rng(0).normal(size=400_000)
    with compilation("always"):
        model.smooth(values[:9])
        for call, allowed in [(model.log_likelihood, 0.5), (model.smooth, 7.5)]:
            tracemalloc.start()
            call(values)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < allowed * values.nbytes


@pytest.mark.parametrize("memory", [0, 0.9])
def test_series_with_switches_and_inputs_step_together(memory, either_way, monkeypatch):
    slopes = {"Power": 0.5} | ({"Heat[t-1]": memory} if memory else {})
    model = pgm.DynamicBayesNet(
        [pgm.Gaussian("Heat", 18, 2)] if memory else [],
        [
            pgm.CPT("Window", [0.2, 0.8]),
            pgm.Gaussian("Power", 0, np.inf),
            pgm.Gaussian("Heat", [0, 1], [0.3, 2], "Window", coefficients=slopes),
            pgm.Gaussian("Gauge", 0, 0.5, coefficients={"Heat": 1}),
        ],
    )
    values = np.random.default_rng(0).normal(size=(3, 5, 2))
    values[:, [1, 4, 4], [1, 0, 1]] = np.nan
    series = [pd.DataFrame(each, columns=["Power", "Gauge"]) for each in values]
    series = [each.assign(Window=[0, 1, 1, 0, 1]) for each in series]
    calls = [partial(call, series, ["Heat", "Gauge"]) for call in (model.filter, model.smooth)]
    alone = [call() for call in calls]
    totals = model.log_likelihood(series)
    monkeypatch.setattr(tuning, "PANEL_SEQUENCES", 3)
    monkeypatch.delattr(Linear, "_by_group")
    assert_allclose(model.log_likelihood(series), totals, rtol=1e-10)
    for call, expected in zip(calls, alone, strict=True):
        for name, found in call().items():
            assert_allclose(found, expected[name], rtol=1e-9, atol=1e-11)


def test_a_belief_is_carried_once_where_no_number_is_read(either_way, monkeypatch):
    monkeypatch.setattr(tuning, "RUN_CELLS", 40)
    model = pgm.DynamicBayesNet(
        initial=[pgm.Gaussian("X", 1, 1)],
        transition=[
            pgm.CPT("S", {"a": 0.5, "b": 0.5}),
            pgm.Gaussian("X", {"a": 10, "b": 20}, 1, "S", coefficients={"X[t-1]": 0.5}),
        ],
    )
    rows = [{"S": "b"}] * 12
    expected = 40 - 39 * 0.5 ** np.arange(12)
    assert_allclose(model.filter(rows, "X")["mean"], expected)
    assert_allclose(model.smooth(rows, "X")["mean"], expected)
    assert_allclose(model.particle_filter(rows, "X", 3, seed=0)["mean"], expected)


@pytest.mark.parametrize("call", ["filter", "smooth"])
def test_part_of_a_static_vector_stays_known_under_a_hidden_state(call):
    model = pgm.DynamicBayesNet(
        initial=[],
        transition=[pgm.CPT("Seen", {"a": 0.9, "b": 0.2}, parents="Kind")],
        static=[
            pgm.CPT("Kind", {"a": 0.5, "b": 0.5}),
            pgm.Gaussian("Size", [[0, 0], [2, 3]], parents="Kind", cov=[[1, 0.8], [0.8, 1]]),
        ],
    )
    rows = [{"Seen": True}, {"Size": [1.5, None]}, {"Seen": False}]
    found = getattr(model, call)(rows, "Size")
    given = {"Seen[0]": True, "Size": [1.5, None], "Seen[2]": False}
    expected = model.unroll(3).query("Size", given)
    for step in [2] if call == "filter" else range(3):
        assert_allclose(found.iloc[step], [*expected.mean, *expected.std], atol=1e-12)
