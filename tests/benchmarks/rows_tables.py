"""Questions about each row of a table."""

from functools import partial

import numpy as np

from tests.benchmarks.harness import Result, clock, close, row
from tests.benchmarks.networks import networks
from tests.benchmarks.rows_queries import agrum_engines

LOOPED = 50
"""The peer's loop is timed on so many rows, and its time is scaled to all of them."""


def holed_rows(net):
    rng, rows = np.random.default_rng(0), net.sample(10_000, seed=0)
    return rows.mask(rng.random(rows.shape) < 0.3), rng.choice(net.variables).item()


def fastest_loop(net, rows, target):
    """Return the name of pyAgrum's fastest engine, its answers, and its seconds for a row."""
    records = rows.drop(columns=target).head(LOOPED).to_dict("records")

    def looping(make):
        engine = make()
        engine.setTargets({target})

        def ask(record):
            engine.setEvidence({v: s for v, s in record.items() if isinstance(s, str)})
            return engine.posterior(target).tolist()

        return ask

    engines = agrum_engines(net, ["VariableElimination", "LazyPropagation"], looping)
    asks = {name: prepare() for engine in engines for name, prepare in engine.items()}
    trials = {name: clock(partial(ask, records[0]), 0.02)[1] for name, ask in asks.items()}
    close_enough = [name for name in asks if trials[name] < 2 * min(trials.values())]
    runs = {
        name: clock(lambda ask=asks[name]: list(map(ask, records)), 0.1) for name in close_enough
    }
    fastest = min(runs, key=lambda name: runs[name][1])
    return fastest, runs[fastest][0], runs[fastest][1] / LOOPED


def posteriors(options, form):
    for name, net in networks(options):
        if 30 <= len(net.variables) <= 500:
            rows, target = holed_rows(net)
            peer, theirs, each = fastest_loop(net, rows, target)
            rows = form(rows)
            answer, seconds = clock(partial(net.predict_proba, rows, target))
            assert close(answer.head(LOOPED), theirs), name
            yield Result(name, seconds, peer, each * len(rows))


@row("rows", "Posterior for 10,000 rows with holes", mean=100, worst=20)
def many_rows(options):
    return posteriors(options, lambda rows: rows)


@row("rows-text", "Posterior for 500 rows of text with holes", mean=100, worst=20)
def few_rows(options):
    return posteriors(options, lambda rows: rows.head(500).astype("string"))
