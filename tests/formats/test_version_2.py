"""Files of JSON version 2, as release 0.2.0 wrote them. They are never regenerated."""

from pathlib import Path

import pandas as pd
import pytest

import pgm
from pgm import CPT

SAVED = Path(__file__).with_name("saved") / "version_2"
ROWS = pd.DataFrame({"A": list("xxxy"), "B": [True, False, True, True]})


def models():
    causes = {f"Cause{n}": 0.25 for n in range(40)}
    return {
        "causal": pgm.DAG(
            'dag { X [exposure,pos="0,1"] Y [outcome] U [latent] X -> Y <- U X <-> Y }'
        ),
        "mixed": pgm.gallery.incinerator(),
        "noisy": pgm.BayesNet([*(CPT(name, 0.5) for name in causes), CPT.noisy_or("Sign", causes)]),
        "fitted": pgm.fit(pgm.DAG("A -> B"), ROWS),
        "state_space": pgm.StateSpace(1, 1, 0.25, 4),
        "pomdp": pgm.gallery.tiger(),
    }


@pytest.mark.parametrize(("name", "model"), models().items(), ids=models())
def test_they_still_load(name, model):
    assert pgm.load(SAVED / f"{name}.json") == model


def test_marks_and_counts_come_back():
    causal = pgm.load(SAVED / "causal.json")
    assert (causal.exposures, dict(causal.positions)) == (("X",), {"X": (0, -1)})
    updated = pgm.update(pgm.load(SAVED / "fitted.json"), ROWS[3:])
    assert updated.query("A").tolist() == pytest.approx([0.6, 0.4])
