"""Pickles of this release name none of its modules, and those of earlier ones still open."""

import copy
import gzip
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import pickles
from tests.pickles import samples

RELEASED, VERSION_2 = (
    pickle.loads(gzip.decompress(Path(__file__).with_name(f"{name}.pickle.gz").read_bytes()))
    for name in ("released", "version_2")
)
LATER_SAMPLES = samples.later_models()
SAMPLES = samples.models() | samples.parts()
STREAMS = {key: rest for key, *rest in [*samples.streams(), *samples.later_streams()]}


class Wide(pgm.Gaussian):
    def __init__(self, *arguments, spread):
        super().__init__(*arguments)
        self.spread = spread


def modules_named(data):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    Spy(io.BytesIO(data)).load()
    return {module for module in named if module.startswith("pgm")}


def assert_same(opened, original):
    assert type(opened) is type(original)
    if isinstance(original, pgm.CPT) and not original.tables:
        opened, original = (pgm.BayesNet([pgm.CPT("Rain", 0.5), n]) for n in (opened, original))
    assert opened == original
    assert repr(opened) == repr(original)
    assert repr(getattr(opened, "training", None)) == repr(getattr(original, "training", None))
    if isinstance(original, pgm.MDP):
        assert_allclose(opened.solve().values, original.solve().values, rtol=1e-12)


def beliefs(stream, observations):
    found = [stream.update(each) for each in observations]
    found = [pd.concat(each) if isinstance(each, dict) else each for each in found]
    return np.concatenate([[], *(each for each in found if each is not None)])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_released_pickle_opens(name):
    assert_same(pickle.loads(RELEASED[name]), SAMPLES[name])


@pytest.mark.parametrize("name", LATER_SAMPLES)
def test_a_pickle_of_version_2_opens(name):
    opened = pickle.loads(VERSION_2[name])
    if name == "regression":  # The last digits of a fit depend on the build of LAPACK.
        assert opened.diff(LATER_SAMPLES[name], tol=1e-12).empty
        assert repr(opened.training) == repr(LATER_SAMPLES[name].training)
    else:
        assert_same(opened, LATER_SAMPLES[name])


@pytest.mark.parametrize("key", STREAMS, ids=str)
def test_a_released_stream_goes_on(key):
    stream, before, after = STREAMS[key]
    stream = copy.deepcopy(stream)
    beliefs(stream, before)
    saved = pickle.dumps(stream)
    assert modules_named(saved) == {"pgm.pickles"}
    expected = beliefs(stream, after)
    for data in filter(None, (RELEASED.get(key), VERSION_2[key], saved)):
        assert_allclose(beliefs(pickle.loads(data), after), expected, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("name", ["bayes_net", "mdp"])
def test_a_process_that_has_not_imported_pgm_opens_one(name):
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    root = Path(pgm.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", code], input=RELEASED[name], capture_output=True, cwd=root
    )
    assert done.stdout.decode().strip() == type(SAMPLES[name]).__name__


@pytest.mark.parametrize("name", SAMPLES)
def test_a_pickle_does_not_depend_on_the_layout(name):
    data = pickle.dumps(SAMPLES[name])
    assert modules_named(data) == {"pgm.pickles"}
    assert_same(pickle.loads(data), SAMPLES[name])
    assert_same(copy.deepcopy(SAMPLES[name]), SAMPLES[name])


def test_a_subclass_keeps_its_own_fields():
    net = pgm.BayesNet([Wide("X", 0.0, 1.0, spread=3)])
    assert pickle.loads(pickle.dumps(net)).node("X").spread == 3


def test_a_pickle_from_a_later_version_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(pickles, "VERSION", pickles.VERSION + 1)
        data = pickle.dumps(SAMPLES["bayes_net"])
    with pytest.raises(pgm.FormatError, match="later version"):
        pickle.loads(data)
