"""Data drawn from random tables on a given graph."""

import numpy as np
import pandas as pd

import pgm


def simulate(graph, rows, seed=0, states=3, evenness=1.0):
    """Return rows from tables that are Dirichlet draws: skewed if `evenness` is low."""
    dag, rng = pgm.DAG(graph), np.random.default_rng(seed)
    sizes = np.broadcast_to(states, len(dag.variables))
    codes = np.zeros((len(sizes), rows), dtype=np.int64)
    for node in dag._structure.order:
        parents = list(dag._structure.parents[node])
        table = rng.dirichlet([evenness] * sizes[node], sizes[parents].prod()).cumsum(axis=1)
        cells = np.ravel_multi_index(codes[parents], sizes[parents]) if parents else [0]
        codes[node] = (rng.random((rows, 1)) > table[cells, :-1]).sum(axis=1)
    return pd.DataFrame(dict(zip(dag.variables, codes, strict=True)))
