"""Rows from random linear-Gaussian networks."""

import numpy as np
import pandas as pd

import pgm


def linear_data(size, degree, rows, seed):
    """Return a graph with about `degree` neighbours for each variable, and shuffled columns."""
    rng = np.random.default_rng(seed)
    is_arc = np.triu(rng.random((size, size)) < degree / (size - 1), 1)
    weights = is_arc * rng.uniform(0.25, 1, is_arc.shape) * rng.choice([-1, 1], is_arc.shape)
    noise = rng.normal(size=(rows, size)) * rng.uniform(0.7, 1.4, size)
    names = [f"V{at}" for at in range(size)]
    data = pd.DataFrame(noise @ np.linalg.inv(np.eye(size) - weights), columns=names)
    dag = pgm.DAG([(names[parent], names[child]) for parent, child in np.argwhere(is_arc)], names)
    return dag, data.iloc[:, rng.permutation(size)]
