"""EM by enumeration, and helpers for the tests of learning."""

import numpy as np
import pandas as pd

import pgm
from tests import witness


def with_holes(rows, share, seed=0, keep=()):
    holes = pd.DataFrame(
        np.random.default_rng(seed).random(rows.shape) < share, rows.index, rows.columns
    )
    holes[list(keep)] = False
    return rows.mask(holes)


def family_posteriors(net, given):
    """ln P(given), and by node the posterior of its parents and, for a table, itself."""
    joint = witness.enumerate_joint(net, given)
    found = {
        node.name: witness.marginal(
            net, joint / joint.sum(), [*node.parents, *[node.name] * isinstance(node, pgm.CPT)]
        ).ravel()
        for node in net.nodes
    }
    return np.log(joint.sum()), found


def updated(node, posteriors, values, pseudocount=0):
    """The parameters of `node` after one update, by name, from each case's posterior."""
    weights = np.array(posteriors)
    if isinstance(node, pgm.CPT):
        counts = weights.sum(axis=0).reshape(node.values.shape) + pseudocount
        rows = [
            row / row.sum() if row.sum() else old
            for row, old in zip(counts, node.values, strict=True)
        ]
        return {"probability": np.array(rows)}
    values = np.array([np.nan if value is None else value for value in values], float)
    weights, values = weights[~np.isnan(values)], values[~np.isnan(values)]
    means = values @ weights / weights.sum(axis=0)
    if isinstance(node, pgm.Poisson):
        return {"rate": means}
    variances = ((values[:, None] - means) ** 2 * weights).sum(axis=0) / weights.sum(axis=0)
    return {"mean": means, "std": np.sqrt(variances)}


def records(rows):
    return [
        {name: value for name, value in row.items() if not pd.isna(value)}
        for row in rows.astype(object).to_dict("records")
    ]


def assert_same_tables(first, second, **tolerances):
    assert [node.name for node in first.nodes] == [node.name for node in second.nodes]
    for mine, theirs in zip(first.nodes, second.nodes, strict=True):
        assert mine._domain == theirs._domain
        assert_tables(
            mine, {key: table.values for key, table in theirs.tables.items()}, **tolerances
        )


def assert_tables(node, expected, rtol=1e-9, atol=1e-12):
    for key, values in expected.items():
        found, values = (
            x.toarray() if hasattr(x, "toarray") else x for x in (node.tables[key].values, values)
        )
        np.testing.assert_allclose(
            found, values, rtol=rtol, atol=atol, err_msg=f"{key} of {node.name}"
        )


def assert_never_falls(model):
    history = np.array(model.training.log_likelihoods)
    assert (np.diff(history) >= -1e-9 * abs(history[1:])).all()
