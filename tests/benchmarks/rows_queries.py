"""Inference in Bayes nets."""

import itertools
import logging
import os
import statistics
import time
from functools import partial

import numpy as np
import pandas as pd

from pgm.inference.plan import plan
from tests.benchmarks.harness import Result, apart, clock, close, row
from tests.benchmarks.networks import cases_of, full_table, networks, to_agrum, to_pgmpy

PATIENCE = 10
"""The seconds after which a peer is stopped. Its ratio is then a lower bound."""
MOST_CIRCUIT_CELLS = 3e6
MOST_LLVM_NODES = 100_000
"""Past these, compiled-knowledge cannot build a circuit, or turn it into LLVM, within a minute."""


def all_close(ours, theirs):
    return all(close(a, b, 1e-9) for a, b in zip(ours, theirs, strict=True))


def once_if_slow(call):
    """Like `clock`, but a first call that takes over half a second is the only one."""
    start = time.perf_counter()
    answer = call()
    seconds = time.perf_counter() - start
    return (answer, seconds) if seconds > 0.5 else clock(call, 0.15)


def race_cases(name, ours, peers, count):
    """Race over `count` cases, and return the times for one.

    `peers` holds a list of variants for each engine, with the best for large jobs first. The rest
    run only if that one takes under a second.
    """
    answer, seconds = clock(ours, 0.15)
    times = {f"no peer finished in {PATIENCE} s": PATIENCE}
    for variants in peers:
        for peer, prepare in variants.items():
            allowed = min(2 + min(times.values()), PATIENCE + 1)
            if not (found := apart(lambda prepare=prepare: once_if_slow(prepare()), allowed)):
                break
            assert all_close(answer, found[0]), f"{name}: {peer} gives another answer"
            times[peer] = found[1]
            if found[1] > 1:
                break
    fastest = min(times, key=times.get)
    return Result(name, seconds / count, fastest, times[fastest] / count)


def agrum_engines(net, names, prepare):
    """For each pyAgrum engine, its variants on all threads and on one."""
    import pyagrum

    peer = to_agrum(net)

    def make(name, threads):
        engine = getattr(pyagrum, name)(peer)
        engine.setNumberOfThreads(threads)
        return engine

    return [
        {
            f"{name}, {threads} thread{'s' * (threads > 1)}": partial(
                prepare, partial(make, name, threads)
            )
            for threads in (os.cpu_count(), 1)
        }
        for name in names
    ]


def agrum_marginals(engine, net, given):
    engine.setEvidence(given)
    engine.makeInference()
    return np.concatenate([engine.posterior(name).tolist() for name in net.variables])


@row("query", "One query", mean=4, worst=2)
def one_query(options):
    from pgmpy.inference import VariableElimination

    def case(name, net):
        cases = cases_of(net, 10)

        def agrum(make):
            engine = make()

            def ask(target, given):
                engine.setEvidence(given)
                engine.setTargets({target})
                return engine.posterior(target).tolist()

            return lambda: [ask(*each) for each in cases]

        def pgmpy():
            engine = VariableElimination(model)
            return lambda: [engine.query([v], e, show_progress=False).values for v, e in cases]

        model = to_pgmpy(net)
        peers = agrum_engines(net, ["VariableElimination", "LazyPropagation"], agrum)
        peers.append({"pgmpy": pgmpy})
        return race_cases(name, lambda: [net.query(*each) for each in cases], peers, len(cases))

    return itertools.starmap(case, networks(options))


def our_marginals(net, cases):
    return [net.marginals(given).to_series() for _, given in cases]


@row("marginals", "All marginals, against pyAgrum", mean=25, worst=5)
def marginals(options):
    def case(name, net):
        cases = cases_of(net, 5)

        def agrum(make):
            engine = make()
            return lambda: [agrum_marginals(engine, net, given) for _, given in cases]

        peers = agrum_engines(net, ["LazyPropagation", "ShaferShenoyInference"], agrum)
        return race_cases(name, partial(our_marginals, net, cases), peers, len(cases))

    return itertools.starmap(case, networks(options))


@row("circuits", "All marginals, against compiled-knowledge", mean=2, worst=1.5)
def circuits(options):
    """The peer's default circuit, FE_BEST_JOINTREE, is zero everywhere on `alarm`."""
    from ck.circuit_compiler import NamedCircuitCompiler
    from ck.pgm import PGM
    from ck.pgm_circuit import marginals_program
    from ck.pgm_circuit.support.compile_circuit import compile_results
    from ck.pgm_compiler import NamedPGMCompiler

    def backends(net, cases):
        """Return the answers and seconds of each way to run the circuit."""
        labels = net.marginals().to_series().index
        peer = PGM()
        variables = {v: peer.new_rv(v, net.states(v)) for v in net.variables}
        for v in net.variables:
            factor = peer.new_factor(variables[v], *map(variables.get, net.parents(v)))
            factor.set_dense().set_flat(*np.moveaxis(full_table(net, v), -1, 0).ravel())
        circuit = NamedPGMCompiler.VE_MIN_FILL(peer)

        def measure(backend):
            marginals_program.compile_results = partial(compile_results, compiler=backend)
            program = marginals_program.MarginalsProgram(circuit)

            def ask(given):
                program.compute_conditioned(*(variables[v](state) for v, state in given.items()))
                return pd.Series(program.results[:-1], labels, copy=True)

            return clock(lambda: [ask(given) for _, given in cases], 0.15)

        usable = [NamedCircuitCompiler.CYTHON_VM]
        if circuit.circuit_top.circuit.number_of_op_nodes <= MOST_LLVM_NODES:
            usable.append(NamedCircuitCompiler.LLVM_TMPS)
        return {backend.name: measure(backend) for backend in usable}

    def case(name, net):
        cases = cases_of(net, 5)
        answer, seconds = clock(partial(our_marginals, net, cases), 0.15)
        cells = plan(net._engine.graph, narrow=True).cost
        found = cells <= MOST_CIRCUIT_CELLS and apart(partial(backends, net, cases), 65)
        if not found:
            why = "stopped after a minute" if found is None else f"not tried on {cells:.0e} cells"
            print(f"  {name:<44}{seconds / len(cases) * 1e3:>11.3f} ms  {why}", flush=True)
            return None
        assert all(all_close(answer, theirs) for theirs, _ in found.values()), name
        fastest = min(found, key=lambda backend: found[backend][1])
        return Result(name, seconds / len(cases), fastest, found[fastest][1] / len(cases))

    return itertools.starmap(case, networks(options))


@row("explanation", "Most likely assignment", mean=7, worst=1)
def explanation(options):
    def case(name, net):
        import pytoulbar2

        cases = cases_of(net, 3)

        def solve(given):
            problem = pytoulbar2.CFN(1e6, resolution=7)
            for v in net.variables:
                problem.AddVariable(v, list(range(len(net.states(v)))))
            for v in net.variables:
                with np.errstate(divide="ignore"):
                    costs = np.minimum(-np.log(full_table(net, v)), 1e6)
                problem.AddFunction([*net.parents(v), v], costs.ravel().tolist())
            for v, state in given.items():
                problem.AddFunction([v], [0 if each == state else 1e6 for each in net.states(v)])
            start = time.perf_counter()
            cost = problem.Solve()[1]
            return -cost, time.perf_counter() - start

        def warm(given):
            """The first solution in a process takes 0.3 ms longer, so quick ones are repeated."""
            answer, seconds = solve(given)
            if seconds < 0.01:
                seconds = statistics.median(solve(given)[1] for _ in range(5))
            return answer, seconds

        answers, seconds = clock(
            lambda: [net.most_likely(given=e).log_probability for _, e in cases], 0.15
        )
        found = [apart(partial(warm, given), PATIENCE + 2) for _, given in cases]
        assert all(f is None or close(a, f[0], 1e-3) for a, f in zip(answers, found, strict=True))
        peer = f"toulbar2, stopped at {PATIENCE} s" if None in found else "toulbar2"
        theirs = statistics.mean(PATIENCE if f is None else f[1] for f in found)
        return Result(name, seconds / len(cases), peer, theirs)

    return itertools.starmap(case, networks(options))


@row("samples", "100,000 samples", mean=100, worst=50)
def samples(options):
    """Peers draw 10,000, and their time is multiplied by 10. Frequencies must agree.

    A peer is stopped after 3 s, or once its ratio would pass 150, which is then a lower bound.
    """
    import pyagrum
    from pgmpy.sampling import BayesianModelSampling

    logging.getLogger("pgmpy").setLevel(logging.ERROR)

    def case(name, net):
        last, count = net.variables[net.dag._structure.order[-1]], 10_000
        agrum_net, pgmpy_net = to_agrum(net), to_pgmpy(net)

        def agrum():
            generator = pyagrum.BNDatabaseGenerator(agrum_net)
            generator.drawSamples(count)
            return generator.to_pandas()

        def pgmpy():
            return BayesianModelSampling(pgmpy_net).forward_sample(count, show_progress=False)

        def shares(rows):
            return [(rows[last] == state).mean() for state in net.states(last)]

        def measure(draw):
            rows, seconds = once_if_slow(draw)
            return shares(rows), seconds

        answer, seconds = clock(partial(net.sample, 100_000, seed=1), 0.15)
        allowed = max(15 * seconds, 3)
        times = {f"no peer finished in {allowed:.0f} s": allowed}
        for peer, draw in {"pgmpy": pgmpy, "pyAgrum": agrum}.items():
            if found := apart(partial(measure, draw), min(times.values()) + 1):
                assert close(shares(answer), found[0], 0.025), f"{name}: {peer} draws otherwise"
                times[peer] = found[1]
        fastest = min(times, key=times.get)
        return Result(name, seconds, fastest, times[fastest] * 100_000 / count)

    return itertools.starmap(case, networks(options))
