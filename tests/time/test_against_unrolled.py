import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm.arrays import dense
from pgm.data.states import is_missing
from pgm.inference.hmm import chain
from pgm.inference.interface import algorithm
from pgm.kernels.hmm import tuning
from pgm.kernels.semiring import LOG
from tests import witness

seeds = st.integers(0, 2**32)
few = settings(max_examples=25, report_multiple_bugs=False)
pytestmark = pytest.mark.usefixtures("either_way")
limits = {"belief": np.inf}
"""The most cells that a model may carry from step to step. Wide ones are slow as plain Python."""


@pytest.fixture(params=["usual", "in logs and in short pieces"])
def route(request, monkeypatch):
    if "uncompiled" in request.node.name:
        monkeypatch.setitem(limits, "belief", 100)
    if request.param != "usual":
        for module in (chain, algorithm):
            monkeypatch.setattr(module, "linear_or_logs", lambda attempt: attempt(LOG))
        monkeypatch.setattr(tuning, "PIECE_CELLS", 1)
        monkeypatch.setattr(tuning, "SEGMENT_CELLS", 1)


def problem(seed):
    rng = np.random.default_rng(seed)
    model = witness.random_hmm(rng) if rng.random() < 0.4 else witness.random_dynamic_network(rng)
    spans = {name: 1 if name in model.static else model.order for name in discrete(model)}
    hmm_size = len(model.states("X")) if "X" in spans else 0
    cells = hmm_size or np.prod([len(model.states(name)) ** span for name, span in spans.items()])
    return (
        (rng, model, some_evidence(rng, model)) if cells <= limits["belief"] else problem(seed + 1)
    )


def some_evidence(rng, model, steps=None):
    """A sample with columns complete, holed or dropped, and sometimes sets of states."""
    rows = model.sample(steps or int(rng.integers(1, 8)), seed=rng).astype(object)
    for name in model.variables:
        hidden = rng.random(len(rows)) < rng.choice([0, 0.5, 0.9])
        cells = [None if hole else cell for cell, hole in zip(rows[name], hidden, strict=True)]
        if name in discrete(model) and name not in model.static and rng.random() < 0.15:
            cells[0] = {rows[name].iloc[0], model.states(name)[0]}
        rows[name] = np.fromiter(cells, object)
    return rows.loc[:, rng.random(rows.shape[1]) < 0.7]


def discrete(model):
    return witness.discrete_variables(model)


def at(model, name, step):
    return name if name in model.static else f"{name}[{step}]"


def unrolled_evidence(model, rows):
    cells = ((name, step, cell) for name in rows for step, cell in enumerate(rows[name]))
    return {at(model, name, step): cell for name, step, cell in cells if not is_missing(cell)}


def close(found, expected):
    np.testing.assert_allclose(np.ravel(found), np.ravel(expected), rtol=1e-9, atol=1e-12)


@few
@given(seeds)
def test_beliefs(route, seed):
    rng, model, rows = problem(seed)
    names, steps = discrete(model), len(rows)
    net, evidence = model.unroll(steps + 2), unrolled_evidence(model, rows)
    everything, lag = net.marginals(evidence), int(rng.integers(3))
    name = names[rng.integers(len(names))]
    filtered, smoothed = model.filter(rows, name), model.smooth(rows, names)
    predicted, stream = model.predict(rows, name, steps=2), model.stream(name, lag)
    close(model.log_likelihood(rows), net.log_probability(evidence))
    for step in range(steps):
        so_far = net.marginals(unrolled_evidence(model, rows.iloc[: step + 1]))
        close(filtered.iloc[step], so_far[at(model, name, step)])
        lagged = stream.update({column: rows[column].iloc[step] for column in rows})
        assert (lagged is None) == (step < lag)
        if step >= lag:
            close(lagged, so_far[at(model, name, step - lag)])
        for each in names:
            close(smoothed[each].iloc[step], everything[at(model, each, step)])
    for step in (steps, steps + 1):
        close(predicted.loc[step], everything[at(model, name, step)])


@few
@given(seeds)
def test_best_and_drawn_paths(route, seed):
    rng, model, rows = problem(seed)
    net, evidence = model.unroll(len(rows)), unrolled_evidence(model, rows)
    best = model.most_likely(rows, discrete(model) if rng.random() < 0.3 else None)
    states = unrolled_evidence(model, pd.DataFrame(best.states))
    if states:
        close(best.log_probability, net.most_likely(list(states), evidence).log_probability)
    close(
        best.log_probability, net.log_probability(states, evidence) + net.log_probability(evidence)
    )
    drawn = model.sample(len(rows), rows, seed)
    assert not drawn.isna().any(axis=None)
    assert net.probability(unrolled_evidence(model, drawn[discrete(model)]), evidence) > 0


@few
@given(seeds)
def test_many_sequences_equal_each_alone(route, seed):
    rng, model, _ = problem(seed)
    parts = [some_evidence(rng, model).reindex(columns=list(model.variables)) for _ in range(3)]
    rows = pd.concat([part.assign(id=name) for name, part in zip("zxy", parts, strict=True)])
    rows = rows.sort_index(kind="stable")
    name = discrete(model)[0]
    found, best = (
        model.smooth(rows, name, by="id"),
        model.most_likely(rows, discrete(model), by="id"),
    )
    close(model.log_likelihood(rows, by="id")[list("zxy")], list(map(model.log_likelihood, parts)))
    for label, part in zip("zxy", parts, strict=True):
        close(found[(rows["id"] == label).to_numpy()], model.smooth(part, name))
        close(model.predict(rows, name, by="id").loc[label], model.predict(part, name))
        alone = model.most_likely(part, discrete(model))
        close(best.log_probability[label], alone.log_probability)
        assert best.states[(rows["id"] == label).to_numpy()].equals(alone.states)


@few
@given(seeds)
def test_expected_counts(route, seed):
    _, model, rows = problem(seed)
    # With the last step all seen, the evidence bears on every table.
    last = model.sample(len(rows) + 1, rows, seed).astype(object).iloc[-1:]
    rows = pd.concat([rows, last], ignore_index=True)
    net, found, expected = model.unroll(len(rows)), {}, {}
    for part in model._expectations(model._read(rows)):
        for place, counts in part.counts.items():
            found[place] = found.get(place, 0) + dense(counts).ravel()
    evidence = unrolled_evidence(model, rows)
    for step in range(len(rows)):
        for variable, name in enumerate(model.variables):
            if name in discrete(model) and not (step and name in model.static):
                node, place = net.node(at(model, name, step)), model._place_at(variable, step)
                family = net.query([*node.parents, node.name], evidence).to_numpy()
                expected[place] = expected.get(place, 0) + family
    for place, counts in expected.items():
        close(found.get(place, 0 * counts), counts)
