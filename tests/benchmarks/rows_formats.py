"""Reading model files."""

import csv
import gzip
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pgm
from tests.benchmarks.harness import close, race, row
from tests.benchmarks.networks import networks

LARGE = 200
"""The variables, or hundreds of table entries, from which a network counts as large."""


def with_plain_states(net):
    """Return `net`, or its equal with states renamed if pyAgrum could not parse them."""
    if all(re.fullmatch(r"\w+", state) for node in net.nodes for state in node.states):
        return net
    nodes = []
    for node in net.nodes:
        shape = [len(net.states(name)) for name in (*node.parents, node.name)]
        states = [f"s{at}" for at in range(shape[-1])]
        nodes.append(pgm.CPT(node.name, node.values.reshape(shape), node.parents, states))
    return pgm.BayesNet(nodes)


def same_tables(ours, theirs):
    def as_ours(node):
        table = theirs.cpt(node.name).reorganize([node.name, *reversed(node.parents)])
        return table.toarray().reshape(node.values.shape)

    return all(close(node.values, as_ours(node)) for node in ours.nodes)


def same_numbers(ours, theirs):
    """pyAgrum puts the numbers of an XDSL or UAI table in another order."""
    tables = [theirs.cpt(at).toarray() for at in theirs.nodes()]
    both = [node.values for node in ours.nodes], tables
    return close(*(np.sort(np.concatenate(each, axis=None)) for each in both))


def reading(case, path, agree):
    import pyagrum

    peers = {"pyAgrum": lambda: pyagrum.loadBN(str(path))}
    return race(case, lambda: pgm.load(str(path)), peers, agree)


@row("read-bif", "Read a BIF file", mean=2, worst=1)
def read_bif(options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.bif")
        for name, net in networks(options):
            plain = with_plain_states(net)
            if options.networks and plain is net:
                original = next(options.networks.glob(f"{name}.bif*"))
                content = original.read_bytes()
                path.write_bytes(gzip.decompress(content) if original.suffix == ".gz" else content)
            else:
                pgm.save(plain, path)
            yield reading(name, path, same_tables)


@row("read-others", "Read a large XMLBIF, NET, XDSL or UAI file", mean=2, worst=1)
def read_others(options):
    checks = {"bifxml": same_tables, "net": same_tables, "xdsl": same_numbers, "uai": same_numbers}
    with tempfile.TemporaryDirectory() as folder:
        for name, net in networks(options):
            if max(len(net.nodes), sum(node.values.size for node in net.nodes) / 100) >= LARGE:
                for suffix, agree in checks.items():
                    pgm.save(with_plain_states(net), path := Path(folder, f"network.{suffix}"))
                    yield reading(f"{name}, {suffix}", path, agree)


def tables(rows):
    rng = np.random.default_rng(0)
    yield "labels", pd.DataFrame(rng.choice(["low", "medium", "high"], (rows, 6)))
    yield "True and False", pd.DataFrame(rng.random((rows, 6)) < 0.3)
    yield "whole numbers", pd.DataFrame(rng.integers(100, size=(rows, 6)))
    yield "measurements", pd.DataFrame(rng.normal(size=(rows, 3)))
    readings = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(3))
    levels = rng.choice(["very low", "high", None], rows)
    mixed = pd.DataFrame({"id": range(rows), "level": levels, "x": readings})
    yield "mixed, with holes", mixed
    yield "mixed, as Excel saves it", mixed
    yield "mixed, in quotes", mixed


SAVED = {
    "mixed, as Excel saves it": {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    "mixed, in quotes": {"quoting": csv.QUOTE_NONNUMERIC},
}


def same_cells(ours, theirs):
    """pandas turns True and False into booleans, which we keep as text."""
    return ours.equals(theirs.astype(dict.fromkeys(theirs.select_dtypes(bool), "str")))


@row("read-data", "Read a million rows of CSV", mean=0.7, worst=0.5)
def read_data(options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for case, table in tables(1_000_000):
            if options.wants(case):
                table.add_prefix("column ").to_csv(path, index=False, **SAVED.get(case, {}))
                peers = {"pandas": lambda: pd.read_csv(path)}
                yield race(case, lambda: pgm.read_data(path), peers, same_cells)
