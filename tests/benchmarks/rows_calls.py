"""Every public call at a usual size and at ten times that, to find any that grows too fast."""

import contextlib
import gc
import io
import itertools
import pickle
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import pgm
from pgm.cli import main
from tests.benchmarks.harness import Result, peak_memory, row
from tests.benchmarks.networks import generated
from tests.witness import random_rows


def holed(rows):
    return rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)


def by_variables(size):
    net = generated(size, 3, 2, 5)
    first, middle, last = net.variables[0], net.variables[size // 2], net.variables[-1]
    rows = net.sample(200, seed=0)
    holes = holed(rows)
    given = rows.iloc[0, -3:].to_dict()
    fitted = pgm.fit(net, rows, pseudocount=1)
    factors = [net.factor(name) for name in net.variables]

    def new():
        return pgm.BayesNet(net.nodes)

    return {
        "BayesNet": new,
        "query": lambda: new().query(first, given),
        "query with do": lambda: new().query(last, do={middle: "s0"}),
        "marginals": lambda: new().marginals(given).to_series(),
        "most_likely": lambda: new().most_likely(given=given),
        "sample with evidence": lambda: new().sample(100, given, seed=0),
        "estimate": lambda: new().estimate(first, given, samples=1000, seed=0),
        "plan": lambda: str(new().plan(first, given)),
        "trace": lambda: str(net.trace(first, given)),
        "explain": lambda: net.explain(middle, given),
        "informative": lambda: net.informative(middle, given),
        "sensitivity": lambda: net.sensitivity({middle: "s0"}, given),
        "interval": lambda: fitted.interval(first, given, samples=200, seed=0),
        "predict": lambda: new().predict(holes, middle),
        "impute": lambda: new().impute(holes),
        "log_likelihood": lambda: new().log_likelihood(holes),
        "fit": lambda: pgm.fit(net.dag, rows),
        "fit with holes": lambda: pgm.fit(net, holes, max_iter=2),
        "update": lambda: pgm.update(fitted, rows),
        "compare": lambda: pgm.compare({"true": net, "fitted": fitted}, rows),
        "score": lambda: pgm.score(net.dag, rows),
        "add_arc": lambda: net.add_arc(first, last),
        "remove_arc": lambda: net.remove_arc(net.parents(last)[0], last),
        "rename": lambda: net.rename({name: name.lower() for name in net.variables}),
        "diff": lambda: net.diff(fitted),
        "pickle": lambda: pickle.loads(pickle.dumps(fitted)),
        "MarkovNetwork": lambda: pgm.MarkovNetwork(factors).log_partition(),
    }


def by_numbers(size):
    nodes = [pgm.Gaussian("X0", 0, 1)]
    for number in range(1, size):
        parents = {f"X{parent}": 0.4 for parent in range(max(number - 2, 0), number)}
        nodes.append(pgm.Gaussian(f"X{number}", 0, 1, coefficients=parents))
    net = pgm.BayesNet(nodes)
    given = {net.variables[-1]: 1.0}
    rows = net.sample(200, seed=0)
    holes = holed(rows.head(20))
    return {
        "Gaussian query": lambda: pgm.BayesNet(nodes).query("X0", given).mean,
        "Gaussian marginals": lambda: pgm.BayesNet(nodes).marginals(given).numeric,
        "Gaussian sample": lambda: net.sample(100, given, seed=0),
        "Gaussian impute": lambda: net.impute(holes),
        "Gaussian log_likelihood": lambda: net.log_likelihood(rows),
        "Gaussian fit": lambda: pgm.fit(net.dag, rows),
        "discretize": lambda: pgm.discretize(rows, bins=4),
    }


def by_nodes(size):
    arcs = [(f"V{at - back}", f"V{at}") for at in range(2, size) for back in (1, 2)]
    text = "\n".join(f"{parent} -> {child}" for parent, child in arcs)
    dag = pgm.DAG(arcs)
    x, y = f"V{size // 2}", f"V{size - 1}"
    dagitty = dag.to_dagitty()

    def some(lazy):
        return list(itertools.islice(lazy, 5))

    return {
        "DAG from text": lambda: pgm.DAG(text),
        "DAG from dagitty": lambda: pgm.DAG(dagitty),
        "to_dagitty": dag.to_dagitty,
        "str": lambda: str(dag),
        "graph": lambda: pgm.DAG(arcs).graph,
        "check": lambda: str(dag.check(f"V0 ⊥ {y}")),
        "check, holding": lambda: str(dag.check(f"V0 ⊥ {y} | V10, V11")),
        "separator": lambda: dag.separator("V0", y),
        "paths": lambda: some(dag.paths("V0", y)),
        "independencies, pairwise": lambda: some(dag.independencies(pairwise=True)),
        "check_adjustment": lambda: str(dag.check_adjustment(x, y, [])),
        "adjustment_set, smallest": lambda: dag.adjustment_set(x, y, prefer="smallest"),
        "adjustment_set, efficient": lambda: dag.adjustment_set(x, y, prefer="efficient"),
        "adjustment_sets": lambda: some(dag.adjustment_sets(x, y)),
        "instruments": lambda: dag.instruments(x, y),
        "identify": lambda: str(dag.identify(y, x)),
        "equivalence_class": lambda: dag.equivalence_class().directed,
        "equivalent": lambda: dag.equivalent(dag),
    }


def by_rows(size):
    net = generated(12, 3, 2, 5)
    rows = net.sample(size, seed=0)
    holes = holed(rows)
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(size, 6)).cumsum(axis=1), columns=list("ABCDEF"))
    line = pgm.DAG("A -> B -> C -> D -> E -> F")
    binary = next(name for name in net.variables[2:] if len(net.states(name)) == 2)
    formula = net.dag.identify("V11", binary)
    labelled = numbers.assign(Class=rows["V0"])
    return {
        "rows: sample": lambda: net.sample(size, {"V11": "s0"}, seed=0),
        "rows: impute": lambda: net.impute(holes),
        "rows: fit with holes": lambda: pgm.fit(net, holes, max_iter=3),
        "rows: learn_structure": lambda: pgm.learn_structure(rows),
        "rows: learn_structure, PC": lambda: pgm.learn_structure(rows, "pc"),
        "rows: arc_strength": lambda: pgm.arc_strength(rows, samples=5, seed=0),
        "rows: check_data": lambda: pgm.check_data(net.dag, rows),
        "rows: check_data on numbers": lambda: pgm.check_data(line, numbers),
        "rows: effect": lambda: pgm.effect(line, numbers, "C", "F", seed=0),
        "rows: evaluate": lambda: formula.evaluate(rows, do={binary: "s0"}),
        "rows: discretize": lambda: pgm.discretize(numbers, bins=4),
        "rows: NaiveBayes": lambda: pgm.NaiveBayes.from_data(labelled, "Class").predict(numbers),
    }


def by_steps(size):
    hmm, chain = pgm.gallery.umbrella_world(), pgm.gallery.weather()
    seen = hmm.sample(size, seed=0).iloc[:, 1]
    path = chain.sample(size, seed=0).iloc[:, 0]
    level = pgm.StateSpace(1, 1, 1, 2, 0, 1)
    numbers = level.sample(size, seed=0)["Y"]
    grid, tiger = pgm.gallery.grid_world(), pgm.gallery.tiger()
    listening = tiger.solve()

    def stream(model, readings):
        running = model.stream(lag=3)
        return [running.update(reading) for reading in readings]

    return {
        "HMM predict": lambda: hmm.predict(seen, steps=size),
        "HMM messages": lambda: hmm.messages(seen[: size // 10]),
        "HMM stream": lambda: stream(hmm, seen[: size // 100]),
        "HMM sample with evidence": lambda: hmm.sample(size, seen, seed=0),
        "HMM from_data": lambda: pgm.HMM.from_data(seen, 2, seed=0, max_iter=5),
        "particle_filter": lambda: hmm.particle_filter(seen[: size // 10], particles=200, seed=0),
        "unroll": lambda: hmm.unroll(size // 10),
        "chain from_data": lambda: pgm.MarkovChain.from_data(path, order=2),
        "chain log_probability": lambda: chain.log_probability(path),
        "StateSpace sample": lambda: level.sample(size, seed=0),
        "StateSpace predict": lambda: level.predict(numbers, steps=size, quantiles=[0.1, 0.9]),
        "StateSpace stream": lambda: stream(level, numbers[: size // 100]),
        "StateSpace fit": lambda: pgm.fit(level, numbers, max_iter=3),
        "MDP horizon": lambda: grid.solve(horizon=size // 10),
        "POMDP simulate": lambda: tiger.simulate(listening, size // 100, seed=0),
    }


def by_states(size):
    def walk(up):
        moves = sparse.diags_array([1 - up, up], offsets=[-1, 1], shape=(size, size)).tolil()
        moves[0, 0] = 1 - up
        moves[-1, -1] = up
        return moves.tocsr()

    chain = partial(pgm.MarkovChain, walk(0.5))
    rewards = random_rows(np.random.default_rng(0), (size, 2))
    mdp = pgm.MDP.from_arrays([walk(0.3), walk(0.7)], rewards, 0.95)
    table, policy = mdp.table, mdp.solve().policy
    return {
        "stationary": lambda: chain().stationary(),
        "classes": lambda: chain().classes(),
        "hitting_times": lambda: chain().hitting_times(0),
        "return_times": lambda: chain().return_times(),
        "distribution": lambda: chain().distribution(50, 0),
        "summary": lambda: str(chain().summary()),
        "MDP from a table": lambda: pgm.MDP(table, 0.95),
        "value_iteration": mdp.value_iteration,
        "policy_iteration": mdp.policy_iteration,
        "evaluate": lambda: mdp.evaluate(policy),
        "MDP chain": lambda: mdp.chain(policy),
        "MDP network": lambda: pgm.MDP(table, 0.95).network,
    }


def by_files(size):
    net = generated(size, 3, 2, 5)
    folder = tempfile.TemporaryDirectory()

    def place(name):
        return str(Path(folder.name, name))

    def command(*words):
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(words) == 0

    calls = {}
    for kind in ("bif", "xml", "net", "xdsl", "uai", "json"):
        path = place(f"net.{kind}")
        pgm.save(net, path)
        calls[f"save {kind}"] = lambda path=path: pgm.save(net, path)
        calls[f"load {kind}"] = lambda path=path: pgm.load(path)
    net.sample(200, seed=0).to_csv(place("rows.csv"), index=False)
    return calls | {
        "pgm info": lambda: command("info", place("net.bif")),
        "pgm query": lambda: command("query", place("net.bif"), "--given", "V7=s0"),
        "pgm fit": lambda: command("fit", place("net.bif"), place("rows.csv")),
        "pgm convert": lambda: command("convert", place("net.bif"), place("other.net")),
    }


def by_boxes(size):
    net = generated(size, 3, 2, 5)
    return {
        "draw": lambda: net.draw().pipe("svg"),
        "draw beliefs": lambda: net.draw(show="beliefs").pipe("svg"),
        "draw tables": lambda: net.draw(show="tables").pipe("svg"),
    }


USUAL = {
    by_variables: 200,
    by_numbers: 100,
    by_nodes: 500,
    by_rows: 20_000,
    by_steps: 10_000,
    by_states: 10_000,
    by_files: 200,
    by_boxes: 15,
}


def growth(options, measure):
    warnings.simplefilter("ignore", pgm.ConvergenceWarning)
    for make, size in USUAL.items():
        small, large = make(size), make(10 * size)
        for name in filter(options.wants, small):
            small[name]()
            allowed = 12 * measure(small[name])
            yield Result(name, measure(large[name]), f"12 × {size:,}", allowed)


def least_seconds(call):
    times = []
    while sum(times) < 0.3 and len(times) < 10:
        times += timeit.repeat(call, setup=gc.enable, repeat=1, number=1)
    return min(times)


@row("calls", "Public calls: 12 × the usual time ÷ that at ten times the size", mean=1, worst=1)
def calls(options):
    return growth(options, least_seconds)


@row("calls-memory", "Public calls: the same, with a millisecond for a megabyte", mean=1, worst=1)
def calls_memory(options):
    return growth(options, lambda call: peak_memory(call) / 1e9)
