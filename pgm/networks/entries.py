"""Every probability in a network's tables, end to end, with its labels."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, Ints, dense
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.influence import by_parameters, covaried
from pgm.memory import require
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node


class Entries:
    """The entries of the discrete nodes among `nodes`."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        tables = {v: node for v, node in enumerate(nodes) if isinstance(node, CPT)}
        matrices = [n._causes.matrix if n._causes else dense(n.values) for n in tables.values()]
        cells = [matrix.size for matrix in matrices]
        require(120 * sum(cells), "A row for every entry", "Remove the variables of no interest.")
        heights = [len(matrix) for matrix in matrices]
        self._values = np.concatenate(matrices, axis=None)
        self._row_owners = np.repeat(list(tables), heights)
        self._row_widths = np.repeat([matrix.shape[1] for matrix in matrices], heights)
        self._owners = self._row_owners.repeat(self._row_widths)
        self._count = len(nodes)
        self._noisy = {v: node._causes.noisy for v, node in tables.items() if node._causes}
        names = np.fromiter((node.name for node in nodes), object)
        rows = np.concatenate([_row_keys(node) for node in tables.values()])
        states = [np.fromiter(node.domain, object) for node in tables.values()]
        self._labels = {
            "variable": names[self._owners],
            "row": rows.repeat(self._row_widths),
            "state": np.concatenate(list(map(np.tile, states, heights))),
        }

    def ranked(self, model: FactorGraph, variables: Ints, slopes: Floats) -> pd.DataFrame:
        """Return all the entries by derivative, given `slopes` by those of some `variables`."""
        if self._noisy:
            variables, slopes = by_parameters(model, self._noisy, variables, slopes)
        matters = np.zeros(self._count, np.bool_)
        matters[variables] = True
        places = np.flatnonzero(matters[self._owners])
        widths = self._row_widths[matters[self._row_owners]]
        found = covaried(self._values[places], slopes, widths)
        moving = np.flatnonzero(found)
        moving = moving[np.argsort(-abs(found[moving]), kind="stable")]
        is_still = np.ones(len(self._values), np.bool_)
        is_still[places[moving]] = False
        order = np.concatenate([places[moving], np.flatnonzero(is_still)])
        derivatives = np.zeros(len(order))
        derivatives[: len(moving)] = found[moving]
        labels = {
            key: pd.Index(each.take(order), dtype=object, copy=False)
            for key, each in self._labels.items()
        }
        numbers = {"value": self._values.take(order), "derivative": derivatives}
        return pd.DataFrame(labels | numbers, copy=False)


def _row_keys(node: CPT) -> Array:
    """Return each row as a key of a `CPT`: the parent's state, or a tuple for several or none."""
    if node._causes:
        return np.fromiter([*node._causes.row_keys(node.parents)[:-1], "leak"], object)
    levels = node.tables["probability"].levels
    return np.fromiter(levels[0] if len(levels) == 1 else product(*levels), object)
