"""The format that holds every model exactly."""

import datetime as dt
import enum
import json
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import pgm
from pgm.formats import native
from tests.formats.samples import every_kind, ski
from tests.witness import random_markov_network, random_network, random_rows

SAVED = Path(__file__).parent / "saved"
OSLO = ZoneInfo("Europe/Oslo")


@pytest.mark.parametrize(("name", "model"), every_kind().items())
def test_files_of_version_1_still_load(name, model):
    found = pgm.load(SAVED / f"{name}.json")
    assert (type(found), found, repr(found)) == (type(model), model, repr(model))


@pytest.mark.parametrize(("name", "model"), every_kind().items())
def test_what_version_1_holds_is_still_written_the_same(name, model):
    saved = json.loads((SAVED / f"{name}.json").read_bytes())
    assert json.loads(native.write(model)) == saved | {"version": 2}


@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_random_models_come_back_equal(saved_and_loaded, rng):
    arrays = random_rows(rng, (2, 4, 4), 0.3), rng.normal(size=(4, 2)), rng.random()
    for model in (
        random_network(rng, leaves=True),
        random_markov_network(rng),
        pgm.MDP.from_arrays(*arrays),
    ):
        assert saved_and_loaded(model, "json") == model


@pytest.mark.parametrize(
    "state",
    [
        *(True, 1, 1.0, "1", "", -0.0, 10**30, float("inf"), 2 + 1j, b"\xff", pgm.END),
        *((), (1, (True, None), "a"), frozenset({1, 2.5}), Fraction(1, 3), Decimal("0.10")),
        *(dt.date(2024, 2, 29), dt.time(9, 30), dt.timedelta(1, 2, 3), dt.datetime(2024, 1, 1, 9)),
        dt.datetime(2024, 7, 1, tzinfo=OSLO),
        dt.datetime(2024, 7, 1, tzinfo=dt.timezone(dt.timedelta(hours=5, minutes=30))),
        pd.Timestamp("2024-01-01 00:00:00.000000001"),
        pd.Timestamp("2024-07-01", tz=OSLO),
        *(pd.Timedelta("90min"), pd.Period("2024Q1"), np.datetime64("2024-03")),
        *pd.cut([1.5], [-np.inf, 2]),
        pd.Interval(pd.Timestamp("2024"), pd.Timestamp("2025"), "left"),
    ],
    ids=lambda state: type(state).__name__,
)
def test_states_keep_their_types(saved_and_loaded, state):
    net = pgm.BayesNet([pgm.CPT("A", 0.5, states=[state, "other"])])
    [found, _] = saved_and_loaded(net, "json").states("A")
    assert (type(found), found, repr(found)) == (type(state), state, repr(state))


@pytest.mark.parametrize(
    "state", [enum.IntEnum("Level", "LOW").LOW, namedtuple("Cell", "x y")(0, 1), (object(),), len]
)
def test_a_state_that_would_need_code_is_refused(tmp_path, state):
    net = pgm.BayesNet([pgm.CPT("A", 0.5, states=[state, "other"])])
    with pytest.raises(pgm.FormatError, match=r"cannot hold the state .* of A"):
        pgm.save(net, tmp_path / "net.json")


def test_fitted_models_come_back_equal(saved_and_loaded):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"kind": rng.random(60) < 0.5, "size": rng.normal(size=60)})
    rows["band"], rows["calls"] = pd.qcut(rows["size"], 3), rng.poisson(2, 60)
    for model in (
        pgm.fit(pgm.DAG("kind -> band -> size"), rows),
        pgm.NaiveBayes.from_data(rows, "kind"),
        pgm.MarkovChain.from_data(rows["calls"].tolist(), order=2),
    ):
        assert saved_and_loaded(model, "json") == model


def test_a_sparse_table_stays_sparse(saved_and_loaded, tmp_path):
    size = 20_000
    ring = sparse.csr_array((np.ones(size), (np.arange(size), np.roll(np.arange(size), 1))))
    chain = pgm.MarkovChain(ring, initial=0)
    again = saved_and_loaded(chain, "json")
    assert sparse.issparse(again.node("X").values)
    assert again == chain
    assert (tmp_path / "saved.json").stat().st_size < 50 * size


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "version 3 .* newer release"),
        ('"format": "pgm",', "", "not a model that pgm.save wrote"),
        ('"BayesNet"', '"os.system"', '"kind" is .* Use one of'),
        ('"name": "Wax",', '"name": "Wax", "name": "W",', "field 'name' twice"),
        ('"name": "Wax",', '"name": "Wax", "tabel": 1,', "Wax has the unknown field 'tabel'"),
        ('["Wax", "Snow"]', '["Wax", "Snov"]', "parent 'Snov'.*Did you mean 'Snow'"),
        ('"soft"', '{"eval": ["1"]}', "state of Wax .* no type 'eval'"),
        ('"soft"', '{"date": ["soon"]}', "not a valid date"),
        ('"soft"', '{"tuple": [' * 70 + "]}" * 70, "nested too deeply"),
        ("[0.9, 0.1],", "", r"Glide: \"table\" has shape \(5, 2\), but needs \(6, 2\)"),
        ("[0.9, 0.1]", "[0.9, 0.2]", "Glide sums to 1.1 for Wax = soft, Snow = wet"),
        ("[0.9, 0.1]", "[0.9, NaN]", "no number NaN"),
        ("[0.9, 0.1]", "[0.9 0.1]", r"line \d+: The JSON is broken"),
    ],
)
def test_a_faulty_file_is_explained(load, old, new, cause):
    text = native.write(ski())
    assert old in text
    with pytest.raises(pgm.FormatError, match=cause):
        load("json", text.replace(old, new))
