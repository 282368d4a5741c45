"""Every probability in a network's tables, end to end, with its labels."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints, dense
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.influence import by_parameters, covaried
from pgm.memory import require
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node

_COLUMNS = pd.Index(["variable", "row", "state", "value", "derivative"])


class Entries:
    """The entries of the discrete nodes among `nodes`. Those of a noisy node are its parameters."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        tables = {v: node for v, node in enumerate(nodes) if isinstance(node, CPT)}
        matrices = [n._causes.matrix if n._causes else n.values for n in tables.values()]
        cells = sum(matrix.shape[0] * matrix.shape[1] for matrix in matrices)
        require(120 * cells, "A row for every entry", "Remove the variables of no interest.")
        heights, widths = np.array([matrix.shape for matrix in matrices], np.int64).T
        self._noisy = {v: node._causes.noisy for v, node in tables.items() if node._causes}
        self._values = np.concatenate(list(map(dense, matrices)), axis=None)
        self._row_widths = widths.repeat(heights)
        self._heights = np.zeros(len(nodes), np.int64)
        self._heights[list(tables)] = heights
        self._cells = np.zeros(len(nodes), np.int64)
        self._cells[list(tables)] = heights * widths
        rows = [key for node in tables.values() for key in _row_keys(node)]
        states = [state for node in tables.values() for state in node._domain]
        runs = np.split(np.arange(len(states)), widths.cumsum()[:-1])
        self._labels = (
            _column([node.name for node in nodes], np.arange(len(nodes)).repeat(self._cells)),
            _column(rows, np.arange(len(rows)).repeat(self._row_widths)),
            _column(states, np.concatenate(list(map(np.tile, runs, heights)))),
        )

    def ranked(self, model: FactorGraph, variables: Ints, slopes: Floats) -> pd.DataFrame:
        """Return all the entries by derivative, given `slopes` by those of some `variables`."""
        if self._noisy:
            variables, slopes = by_parameters(model, self._noisy, variables, slopes)
        matters = np.zeros(len(self._cells), np.bool_)
        matters[variables] = True
        places = matters.repeat(self._cells).nonzero()[0]
        widths = self._row_widths[matters.repeat(self._heights)]
        found = covaried(self._values[places], slopes, widths)
        moving = found.nonzero()[0]
        moving = moving[_greatest_first(abs(found[moving]))]
        is_still = np.ones(len(self._values), np.bool_)
        is_still[places[moving]] = False
        derivatives = np.zeros(len(is_still))
        derivatives[: len(moving)] = found[moving]
        order = np.concatenate([places[moving], is_still.nonzero()[0]])
        columns = [*(labels[order] for labels in self._labels), self._values[order], derivatives]
        # Making an index of the columns' names each time would take longer than the inference.
        frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(order)), copy=False)
        frame.columns = _COLUMNS.view()
        return frame


def _row_keys(node: CPT) -> Sequence[Any]:
    """Return each row as a key of a `CPT`: the parent's state, or a tuple for several or none."""
    if node._causes:
        return [*node._causes.row_keys(node.parents)[:-1], "leak"]
    levels = node.tables["probability"].levels
    return levels[0] if len(levels) == 1 else list(product(*levels))


def _column(labels: Sequence[Any], places: Ints) -> "pd.Index[Any] | pd.Categorical":
    """Return `labels` at `places`. Only text is safe as categories: True equals 1, for one."""
    objects = np.fromiter(labels, object)
    if set(map(type, labels)) != {str}:
        return pd.Index(objects[places], dtype=object, tupleize_cols=False)
    codes, distinct = pd.factorize(objects)
    return pd.Categorical.from_codes(codes[places], pd.Index(distinct))


def _greatest_first(amounts: Floats) -> Ints:
    """Return the stable order of `amounts`, which are not negative, from the greatest down."""
    # Whole numbers sort several times faster than an order is found. So each place rides in the
    # last bits of its amount, and a stable sort has only the near ties left to settle.
    mask = (1 << len(amounts).bit_length()) - 1
    order = np.sort((~amounts.view(np.int64) & ~mask) | np.arange(len(amounts))) & mask
    return order[np.argsort(-amounts[order], kind="stable")]
