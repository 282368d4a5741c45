"""Random dynamic nets with numbers, and evidence for them."""

import numpy as np
import pandas as pd

import pgm


def random_model(rng, switch=True, exact=False, flat=False):
    """Numbers and vectors with lags of up to 2, one of them static, and perhaps a regime."""
    widths = {name: rng.choice([0, 0, 1, 2]) for name in ("Bias", "A", "B", "C")}

    def node(name, variable, parents, switches=()):
        shape = (2,) * bool(switches)

        def axes(*names):
            return tuple(widths[each] for each in names if widths[each])

        coefficients = {
            parent: rng.normal(0, 0.6, shape + axes(variable, parent.split("[")[0]))
            for parent in parents
        }
        mean = rng.normal(size=shape + axes(variable))
        width = max(widths[variable], 1)
        root = rng.normal(size=(*shape, width, width)) + 2 * np.eye(width)
        if exact and rng.random() < 0.4:
            root[..., 0] = 0
        cov = root @ root.mT
        if flat and variable == "A" and name != "A":
            cov = np.diag([np.inf] * width)
        spread = {"cov": cov} if widths[variable] else {"std": np.sqrt(cov[..., 0, 0])}
        return pgm.Gaussian(name, mean, parents=switches, coefficients=coefficients, **spread)

    def some(*names):
        return [name for name in names if rng.random() < 0.6]

    def regime(*names):
        return some(rng.choice(names).item()) if switch else []

    initial = [
        node("A[0]", "A", []),
        node("B[0]", "B", some("A")),
        node("B[1]", "B", some("B[t-1]", "Bias"), regime("S")),
    ]
    transition = [
        node("C", "C", ["A", *some("B", "Bias")], regime("S")),
        node("A", "A", ["A[t-1]", *some("B[t-1]")], regime("S", "S[t-1]")),
        node("B", "B", some("A", "B[t-2]", "C[t-1]"), regime("S")),
    ]
    if switch:
        initial.append(pgm.CPT("S", [0.3, 0.7]))
        transition += [
            pgm.CPT("S", [[0.8, 0.2], [0.4, 0.6]], "S[t-1]"),
            pgm.CPT("Mood", [[0.9, 0.1], [0.3, 0.7]], "S"),
            pgm.Gaussian("Heat", [0.0, 2.0], [1.0, 3.0], "Mood"),
        ]
    return pgm.DynamicBayesNet(initial, transition, [node("Bias", "Bias", [])])


def random_evidence(model, steps, rng, always=("S",), holes=0.5, bias_at=1):
    """Return a dict for each step, of a draw from `model` with holes in and among its vectors."""
    rows = model.sample(steps, seed=rng).to_dict("records")
    for step, row in enumerate(rows):
        for name, value in list(row.items()):
            if name in always:
                continue
            if rng.random() < holes or (name == "Bias" and step != bias_at):
                del row[name]
            elif np.size(value) > 1 and rng.random() < 0.4:
                row[name] = np.where(np.arange(2) == rng.integers(2), np.nan, value)
    return rows


def unrolled_name(model, name, step):
    return name if name in model.static else f"{name}[{step}]"


def unrolled_evidence(model, rows):
    return {
        unrolled_name(model, name, step): value
        for step, row in enumerate(rows)
        for name, value in row.items()
    }


def table(model, rows):
    return pd.DataFrame(rows, columns=list(model.variables), dtype=object)
