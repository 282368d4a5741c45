"""Nothing that can be reached from a model changes it."""

import contextlib
import pickle
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest

import pgm
from tests.pickles import samples

REFUSALS = (AttributeError, TypeError, ValueError)


def spoil(thing, depth=5):
    """Try to overwrite all that is public in `thing`."""
    if isinstance(thing, np.ndarray):
        with contextlib.suppress(*REFUSALS):
            thing[...] = np.roll(thing, 1) if thing.dtype.kind != "f" else 0.5
    elif isinstance(thing, pd.Series | pd.DataFrame):
        spoil(thing.to_numpy())
        with contextlib.suppress(*REFUSALS):
            thing.iloc[:] = thing.iloc[::-1].to_numpy()
    elif hasattr(thing, "indptr"):
        for part in (thing.data, thing.indices, thing.indptr):
            spoil(part)
    elif depth and isinstance(thing, Mapping | tuple | list):
        for part in list(thing.values() if isinstance(thing, Mapping) else thing):
            spoil(part, depth - 1)
        with contextlib.suppress(*REFUSALS):
            thing.clear()
    elif depth and type(thing).__module__.startswith("pgm") and thing is not pgm.END:
        for name in dir(thing):
            if not name.startswith("_") and not callable(getattr(type(thing), name, None)):
                with contextlib.suppress(pgm.PGMError):
                    spoil(getattr(thing, name), depth - 1)
                with contextlib.suppress(*REFUSALS):
                    setattr(thing, name, None)


@pytest.mark.parametrize("name", samples.models())
@pytest.mark.parametrize("route", ["built", "pickled", "loaded"])
def test_a_model_cannot_be_spoilt(name, route, tmp_path):
    model = samples.models()[name]
    pgm.save(model, tmp_path / "before.json")
    if route == "pickled":
        model = pickle.loads(pickle.dumps(model))
    elif route == "loaded":
        model = pgm.load(tmp_path / "before.json")
    shown = repr(model), repr(getattr(model, "training", None))
    spoil(model)
    pgm.save(model, tmp_path / "after.json")
    assert (tmp_path / "after.json").read_bytes() == (tmp_path / "before.json").read_bytes()
    assert (repr(model), repr(getattr(model, "training", None))) == shown


def test_the_refusal_says_what_to_do():
    net = pgm.gallery.burglary()
    with pytest.raises(AttributeError, match=r"never changes.*replace\(\)"):
        net.node("Alarm").parents = ()
    with pytest.raises(AttributeError):
        net.node("Burglary").tables["probability"].values = np.array([[0.5, 0.5]])
