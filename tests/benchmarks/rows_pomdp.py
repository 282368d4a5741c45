"""POMDPs against the times that the corpus states for SARSOP."""

import json
import os
from functools import partial
from pathlib import Path

import pgm
from tests.benchmarks.harness import Result, clock, row


def cases(options, are_slow):
    """Yield the files on which SARSOP took over 0.5 s, or else the others."""
    if not os.environ.get("PGM_CORPUS"):
        return
    folder = Path(os.environ["PGM_CORPUS"], "pomdp")
    for name, known in json.loads((folder / "answers.json").read_text()).items():
        if options.wants(name) and (known["sarsop"]["cpu"] > 0.5) == are_slow:
            yield name, pgm.load(folder / known["file"]), known["sarsop"]


def seconds_to(model, tol, sarsop):
    best, seconds = clock(partial(model.solve, tol))
    slack = 2e-6 * abs(sarsop["upper"])
    assert best.converged
    assert max(best.lower, sarsop["lower"]) <= min(best.upper, sarsop["upper"]) + slack
    return seconds


@row("pomdp", "POMDP, to SARSOP's gap between the bounds", mean=2, worst=2)
def pomdp(options):
    for name, model, sarsop in cases(options, are_slow=True):
        seconds = seconds_to(model, sarsop["upper"] - sarsop["lower"], sarsop)
        yield Result(name, seconds, "SARSOP, as stated", sarsop["cpu"])


@row("pomdp-small", "POMDP, to 0.001 within a second", mean=1, worst=1)
def small(options):
    for name, model, sarsop in cases(options, are_slow=False):
        yield Result(name, seconds_to(model, 1e-3, sarsop), "one second", 1.0)
