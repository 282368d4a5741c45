"""Whole scripts: each a new process, timed from start to exit, in units of importing the basics."""

import compileall
import os
import re
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import Result, row
from tests.benchmarks.networks import generated, networks
from tests.benchmarks.rows_chains import web

UNIT = "import pandas, networkx"
PEAK = """
print(*[line for line in open("/proc/self/status") if line.startswith("VmHWM")])
"""
README = Path(__file__).parents[2] / "README.md"
TOO_WIDE = {"link", "munin1"}

ASK = """
    net = pgm.load("net.bif")
    given = {given!r}
    net.query(net.variables[0], given), net.marginals(given), net.most_likely(given=given)
"""
QUERIES = """
    net = pgm.load("alarm.bif")
    rng = np.random.default_rng(0)
    for case in net.sample(100, seed=0).to_dict("records"):
        target, *seen = rng.permutation(net.variables)[:5].tolist()
        net.query(target, {name: case[name] for name in seen})
"""
ROWS = """
    net = pgm.load("alarm.bif")
    rows = pd.read_csv("holes.csv", dtype=str)
    net.predict_proba(rows, net.variables[3]), net.predict_proba(rows, net.variables[20])
"""
EM = """
    rows = pd.read_csv("few.csv", dtype=str)
    pgm.fit(pgm.load("small.bif").dag, rows, seed=0)
"""
SEARCH = """
    rows = pd.read_csv("complete.csv", dtype=str)
    pgm.fit(pgm.learn_structure(rows), rows, pseudocount=1)
"""
REGIMES = """
    moves = np.full((3, 3), 0.05) + 0.85 * np.eye(3)
    truth = pgm.HMM(moves, pgm.Gaussian("Y", [0.0, 2.0, 5.0], 1.0))
"""
LEARN_HMM = f"""{REGIMES}
    numbers = truth.sample(3000, seed=0)["Y"]
    pgm.HMM.from_data(numbers, 3, seed=0).most_likely(numbers)
"""
SMOOTH = f"""{REGIMES}
    truth.smooth(np.random.default_rng(0).normal(2, 2, 100_000))
"""
STATE_SPACE = """
    numbers = pgm.StateSpace(0.9, 1, 1, 2, 0, 1).sample(1000, seed=0)["Y"]
    pgm.fit(pgm.StateSpace(0.5, 1, 1, 1), numbers).smooth(numbers)
"""
PAGERANK = """
    pgm.pagerank(pd.read_csv("links.csv"))
"""
RANDOM_MDP = """
    rng = np.random.default_rng(0)
    state, action, _ = np.indices((10_000, 4, 5)).reshape(3, -1)
    table = {"state": state, "action": action, "next_state": rng.integers(10_000, size=len(state))}
    table |= {"probability": 0.2, "reward": rng.random(len(state))}
    pgm.MDP(pd.DataFrame(table), 0.95).solve()
"""
GRID_MDP = """
    state, action, slip = np.indices((10_000, 4, 3)).reshape(3, -1)
    heading = (action + slip - 1) % 4
    x = np.clip(state % 100 + np.array([1, 0, -1, 0])[heading], 0, 99)
    y = np.clip(state // 100 + np.array([0, 1, 0, -1])[heading], 0, 99)
    table = pd.DataFrame(dict(state=state, action=action, next_state=100 * y + x))
    table["probability"] = np.array([0.1, 0.8, 0.1])[slip]
    pgm.MDP(table.assign(reward={}), {}).solve()
"""
GOAL_GRID = GRID_MDP.format("1.0 * (state == 0)", 0.99)
SLOW_GRID = GRID_MDP.format("np.random.default_rng(0).random(40_000).repeat(3)", 0.9999)
SCRIPTS = {
    "100 queries on alarm": (QUERIES, 4),
    "posteriors for 10,000 rows, twice": (ROWS, 4),
    "fit 15 variables to 600 rows with holes": (EM, 5),
    "search and fit 5,000 rows": (SEARCH, 5),
    "learn and decode a 3-state HMM": (LEARN_HMM, 6),
    "smooth 100,000 steps": (SMOOTH, 6),
    "fit and smooth a state-space model": (STATE_SPACE, 6),
    "PageRank of 100,000 links": (PAGERANK, 4),
    "a random MDP of 10,000 states": (RANDOM_MDP, 4),
    "a grid MDP of 10,000 states": (GOAL_GRID, 4),
    "the same with random rewards, at 0.9999": (SLOW_GRID, 4),
}
"""Each script, and the units that its first run may take."""
AGAIN = 3


def write_inputs(folder, options):
    given = options.networks and next(options.networks.glob("alarm.bif*"), None)
    alarm = pgm.load(given) if given else generated(37, 4, 3, 8)
    small = generated(15, 3, 2, 6)
    pgm.save(alarm, folder / "alarm.bif")
    pgm.save(small, folder / "small.bif")
    rng = np.random.default_rng(0)
    for name, net, count, holes in [
        ("holes", alarm, 10_000, 0.3),
        ("complete", alarm, 5000, 0),
        ("few", small, 600, 0.1),
    ]:
        rows = net.sample(count, seed=0)
        rows.mask(rng.random(rows.shape) < holes).to_csv(folder / f"{name}.csv", index=False)
    _, origins, ends = web("sites", 100_000)
    pd.DataFrame({"from": origins, "to": ends}).to_csv(folder / "links.csv", index=False)


def run(code, folder, cache):
    """Return the seconds that a new process takes, and its peak megabytes."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "PGM"))}
    environment |= {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(Path(pgm.__file__).parents[1])}
    start = time.perf_counter()
    command = [sys.executable, "-c", code + PEAK]
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, int(done.stdout.split()[-2]) / 1e3


def runs(case, code, folder, first, again=AGAIN):
    """Yield the run with an empty cache and the next, each against the time that it is allowed."""
    with tempfile.TemporaryDirectory() as cache:
        unit = statistics.median(run(UNIT, folder, cache)[0] for _ in range(3))
        for name, allowed in (("first", first), ("again", again)):
            taken, megabytes = run(code, folder, cache)
            peer = f"{taken / unit:.1f} units of {allowed}, {megabytes:.0f} MB"
            yield Result(f"{case}, {name}", taken, peer, allowed * unit)


def script(body):
    return f"import numpy as np, pandas as pd, pgm\n{textwrap.dedent(body)}"


@row("scripts", "Whole scripts: the time allowed, over the time taken", mean=1, worst=1)
def scripts(options):
    compileall.compile_dir(Path(pgm.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, options)
        if options.wants(case := "the README's example"):
            example = re.search(r"```python\n(.*?)```", README.read_text("utf-8"), re.DOTALL)[1]
            yield from runs(case, example, folder, 1.5, 1.5)
        for case, (body, first) in SCRIPTS.items():
            if options.wants(case):
                yield from runs(case, script(body), folder, first)
        for case, net in networks(options):
            if case not in TOO_WIDE:
                pgm.save(net, folder / "net.bif")
                [given] = net.sample(1, seed=0).iloc[:, -1:].to_dict("records")
                yield from runs(f"load and ask {case}", script(ASK.format(given=given)), folder, 4)
