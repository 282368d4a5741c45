"""With `unknown="ignore"`, every call over time takes a label that is no state as a hole."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pgm

HMM = pgm.HMM([[0.8, 0.2], [0.3, 0.7]], [[0.9, 0.1], [0.2, 0.8]], sensor_states=["a", "b"])
CHAIN = pgm.MarkovChain([[0.8, 0.2], [0.3, 0.7]], states=["a", "b"])
ODD = ["a", "z", "b", 7, {"a", "b"}, "b"]
HOLED = ["a", None, "b", None, {"a", "b"}, "b"]
CALLS = {
    "filter": HMM.filter,
    "smooth": HMM.smooth,
    "predict": HMM.predict,
    "log_likelihood": HMM.log_likelihood,
    "table": lambda x, **k: HMM.log_likelihood(pd.DataFrame({"Y": x, "s": 0}), by="s", **k),
    "cells": lambda x, **k: HMM.smooth({f"Y[{t}]": each for t, each in enumerate(x)}, **k),
    "most_likely": lambda x, **k: HMM.most_likely(x, **k).log_probability,
    "particle_filter": lambda x, **k: HMM.particle_filter(x, particles=50, seed=0, **k),
    "sample": lambda x, **k: HMM.sample(8, x, seed=0, **k),
    "messages": lambda x, **k: HMM.messages(x, **k).forward,
    "stream": lambda x, **k: list(map(pickle.loads(pickle.dumps(HMM.stream(**k))).update, x)),
    "numbers": lambda x, **k: list(map(pgm.HMM([[1.0]], SENSORS).stream("N", **k).update, rows(x))),
    "probability": CHAIN.probability,
    "given": lambda x, **k: CHAIN.log_probability(["a", "b"], x, **k),
}
SENSORS = [pgm.CPT("Y", {0: {"a": 0.5, "b": 0.5}}, "X"), pgm.Gaussian("N", 0, 1)]


def rows(labels):
    return [{"Y": label} for label in labels]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_unknown_label_is_a_hole_only_on_request(call):
    assert_array_equal(call(ODD, unknown="ignore"), call(HOLED))
    with pytest.raises(pgm.EvidenceError, match="'z'"):
        call(ODD)
    with pytest.raises(pgm.EvidenceError, match="unknown= is"):
        call(HOLED, unknown="skip")


def test_a_stream_still_refuses_what_is_no_label():
    for odd in (["a", "b"], {"a", "z"}):
        with pytest.raises(pgm.EvidenceError):
            HMM.stream(unknown="ignore").update(odd)
